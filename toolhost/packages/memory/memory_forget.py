"""The tool that deletes a note."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node, service


def memory_forget(id: Annotated[int, Range(ge=1, le=2**53)]) -> dict[str, Any]:
    """Delete a note. What was said in a chat stays until the operator's retention removes it.

    Args:
        id: From memory_save, memory_search or memory_list_notes.

    Returns:
        forgotten: That id.
    """
    if not node.call("memory.forget", id=id):
        raise service.Refusal(f"this memory has no note {id}. memory_list_notes has all.")
    return {"forgotten": id}
