"""Builds the results in which the email tools describe a message."""

from __future__ import annotations

from typing import Any

from splox import service

from ._addresses import shown
from ._folder import MOST_BYTES, START_BYTES, Stored
from ._mime import Mail

PAGE_CHARACTERS = 20_000
_MOST_CHARACTERS = 500
_MOST_ITEMS = 100


def listed(beginning: Stored) -> dict[str, Any]:
    mail = Mail(beginning.source)
    text = mail.text(prefer_html=False)
    truncated = len(text) > PAGE_CHARACTERS or beginning.size > START_BYTES
    return _summary(beginning, mail) | {"text": text[:PAGE_CHARACTERS], "truncated": truncated}


def whole(
    message: Stored, offset: int = 0, limit: int = PAGE_CHARACTERS, prefer_html: bool = False
) -> dict[str, Any]:
    mail = Mail(message.source)
    text = mail.text(prefer_html)
    result = _summary(message, mail) | {
        "cc": _mailboxes(mail, "Cc"),
        "reply_to": _mailboxes(mail, "Reply-To"),
        "text": text[offset : offset + limit],
        "total_characters": len(text),
        "next_offset": offset + limit if offset + limit < len(text) else None,
    }
    if message.size > MOST_BYTES:
        warning = f"it is larger than {MOST_BYTES >> 20} MiB: only its start was read."
        return result | {"attachments": [], "warning": warning}
    files = mail.attachments()
    result["attachments"] = [
        {
            "number": number,
            "name": file.name,
            "media_type": file.media_type,
            "bytes": len(file.data),
        }
        for number, file in enumerate(files[:_MOST_ITEMS], 1)
    ]
    if len(files) > _MOST_ITEMS:
        result["warning"] = f"only {_MOST_ITEMS} of its {len(files)} attachments are listed."
    return result


def _summary(message: Stored, mail: Mail) -> dict[str, Any]:
    name, address = next(iter(mail.mailboxes("From")), ("", ""))
    return {
        "id": message.id,
        "message_id": next(iter(mail.message_ids("Message-ID")), None),
        "from": address[:_MOST_CHARACTERS],
        "from_name": name[:_MOST_CHARACTERS],
        "to": [to[:_MOST_CHARACTERS] for _, to in mail.mailboxes("To")[:_MOST_ITEMS]],
        "subject": mail.subject()[:_MOST_CHARACTERS],
        "received_at": service.format_time(message.received),
        "unread": message.unread,
        "bytes": message.size,
    }


def _mailboxes(mail: Mail, header: str) -> list[str]:
    return [
        shown(name[:_MOST_CHARACTERS], address[:_MOST_CHARACTERS])
        for name, address in mail.mailboxes(header)[:_MOST_ITEMS]
    ]
