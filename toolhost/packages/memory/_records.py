"""Fetches and pages the chats and notes that the node keeps for the caller's memory scope."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from splox import node


def recall(what: str, **asked: object) -> list[dict[str, Any]]:
    return [dated(record) for record in node.call("memory.recall", what=what, **asked)]


def dated(record: dict[str, Any]) -> dict[str, Any]:
    time = datetime.fromtimestamp(record["time"] / 1000, timezone.utc)
    return {**record, "time": time.isoformat(timespec="seconds")}


def page(
    records: list[dict[str, Any]], offset: int, limit: int, room: int = 60_000
) -> tuple[list[dict[str, Any]], int | None]:
    """Returns the records that fit on a page, and the next page's offset or None.

    `records` starts at `offset`, and `room` limits the total length of their texts.
    """
    shown: list[dict[str, Any]] = []
    for record in records[:limit]:
        room -= len(record.get("text", ""))
        if shown and room < 0:
            break
        shown.append(record)
    return shown, offset + len(shown) if len(shown) < len(records) else None
