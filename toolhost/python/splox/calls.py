"""Asks the node to run an agent, and serves the calls of its method tools until it answers."""

from __future__ import annotations

import os
import socket
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import frames, node
from .agent_runs import AgentRun
from .declarations import Declaration, declared, reachable
from .governor import of_text_calls
from .node import ToolError
from .places import TOOLS_SOCKET

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from splox_host.method_calls import MethodCall
    from splox_host.schemas.signatures import Tool

_READ_BYTES = 1 << 18
# The pause between tries while the process or the node is at its limit of runs.
_QUEUE_SECONDS = 0.1

_connections: set[socket.socket] = set()


def _close_all() -> None:
    """Closes the connections in a forked child, so that the node notices the parent's death."""
    while _connections:
        _connections.pop().close()


os.register_at_fork(after_in_child=_close_all)


def start(agent: Declaration, prompt: str, waits: bool, **options: str) -> AgentRun:
    """Starts a run.

    With `waits`, it returns when the run has ended, and leaving early ends the run.
    """
    while True:
        with _Call(agent, prompt, None, waits=waits, **options) as call:
            call.connection.sendall(call.request, socket.MSG_NOSIGNAL)
            while call.reply is None:
                call.take(call.connection.recv(_READ_BYTES))
        if run := call.run():
            return run
        time.sleep(_QUEUE_SECONDS)


def ask(agent: Declaration, prompt: str) -> str:
    check(agent, prompt)
    of_text_calls.take()
    try:
        return _answer_of(start(agent, prompt, waits=True))
    finally:
        of_text_calls.give_back()


async def ask_async(agent: Declaration, prompt: str) -> str:
    import asyncio

    check(agent, prompt)
    while not of_text_calls.take(waits=False):
        await asyncio.sleep(_QUEUE_SECONDS)
    try:
        while not (run := await _try_async(agent, prompt)):
            await asyncio.sleep(_QUEUE_SECONDS)
        return _answer_of(run)
    finally:
        of_text_calls.give_back()


async def _try_async(agent: Declaration, prompt: str) -> AgentRun | None:
    import asyncio

    loop = asyncio.get_running_loop()
    with _Call(agent, prompt, loop, waits=True) as call:
        call.connection.setblocking(False)
        try:
            await loop.sock_sendall(call.connection, call.request)
            while call.reply is None:
                call.take(await loop.sock_recv(call.connection, _READ_BYTES))
        except asyncio.CancelledError:
            with suppress(OSError):  # The node hangs up once it has ended the run.
                call.connection.shutdown(socket.SHUT_WR)
                while await loop.sock_recv(call.connection, _READ_BYTES):
                    pass
            raise
    return call.run()


def _answer_of(run: AgentRun) -> str:
    if error := run.error():
        raise error
    return run.output()


