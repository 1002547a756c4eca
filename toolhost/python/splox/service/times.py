"""Parses and formats the times in tools' arguments and results."""

from __future__ import annotations

import re
from datetime import datetime, timezone

from .call import InvalidArguments


def parse_time(name: str, text: str) -> datetime:
    """Parses an ISO 8601 time or date, to whole seconds. A time without a zone is UTC.

    `name` is the argument's name, for the error message.
    """
    # Before 3.11, Python reads no "Z", and a fraction of a second only with three or six digits.
    plain = re.sub(r"(?<=:\d\d)\.\d+", "", text.strip()).replace("Z", "+00:00")
    try:
        moment = datetime.fromisoformat(plain)
        return moment.replace(tzinfo=moment.tzinfo or timezone.utc).astimezone(timezone.utc)
    except (ValueError, OverflowError):
        raise InvalidArguments(
            f"`{name}` is {text!r:.60}, and must be a time like 2030-01-31T09:30:00Z, or a day."
        ) from None


def format_time(moment: datetime) -> str:
    """Formats a time in UTC, as in 2030-01-31T09:30:00Z."""
    return moment.astimezone(timezone.utc).isoformat(timespec="seconds").replace("+00:00", "Z")
