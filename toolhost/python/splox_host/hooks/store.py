"""t.store: the harness's own keys and values, which the node keeps for every sandbox of it."""

from __future__ import annotations

from splox import frames, node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Store:
    def get(self, key: str, default: object = None) -> Any:
        value = node.call("store.get", key=_checked(key))
        return default if value is None else value

    def set(self, key: str, value: object) -> None:
        """None removes the key. Raises ToolError past 256 KB for a value, or 1000 keys."""
        node.call("store.set", key=_checked(key), json=frames.as_text(value))


def _checked(key: object) -> str:
    if not isinstance(key, str):
        raise TypeError(f"a key of t.store is text, and not {type(key).__name__}")
    return key
