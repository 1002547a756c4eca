"""AgentRun: the handle of an agent's run."""

from __future__ import annotations

from . import node
from .renamed import CALL_AS_TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_STATUSES = {"completed": "succeeded", "cancelled": "cancelled"}
_SPEAKERS = ("user", "assistant", "tool")


class AgentRun:
    """Calling an agent returns one. AgentRun(run_id) finds a run of this sandbox again."""

    __module__ = "splox"

    def __init__(self, run_id: str) -> None:
        self._state = node.call("agents.state", run=str(run_id))

    @classmethod
    def _of(cls, state: dict[str, Any]) -> AgentRun:
        run = cls.__new__(cls)
        run._state = state
        return run

    def __repr__(self) -> str:
        return f"AgentRun({self.run_id!r})"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            # A guard that mistook the run for its answer would silently let everything through.
            raise TypeError(f"an AgentRun is compared with text. {CALL_AS_TEXT}")
        return isinstance(other, AgentRun) and other.run_id == self.run_id

    def __hash__(self) -> int:
        return hash((AgentRun, self.run_id))

    @property
    def run_id(self) -> str:
        return str(self._state["run"])

    @property
    def chat_id(self) -> str:
        """Pass it to a later call to go on with the same conversation."""
        return str(self._state["chat"])

    def status(self) -> str:
        """One of starting, working, succeeded, failed and cancelled."""
        if end := self._end("agents.state"):
            return _STATUSES.get(end["status"], "failed")
        return "working" if self._state["has_begun"] else "starting"

    def output(self) -> str:
        """The run's answer, or why a guard rejected it, or else empty text. It does not wait.

        Raises RedactedError if the answer has a marker in place of a secret's value.
        """
        text = self._text()
        if text and (marker := self._state.get("marker")) and not self.error():
            message = (
                f"the agent's answer holds {marker} in place of a secret's value, so a file that "
                "it is written to would lose that value. Let the agent edit the file itself. To "
                "only read the answer, catch splox.RedactedError and take its `text`."
            )
            raise node.RedactedError(message, "completed", self.run_id, text)
        return text

    def _text(self) -> str:
        end = self._end("agents.state")
        if not end or not (end["status"] == "completed" or _kind_of_error(end) == "rejected"):
            return ""
        return str(end["text"])

    def error(self) -> node.FlowError | None:
        """Why the run did not succeed. None if it did, or is still at work."""
        end = self._end("agents.state")
        if not end or end["status"] == "completed":
            return None
        cause = end["error"] or {}
        kind = node.SchemaError if _kind_of_error(end) == "schema" else node.AgentError
        message = f"the agent did not finish ({end['status']}). {cause.get('message', '')}"
        return kind(message.rstrip(), end["status"], self.run_id, end["text"])

    def wait(self) -> AgentRun:
        """Returns itself once the run has ended, however it did."""
        self._end("agents.wait")
        return self

    def cancel(self) -> None:
        """Ends the run, unless it has ended."""
        self._end("agents.cancel")

    def messages(self) -> list[dict[str, Any]]:
        """The run's messages, oldest first, as its `message` events have them."""
        stored = node.call("agents.messages", run=self.run_id)
        return [message for message in stored if message["role"] in _SPEAKERS]

    def _end(self, request: str) -> dict[str, Any] | None:
        if not self._state["end"]:
            self._state = node.call(request, run=self.run_id)
        end: dict[str, Any] | None = self._state["end"]
        return end


def _kind_of_error(end: dict[str, Any]) -> object:
    return (end["error"] or {}).get("kind")
