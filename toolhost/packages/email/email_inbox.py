"""The tool that lists and searches the messages in a folder."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, service

from ._addresses import own
from ._folder import opened
from ._results import listed


def email_inbox(
    limit: Annotated[int, Range(ge=1, le=100)] = 10,
    since: str | None = None,
    before: str | None = None,
    sender: str | None = None,
    to: str | None = None,
    subject: str | None = None,
    text: str | None = None,
    unread: bool | None = None,
    folder: str = "INBOX",
    cursor: str | None = None,
) -> dict[str, Any]:
    """Read or search the messages of your mailbox, newest first. None is marked as read.

    A message must pass every filter. Texts are searched for as they are, in any case, and have no
    operators or wildcards. Mail takes a moment to arrive: email_wait waits for it.

    Args:
        limit: How many to return.
        since: Received in that second or later, as 2030-01-31T09:30:00Z or 2030-01-31. Without a
            zone, it is UTC.
        before: Received before that time.
        sender: Part of the sender's name or address.
        to: Part of a name or address in To.
        subject: Part of the subject.
        text: Part of the body or of any header.
        unread: True for only unread messages, false for only read ones.
        folder: A name from email_folders.
        cursor: The `next_cursor` of the previous page. Give the same filters again.

    Returns:
        messages: Each has `id`, `message_id`, `from`, `from_name`, `to`, `subject`, `text`,
            `received_at`, `unread`, `bytes`, and `truncated` if the text may go on. email_read has
            the rest, and the attachments.
        address: Your own.
        count, total: How many are on this page, and how many match in all.
        next_cursor: Null on the last page.
    """
    start = service.parse_time("since", since) if since else None
    end = service.parse_time("before", before) if before else None
    keys = [] if unread is None else ["UNSEEN" if unread else "SEEN"]
    with opened(folder) as mail:
        last = mail.uid_of(cursor) if cursor else None
        uids = mail.search(keys, {"FROM": sender, "TO": to, "SUBJECT": subject, "TEXT": text})
        if start:
            uids = sorted(set(uids) & mail.received_since(start))
        if end:
            uids = sorted(set(uids) - mail.received_since(end))
        older = [uid for uid in uids if last is None or uid < last]
        page = older[-limit:]
        messages = [listed(message) for message in reversed(mail.beginnings(page))]
        return {
            "address": own().address,
            "count": len(messages),
            "messages": messages,
            "total": len(uids),
            "next_cursor": mail.id_of(page[0]) if len(older) > limit else None,
        }
