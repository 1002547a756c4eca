"""The tool that waits for a matching unread message."""

from __future__ import annotations

import time
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Annotated, Any

from splox import Range

from ._folder import Folder, day_argument, opened
from ._results import whole

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 3.0


def email_wait(
    sender: str | None = None,
    to: str | None = None,
    subject: str | None = None,
    text: str | None = None,
    timeout: Annotated[float, Range(ge=0, le=600)] = 60,
    max_age: Annotated[float, Range(ge=0, le=31536000)] = 600,
    folder: str = "INBOX",
) -> dict[str, Any]:
    """Wait for an unread message, such as a reply or a sign-up code, and read it.

    One that came shortly before this call counts too, so first cause the mail and then wait. The
    message is marked as read, and no later wait returns it. Of several, the oldest is first: if you
    asked for a code twice, wait twice. Filters are those of email_inbox.

    Args:
        sender: Part of the sender's name or address.
        to: Part of a name or address in To.
        subject: Part of the subject.
        text: Part of the body or of any header.
        timeout: Seconds to wait; 0 looks once.
        max_age: How many seconds before this call a message may have arrived.
        folder: A name from email_folders.

    Returns:
        message: What email_read returns, or null if none came in time.
    """
    deadline = time.monotonic() + timeout
    earliest = datetime.now(timezone.utc).replace(microsecond=0) - timedelta(seconds=max_age)
    # SINCE compares only dates, in a time zone of the server's choice, so start a day earlier.
    keys = ["UNSEEN", "SINCE", day_argument(earliest - timedelta(days=1))]
    texts = {"FROM": sender, "TO": to, "SUBJECT": subject, "TEXT": text}
    with opened(folder) as mail:
        uids = mail.search(keys, texts)
        # The server's clock may be wrong, so only messages that are already there are filtered by
        # their time.
        stale = {found.uid for found in mail.headers(uids) if found.received < earliest}
        pause = _FIRST_PAUSE
        while not (message := _take_first(mail, (uid for uid in uids if uid not in stale))):
            if (left := deadline - time.monotonic()) <= 0:
                break
            time.sleep(min(pause, left))
            pause = min(pause * 1.5, _LONGEST_PAUSE)
            mail.refresh()
            uids = mail.search(keys, texts)
        return {"message": message}


def _take_first(mail: Folder, uids: Iterable[int]) -> dict[str, Any] | None:
    for uid in uids:
        if message := mail.message(uid):
            result = whole(message)
            if mail.claim(uid):
                return result
    return None
