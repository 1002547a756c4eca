"""Runs async tools and hooks to their end, on a loop that lasts for the run."""

from __future__ import annotations

import _thread
from _collections_abc import Awaitable

from splox import node

from .process import exit_if_forked
from .stopping.stoppable import CallEnded, current_call, is_loop_stuck

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from typing import Any


class EventLoop:
    """An event loop on its own thread. It starts, and imports asyncio, only when first needed."""

    def __init__(self) -> None:
        self._starting = _thread.allocate_lock()
        self._loop: AbstractEventLoop | None = None
        self._thread = 0

    def finish(self, returned: object) -> object:
        """Awaits `returned` if it is awaitable, and otherwise returns it unchanged."""
        if not isinstance(returned, Awaitable):
            return returned
        import asyncio

        if self._waits_for_an_own_tool() or is_loop_stuck(self._thread):
            value, error = asyncio.run(_outcome(returned))
        else:
            value, error = asyncio.run_coroutine_threadsafe(
                _outcome(returned), self._get()
            ).result()
        if error is not None:
            raise error
        return value

    def _waits_for_an_own_tool(self) -> bool:
        """Whether the loop's thread is blocked in a call of one of the harness's own tools.

        The new work may be that tool, and queueing it behind its caller would deadlock.
        """
        return any(c.thread == self._thread and c.blocks_for_own_tools for c in node.pending.copy())

    def _get(self) -> AbstractEventLoop:
        import asyncio

        with self._starting:
            if self._loop is None:
                loop = asyncio.new_event_loop()
                self._thread = _thread.start_new_thread(_run_forever, (loop,))
                self._loop = loop
            return self._loop


async def _outcome(awaitable: Awaitable[Any]) -> tuple[object, BaseException | None]:
    """Awaits, and returns the value and the exception.

    The exception is not raised, because asyncio lets SystemExit stop the loop, and replaces some
    other exceptions.
    """
    import asyncio

    call = current_call()
    try:
        if call and (task := asyncio.current_task()):
            call.task = task, _thread.get_ident()
            if call.is_stopped:  # The call was stopped while it was queued for the loop.
                asyncio.ensure_future(awaitable).cancel()
                raise CallEnded
        value = await awaitable
    except BaseException as error:
        exit_if_forked(error)
        return None, error
    finally:
        if call:
            call.task = None
    exit_if_forked()
    return value, None


def _run_forever(loop: AbstractEventLoop) -> None:
    from contextlib import suppress

    while True:
        with suppress(SystemExit, KeyboardInterrupt, CallEnded):
            # A task that a tool started may raise these.
            loop.run_forever()