class _Call:
    """One request for a run. A run that it waits for lasts no longer than the `with` block."""

    def __init__(
        self, agent: Declaration, prompt: str, loop: AbstractEventLoop | None, **options: object
    ) -> None:
        self._agent, self._loop, self._waits = agent, loop, options["waits"]
        self._tools: dict[str, dict[str, Tool]] = {}  # The method tools, by source and name.
        self._running: dict[str, MethodCall] = {}
        self._received = bytearray()
        self.reply: Any = None

        tool = agent.tool_name() or "agent"
        self.request = node.request("agents.call", {**self._arguments(tool, prompt), **options})
        # The arguments go through JSON, so that they equal what the hooks will see.
        self._pending = node.PendingCall(tool, frames.decode(frames.encode({"prompt": prompt})))
        self._pending.blocks_for_own_tools = loop is None
        self._pending.is_agent = True

    def __enter__(self) -> _Call:
        self.connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
        try:
            self.connection.setblocking(True)  # Overrides any socket.setdefaulttimeout().
            self.connection.connect(TOOLS_SOCKET)
        except OSError as error:
            self.connection.close()
            raise self._unreachable(error) from None
        _connections.add(self.connection)
        self._pending.connection = self.connection
        node.pending.append(self._pending)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        node.pending.remove(self._pending)
        _connections.discard(self.connection)
        self.connection.close()
        for method in self._running.values():
            method.stop()
        if isinstance(error, ConnectionError):
            raise self._unreachable(error) from None

    def take(self, data: bytes) -> None:
        if not data:
            raise ToolError("crashed", f"the node hung up while {self._agent} was at work.")
        received = self._received
        received += data
        while len(received) >= (end := 4 + int.from_bytes(received[:4], "little")):
            message = frames.decode(received[:end])
            del received[:end]
            self._handle(message)

    def run(self) -> AgentRun | None:
        """Returns the run, or None if the node is at its limit of runs."""
        if not self.reply["ok"]:
            raise ToolError(self.reply["error"]["kind"], self.reply["error"]["message"])
        outcome = self.reply["result"]
        if outcome.get("is_queued"):
            return None
        end = outcome["state"] and outcome["state"]["end"]
        if end and outcome["events"]:
            sys.modules["splox.evals"].record(outcome["events"])
        error = outcome.get("error")
        if error and not (end and end["status"] != "completed"):
            # A hook or a limit caused this error, and not the run.
            raise ToolError(error["kind"], error["message"])
        if not outcome["state"]:
            message = f"hooks/tools.py changed the call of {self._agent} to that of a tool."
            raise ToolError("failed", message)
        if self._waits and end and "result" in outcome:
            replaced = outcome["result"]  # The `after` hook may have replaced the answer.
            end["text"] = replaced if isinstance(replaced, str) else frames.as_text(replaced)
        return AgentRun._of(outcome["state"])

    def _handle(self, message: dict[str, Any]) -> None:
        if "start" in message:
            from splox_host.method_calls import MethodCall

            call = message["call"]
            method = MethodCall(node.Scope(message["token"], message["start"]), self._loop)
            self._running = {key: m for key, m in self._running.items() if not m.ended}
            self._running[message["start"]] = method
            method.start(self._tools[call["source"]][call["tool"]], call["args"])
        elif "stop" in message:
            if message["stop"] in self._running:
                self._running.pop(message["stop"]).stop()
        else:
            self.reply = message

    def _arguments(self, tool: str, prompt: str) -> dict[str, object]:
        specs: dict[str, str] = {}
        for each in reachable([self._agent]):
            if each.name in specs:
                raise ValueError(
                    f"{self._agent} leads to two agents called {each.name!r}. Runs find an agent "
                    "by its name, so rename one."
                )
            specs[each.name] = frames.as_text(each.spec())
            if each.methods:
                from splox_host.methods import tools_of

                self._tools[each.method_source()] = tools_of(each)
        methods = {
            source: frames.as_text([each.describe() for each in tools.values()])
            for source, tools in self._tools.items()
        }
        overrides = getattr(sys.modules.get("splox.evals"), "overrides", {})
        return {
            "agent": self._agent.name,
            "program": self._agent.program,
            "tool": tool,
            "prompt": prompt,
            "specs": specs,
            "methods": methods,
            "events": bool(overrides),
            **overrides,
        }

    def _unreachable(self, error: OSError) -> ToolError:
        message = f"cannot reach the node at {TOOLS_SOCKET} to call {self._agent}: {error}."
        return ToolError("failed", message)


def check(agent: Declaration, prompt: object) -> None:
    if declared.get(None) is not None:
        raise RuntimeError(
            f"{agent} is called while a program is being read, which happens for every run and "
            "check. Call it from a tool, a hook, an eval or a script."
        )
    if not isinstance(prompt, str):
        raise TypeError(f"{agent} takes its prompt as text, not as {type(prompt).__name__}.")
    if not prompt.strip():
        raise ValueError(f"{agent} is called with an empty prompt.")
