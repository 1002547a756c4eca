"""The tool that lists the received text messages."""

from __future__ import annotations

from itertools import islice
from typing import Annotated, Any

from splox import Range, service

from ._inbox import received
from ._twilio import own_number


def sms_list(
    limit: Annotated[int, Range(ge=1, le=1000)] = 20,
    since: str | None = None,
    sender: str | None = None,
) -> dict[str, Any]:
    """List the text messages that your number received.

    Args:
        limit: The most messages to return.
        since: Only those from this time on, as in `2025-01-31T09:30:00Z` or `2025-01-31`. Without
            a zone, it is UTC.
        sender: Only those from this number, short code or name, as in `+15005550001`.

    Returns:
        messages: The newest first, each with `id`, `sender`, the time `received`, `text`, and
            `redacted`, which says that the provider removed a code from the text.
        truncated: Whether there are older ones.
    """
    start = service.parse_time("since", since) if since else None
    number, _ = own_number()
    messages = list(islice(received(number, start, sender), limit + 1))
    return {"messages": messages[:limit], "truncated": len(messages) > limit}
