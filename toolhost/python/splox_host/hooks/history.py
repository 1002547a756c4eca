"""t.history: the messages that the model is given, fetched when a hook reads them."""

from __future__ import annotations

import _thread
import marshal

from splox import node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_USUAL_TAIL, _LONGEST_TAIL = 10, 100
_TAIL_CHARACTERS = 1000


class History:
    def __init__(self) -> None:
        self.edits = 0
        self._messages: list[Any] = []
        self._revision = None
        self._has_summary = False
        self._fetching = _thread.allocate_lock()

    @property
    def tags(self) -> list[str]:
        """The tags of all the messages, oldest first."""
        return [message["id"] for message in self._current()]

    def tail(self, n: int = _USUAL_TAIL) -> list[dict[str, Any]]:
        """The last `n` messages, up to 100, each with its text cut at 1000 characters."""
        count = min(n, _LONGEST_TAIL) if n and n > 0 else _USUAL_TAIL
        turns = map(self._as_turn, self._current()[-count:])
        return [{**turn, "text": turn["text"][:_TAIL_CHARACTERS]} for turn in turns]

    def get(self, tag: str) -> dict[str, Any]:
        """One message, whole."""
        for message in self._current():
            if message["id"] == tag:
                return self._as_turn(message)
        raise LookupError(f"no message in the window has the tag {tag!r:.100}")

    def rewind(self, tag: str) -> None:
        """Drops the messages after that one. The results of its calls stay with it."""
        self._edit("rewind", tag)

    def expand(self, tag: str) -> None:
        """Puts back the messages that the summary of that tag stands for."""
        self._edit("expand", tag)

    def messages(self) -> list[Any]:
        """A copy, so that changing it reaches no other hook."""
        copy: list[Any] = marshal.loads(marshal.dumps(self._current()))
        return copy

    def _current(self) -> list[Any]:
        with self._fetching:
            count = len(self._messages)
            news = node.call("loop.ask", what="messages", revision=self._revision, count=count)
            self._messages = self._messages[: news["kept"]] + news["added"]
            self._revision, self._has_summary = news["revision"], news["has_summary"]
            return self._messages

    def _as_turn(self, message: dict[str, Any]) -> dict[str, Any]:
        turn: dict[str, Any] = marshal.loads(marshal.dumps(message))
        is_summary = self._has_summary and message is self._messages[0]
        return {
            "tag": turn.pop("id"),
            "text": turn.pop("content"),
            "is_summary": is_summary,
            **turn,
        }

    def _edit(self, how: str, tag: str) -> None:
        node.call("loop.ask", what=how, tag=str(tag))
        self.edits += 1
