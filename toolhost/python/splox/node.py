"""Calls a tool through the node. The functions in ~/tools forward to this."""

from __future__ import annotations

import _socket
import _thread
import os
from contextvars import ContextVar

from . import frames
from .places import TOOLS_SOCKET
from .values import NotJsonError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Protocol

    class OwnCall(Protocol):
        def may_ask_node(self) -> bool: ...


in_hook = ContextVar("in_hook", default=False)
# In a tool host, this is the call of the harness's own tool that the running code belongs to.
own_call: ContextVar[OwnCall | None] = ContextVar("own_call", default=None)


class ToolError(RuntimeError):
    """A call that gave no result.

    `kind` is unknown_tool, invalid_arguments, denied, failed, timeout or crashed.
    """

    __module__ = "splox"

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind, self.message = kind, message

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class FlowError(ToolError):
    """A call of an agent, or of many, that did not give what its caller asked for."""

    __module__ = "splox"

    def __init__(self, message: str) -> None:
        super().__init__("failed", message)
        self.args = (message,)

    def __str__(self) -> str:
        return self.message


class _RunError(FlowError):
    def __init__(self, message: str, status: str, run: str, text: str) -> None:
        super().__init__(message)
        self.status, self.run, self.text = status, run, text
        self.args = (message, status, run, text)

    def __str__(self) -> str:
        return f"{self.run}: {self.message}"


class AgentError(_RunError):
    """An agent's run that did not complete.

    `status` is max_iterations, stopped, cancelled, interrupted, timed_out or failed. `run` is the
    run's id, and `text` the agent's last words.
    """

    __module__ = "splox"


class SchemaError(_RunError):
    """A run whose answer never matched its schema. `run` is its id, and `text` its last answer."""

    __module__ = "splox"


class RedactedError(_RunError):
    """An answer that has a marker in place of a secret's value. `text` is that answer."""

    __module__ = "splox"


class Scope:
    """Identifies a method tool's call, so that the method's requests count toward its run."""

    def __init__(self, token: str, call: str) -> None:
        self.token, self.call = token, call


scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


class PendingCall:
    def __init__(self, tool: str, args: dict[str, Any]) -> None:
        self.tool, self.args = tool, args
        self.thread = _thread.get_ident()
        self.from_hook = in_hook.get()
        self.blocks_for_own_tools = "__" in tool
        self.is_agent = False
        self.origin = own_call.get()
        self.connection: _socket.socket | None = None

    def hang_up(self) -> None:
        """Has the node cancel the call. Another thread may be waiting for it."""
        try:
            if self.connection:
                self.connection.shutdown(_socket.SHUT_RDWR)
        except OSError:  # The call has just returned and closed its socket.
            pass


# The calls that this process is waiting for. A tool host uses the list to recognise its own calls
# when the node sends them back to it.
pending: list[PendingCall] = []


def call(tool: str, /, **arguments: object) -> Any:
    """The result of `tool`. Arguments that are None are left out. Raises ToolError."""
    args = {name: value for name, value in arguments.items() if value is not None}
    frame = request(tool, args)
    this = PendingCall(tool, frames.decode(frame)["args"] if in_hook.get() else args)
    pending.append(this)
    try:
        reply = _exchange(frame, this)
    except OSError as error:
        message = f"cannot reach the node at {TOOLS_SOCKET} to call {tool}: {error}."
        raise ToolError("failed", message) from None
    finally:
        pending.remove(this)
    if reply is None:
        raise ToolError(
            "crashed", f"the node hung up during {tool}, which may or may not have run."
        )
    if not reply["ok"]:
        raise ToolError(reply["error"]["kind"], reply["error"]["message"])
    return reply["result"]


def request(tool: str, args: dict[str, Any]) -> bytes:
    if (origin := own_call.get()) and not origin.may_ask_node():
        raise ToolError(
            "failed", f"{tool} was not called, because the tool that calls it was stopped."
        )
    if method := scope.get():
        caller = {"token": method.token, "within": method.call}
    else:
        caller = {"token": os.environ.get("SPLOX_RUN_TOKEN", "")}
    try:
        return frames.encode({**caller, "tool": tool, "args": args})
    except NotJsonError as error:
        raise ToolError("invalid_arguments", f"cannot send the call of {tool}: {error}.") from None


def _exchange(frame: bytes, call: PendingCall) -> Any:
    connection = call.connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.setblocking(True)  # Overrides any socket.setdefaulttimeout().
        connection.connect(TOOLS_SOCKET)
        frames.send(connection.fileno(), frame)
        return frames.receive(connection.fileno())
    finally:
        connection.close()
