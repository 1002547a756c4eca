"""Runs a method that a model has called, in the process that waits for that model's agent."""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import copy_context
from typing import TYPE_CHECKING, Any

from splox import frames, node
from splox.values import NotJsonError

from .failures import Failure, describe
from .stopping.stoppable import CallEnded, raiser_for

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from .schemas.signatures import Tool


class MethodCall:
    """One call of a method tool.

    It has its own thread, so that a hang does not block the caller.
    """

    def __init__(self, scope: node.Scope, loop: AbstractEventLoop | None) -> None:
        """An async method runs on `loop`, or else on a new one."""
        self._scope, self._loop = scope, loop
        self._lock = threading.Lock()
        self._interrupt: Callable[[], object] | None = None
        self.ended = False

    def start(self, tool: Tool, args: dict[str, Any]) -> None:
        context = copy_context()
        threading.Thread(target=context.run, args=(self._serve, tool, args), daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            self.ended = True
            if self._interrupt:
                with suppress(RuntimeError):  # The method's event loop has just closed.
                    self._interrupt()
                self._interrupt = None

    def _stop_by(self, interrupt: Callable[[], object] | None) -> None:
        with self._lock:
            if self.ended:
                raise CallEnded
            self._interrupt = interrupt

    def _serve(self, tool: Tool, args: dict[str, Any]) -> None:
        with suppress(CallEnded):
            # CallEnded may also be raised while _answer is handling an earlier one.
            self._answer(tool, args)
        self.ended = True

    def _answer(self, tool: Tool, args: dict[str, Any]) -> None:
        node.scope.set(self._scope)
        node.in_hook.set(False)
        with suppress(CallEnded, node.ToolError):  # Nobody waits for the result any more.
            reply = self._reply(tool, args)
            self._stop_by(None)
            try:
                node.call("agents.return", call=self._scope.call, reply=reply)
            except node.ToolError as error:
                reply = _error("failed", f"The call ran, but has no result: {error.message}")
                node.call("agents.return", call=self._scope.call, reply=reply)

    def _reply(self, tool: Tool, args: dict[str, Any]) -> str:
        thread = threading.get_ident()
        try:
            self._stop_by(lambda: _raise_in(thread))
            positional, keywords = tool.arguments(args)
            value = tool.function(*positional, **keywords)
            if isinstance(value, Awaitable):
                value = self._finish(value)
            return frames.as_text({"value": value})
        except CallEnded:
            raise
        except Failure as failure:
            return _error(failure.kind, failure.message)
        except NotJsonError as error:
            return _error("failed", f"The call ran, but its result cannot be sent: {error}.")
        except BaseException as error:
            return _error("failed", describe("", error))

    def _finish(self, awaitable: Awaitable[Any]) -> object:
        import asyncio

        async def outcome() -> tuple[object, BaseException | None]:
            loop, task = asyncio.get_running_loop(), asyncio.current_task()
            assert task
            cancel = task.cancel
            try:
                self._stop_by(lambda: loop.call_soon_threadsafe(cancel))
                return await awaitable, None
            except BaseException as error:  # SystemExit would stop the loop.
                return None, error

        self._stop_by(None)
        if self._loop is None:
            value, error = asyncio.run(outcome())
        else:
            value, error = asyncio.run_coroutine_threadsafe(outcome(), self._loop).result()
        if error is not None:
            raise error
        return value


def _error(kind: str, message: str) -> str:
    return frames.as_text({"error": {"kind": kind, "message": message}})


def _raise_in(thread: int) -> None:
    with suppress(ImportError):  # A Python may be built without ctypes.
        raiser_for(thread)()
