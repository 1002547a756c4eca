"""This program's socket to the supervisor."""

from __future__ import annotations

from typing import Any

from splox import ToolError, frames

_SOCKET = 3


def send(message: object) -> None:
    frames.send(_SOCKET, frames.encode(message))


def receive() -> Any:
    return frames.receive(_SOCKET)


def call_native(tool: str, /, **arguments: object) -> Any:
    """The result of a compute tool that runs in the relay's own sandbox.

    That sandbox can use the key, so never pass on a caller's path, command or variables.
    """
    given = {name: value for name, value in arguments.items() if value is not None}
    return _ask({"native": tool, "args": given})


def read_identity() -> str:
    """Returns the private key with which the relay logs in to the host."""
    identity: str = _ask({"identity": True})
    return identity


def _ask(request: dict[str, object]) -> Any:
    send(request)
    reply = receive()
    if "error" in reply:
        raise ToolError(reply["kind"], reply["error"])
    return reply["value"]
