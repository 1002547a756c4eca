"""The tool that lists earlier chats."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range

from ._records import page, recall


def memory_list_chats(
    offset: Annotated[int, Range(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Range(ge=1, le=200)] = 20,
) -> dict[str, Any]:
    """List the chats that you can remember, the latest first.

    Args:
        offset: How many to skip.
        limit: The most chats.

    Returns:
        chats: Each has `chat`, the `time` of its last message, the number of `messages`, and the
            `start` of its first.
        next_offset: Null if there are no more.
    """
    chats, following = page(recall("chats", offset=offset, limit=limit + 1), offset, limit)
    return {"chats": chats, "next_offset": following}
