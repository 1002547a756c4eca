"""The tool that reads the messages of a chat."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node, service

from ._records import page, recall


def memory_read_chat(
    chat: str | None = None,
    offset: Annotated[int, Range(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Range(ge=1, le=100)] = 50,
) -> dict[str, Any]:
    """Read what the user and the assistant said in a chat, oldest first, without tool calls.

    Args:
        chat: From memory_search or memory_list_chats. The default is this chat, including the part
            that a summary has replaced.
        offset: How many messages to skip.
        limit: The most messages. A page also ends after about 60,000 characters.

    Returns:
        messages: Each has `role`, `time` and `text`.
        next_offset: Null if there are no more.
    """
    chat = chat or node.call("memory.chat")
    if not chat:
        raise service.InvalidArguments("this call belongs to no chat, so name one.")
    found = recall("messages", chat=chat, offset=offset, limit=limit + 1)
    if not found and not recall("messages", chat=chat, offset=0, limit=1):
        raise service.Refusal(f"this memory has no chat {chat!r:.200}. memory_list_chats has all.")
    messages, following = page(found, offset, limit)
    return {"messages": messages, "next_offset": following}
