"""The tool that lists the mailbox's folders."""

from __future__ import annotations

from typing import Any

from ._imap import logged_in


def email_folders() -> dict[str, Any]:
    """The folders of your mailbox. Mail that you miss may be in the one for junk.

    Returns:
        folders: The `name` of each, and its `role`, such as "junk" or "sent", or null.
    """
    with logged_in() as session:
        return {"folders": session.folders()}
