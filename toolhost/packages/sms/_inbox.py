"""Lists the messages that a phone number has received."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from splox import service

from ._twilio import listing

_CODE_REMOVED = 30038
_MOST_SENDER_CHARACTERS = 64


def received(number: str, since: datetime | None, sender: str | None) -> Iterator[dict[str, Any]]:
    """Yields the received messages, newest first."""
    filters = {"To": number}
    if since:
        # Twilio documents this filter only for whole days.
        filters["DateSent>"] = since.date().isoformat()
    if sender:
        filters["From"] = _as_twilio_writes(sender)
    for record in listing("Messages", "messages", filters):
        # A message that the account sends to its own number is listed twice, so keep only the
        # inbound record.
        if record["direction"] != "inbound" or record["status"] == "receiving":
            continue
        moment = parsedate_to_datetime(record["date_sent"] or record["date_created"])
        if since and moment < since:
            return
        yield {
            "id": record["sid"],
            "sender": record["from"],
            "received": service.format_time(moment),
            "text": record["body"] or "",
            "redacted": record["error_code"] == _CODE_REMOVED,
        }


def _as_twilio_writes(sender: str) -> str:
    if len(sender) > _MOST_SENDER_CHARACTERS:
        raise service.InvalidArguments(
            f"sender has {len(sender)} characters, and the most is {_MOST_SENDER_CHARACTERS}."
        )
    return re.sub(r"[ ().-]", "", sender) if sender.startswith("+") else sender
