"""The tool that saves a note."""

from __future__ import annotations

from typing import Any

from splox import node, service


def memory_save(text: str) -> dict[str, Any]:
    """Keep a note for later chats. To correct one, forget it and save another.

    Args:
        text: One fact or preference, in words that you would search for. At most 16 KiB.

    Returns:
        id: For memory_forget. Saving the same text again gives the same id.
    """
    text = text.replace("\0", "\ufffd").strip()
    if not text:
        raise service.InvalidArguments("the note is empty.")
    return {"id": node.call("memory.save", text=text)}
