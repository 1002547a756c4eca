"""The tool that sends a message or a reply."""

from __future__ import annotations

from email.utils import formatdate, make_msgid
from typing import Any

from splox import service

from ._addresses import Mailbox, check_allowed, own, parsed, shown
from ._compose import address_header, composed, subject_header
from ._folder import located
from ._html import readable
from ._imap import logged_in
from ._mime import Mail
from ._smtp import submit

_MOST_RECIPIENTS = 20
_MOST_ATTACHMENTS = 100
_MOST_SUBJECT_CHARACTERS = 900
_MOST_REFERENCES = 20


def email_send(
    to: str | list[str] | None = None,
    subject: str | None = None,
    text: str = "",
    html: str | None = None,
    cc: str | list[str] | None = None,
    bcc: str | list[str] | None = None,
    attachments: list[str] | None = None,
    in_reply_to: str | None = None,
) -> dict[str, Any]:
    """Send a message from your own address, or reply to one.

    If only some recipients are refused, the others still get it: check `refused`, and do not send
    to all again. An address that fails later causes a bounce in your inbox.

    Args:
        to: "ada@example.com" or "Ada <ada@example.com>", or a list of such. With cc and bcc, at
            most 20. A reply goes by default to the message's Reply-To, or else its sender.
        subject: At most 900 characters. Line breaks become spaces. A reply has "Re: …" by default.
        text: The body, as plain text. If empty, it is made from `html`.
        html: The same body as HTML.
        cc: Who gets a copy.
        bcc: Who gets a copy that the others do not know of.
        attachments: Paths of at most 100 files in this sandbox. With the body, at most 25 MiB.
        in_reply_to: The `id` of the message that this answers, to keep it in that thread.

    Returns:
        from, to, subject, message_id: Its headers.
        accepted: The addresses that the server took it for.
        refused: The `address` and `reason` of each of the others.
        warning: Only if it was sent, but no copy could be kept in the folder for sent mail.
    """
    _check_limits(subject or "", attachments or [])
    sender, thread = own(), {}
    if in_reply_to is not None:
        with located(in_reply_to, content=False) as (_, message):
            original = Mail(message.source)
        to = _authors(original) if to is None else to
        subject = _reply_subject(original) if subject is None else subject
        thread = _thread_headers(original)
    direct, copied, hidden = _mailboxes(to), _mailboxes(cc), _mailboxes(bcc)
    recipients = _envelope(direct + copied + hidden)
    headers = {
        "Date": formatdate(),
        "From": address_header([sender]),
        "To": address_header(direct) or "undisclosed-recipients:;",
        "Cc": address_header(copied),
        "Subject": subject_header(subject or ""),
        "Message-ID": make_msgid(domain=sender.address.partition("@")[2]),
        **thread,
    }
    source = composed(headers, text or (readable(html) if html else ""), html, attachments or [])
    refused = submit(sender.address, recipients, source)
    return {
        "from": sender.address,
        "to": [mailbox.address for mailbox in direct],
        "subject": subject or "",
        "message_id": headers["Message-ID"],
        "accepted": [address for address in recipients if address not in refused],
        "refused": [{"address": address, "reason": why} for address, why in refused.items()],
        **_keep_copy(source),
    }


def _check_limits(subject: str, attachments: list[str]) -> None:
    if len(subject) > _MOST_SUBJECT_CHARACTERS:
        raise service.InvalidArguments(
            f"a subject has at most {_MOST_SUBJECT_CHARACTERS} characters."
        )
    if len(attachments) > _MOST_ATTACHMENTS:
        raise service.InvalidArguments(f"a message has at most {_MOST_ATTACHMENTS} attachments.")


def _mailboxes(given: str | list[str] | None) -> list[Mailbox]:
    return [parsed(text) for text in ([given] if given and isinstance(given, str) else given or [])]


def _envelope(mailboxes: list[Mailbox]) -> list[str]:
    addresses = list(dict.fromkeys(mailbox.address for mailbox in mailboxes))
    if not 0 < len(mailboxes) <= _MOST_RECIPIENTS:
        raise service.InvalidArguments(
            f"a message needs 1 to {_MOST_RECIPIENTS} recipients in `to`, `cc` and `bcc`, "
            f"and this has {len(mailboxes)}."
        )
    check_allowed(addresses)
    return addresses


def _authors(original: Mail) -> list[str]:
    return [shown(*pair) for pair in original.mailboxes("Reply-To") or original.mailboxes("From")]


def _reply_subject(original: Mail) -> str:
    subject = original.subject()[:_MOST_SUBJECT_CHARACTERS]
    return subject if subject.lower().startswith("re:") else f"Re: {subject}"


def _thread_headers(original: Mail) -> dict[str, str]:
    """Returns the headers that put a reply in its thread (RFC 5322, section 3.6.4).

    For a long thread, References names only the first message and the latest ones.
    """
    parent = original.message_ids("Message-ID")[:1]
    chain = (original.message_ids("References") or original.message_ids("In-Reply-To")[:1]) + parent
    del chain[1 : 1 - _MOST_REFERENCES]
    return {"In-Reply-To": "".join(parent), "References": "\r\n ".join(chain)}


def _keep_copy(source: bytes) -> dict[str, str]:
    """Stores a copy in the sent folder.

    A failure is only a warning, because an error would make the agent send the message again.
    """
    try:
        if folder := service.settings().get("sent_folder"):
            with logged_in() as session:
                session.keep(folder, source)
    except service.Refusal as error:
        return {"warning": f"it was sent, but no copy was kept: {error.message}"}
    return {}
