"""The tool that reports how full the model's context window is."""

from __future__ import annotations

from typing import Any

from splox import node


def memory_window() -> dict[str, Any]:
    """See how full this run's context is.

    Returns:
        prompt_tokens: The provider's count of the chat's last request. Null before the first.
        context_tokens: The size at which older messages are summarised. Null if there is none.
        messages: How many messages the model is given.
    """
    turn = node.call("memory.window")
    return {
        "prompt_tokens": turn.get("tokens") or None,
        "context_tokens": turn.get("budget") or None,
        "messages": turn.get("messages", 0),
    }
