"""The tool that lists the saved notes."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node

from ._records import dated, page


def memory_list_notes(
    offset: Annotated[int, Range(ge=0)] = 0, limit: Annotated[int, Range(ge=1, le=500)] = 100
) -> dict[str, Any]:
    """List your notes, the latest first.

    Args:
        offset: How many to skip.
        limit: The most notes. A page also ends after about 60,000 characters.

    Returns:
        notes: Each has `id`, `time` and `text`.
        next_offset: Null if there are no more.
    """
    notes, following = page(node.call("memory.notes")[::-1][offset:], offset, limit)
    return {"notes": [dated(note) for note in notes], "next_offset": following}
