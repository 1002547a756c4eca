"""The tool that searches notes and chats."""

from __future__ import annotations

from itertools import chain, zip_longest
from typing import Annotated, Any

from splox import Range, node

from ._query import parse
from ._records import recall


def memory_search(query: str, limit: Annotated[int, Range(ge=1, le=100)] = 10) -> dict[str, Any]:
    """Find what was said in this and earlier chats, and your notes. The best matches come first.

    Args:
        query: Words, any of which may match. Case, accents and English endings do not count, but
            synonyms are not found. Put a phrase in double quotes.
        limit: The most results.

    Returns:
        results: Each has `role` ("user", "assistant" or "note"), `time`, and `text` around the
            match. A message has its `chat`, for memory_read_chat, and a note its `id`.
        this_chat: The chat that you are in, or null.
    """
    match, pieces = parse(query)
    by_word = recall("match", query=match, limit=limit) if match else []
    by_piece = recall("containing", query=pieces, limit=limit) if pieces else []
    hits = {hit["id"]: hit for hit in chain(*zip_longest(by_piece, by_word)) if hit}
    results = [
        {
            key: hit[key]
            for key in ("role", "time", "text", "id" if hit["role"] == "note" else "chat")
        }
        for hit in hits.values()
    ]
    return {"results": results[:limit], "this_chat": node.call("memory.chat")}
