"""Ends one call of an own tool, when its time is up or it is cancelled, and keeps the host.

The call gets an exception, or its task is cancelled, and whatever it waits for is ended. A call
that is blocked out of Python's reach is *abandoned*: another thread answers for it and takes over
its lane, and it gets the exception once it wakes. A call that catches the exception and goes on is
never answered, so the supervisor restarts the host.
"""

from __future__ import annotations

import _thread
import time

from splox import frames, node

from . import watchdog
from .child_processes import ChildProcesses, kill_all, signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import Task
    from collections.abc import Callable
    from typing import Any, TypeVar

    T = TypeVar("T")

_native_thread: Any = _thread  # Its stubs lack RLock, and `threading` is a slow import.

_YIELD_SECONDS = 0.05
_UNWIND_SECONDS = 2  # For `finally` blocks, before the call is interrupted again.
_MOST_ABANDONED = 32
_MAIN_THREAD = _thread.get_ident()
_STOPPED = frames.encode({"error": {"kind": "failed", "message": "The call was stopped."}})


class CallEnded(BaseException):
    """Raised in a tool whose call is over. `except Exception` does not hold it up."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        if call := current_call():
            call.has_noticed = True


class Call:
    def __init__(self, number: int) -> None:
        self.children = ChildProcesses()
        self.sleeps: set[_thread.LockType] = set()  # Releasing one ends a time.sleep.
        self.task: tuple[Task[Any], int] | None = None  # An async tool's, with its loop's thread.
        self.is_stopped = self.has_noticed = False
        self._number = number
        self._thread = 0  # The lane's, for as long as it may be interrupted.
        self._is_signalled = False
        self._lock = _native_thread.RLock()

    def run(self, work: Callable[[], bytes]) -> bytes:
        outside = node.own_call.set(self)
        try:
            try:
                self._thread = _thread.get_ident()
                return _STOPPED if self.is_stopped else work()
            finally:
                self._leave()
        except CallEnded:
            self._leave()  # The exception may have struck within the first.
            return _STOPPED
        finally:
            node.own_call.reset(outside)
            if self in _abandoned:
                _abandoned.remove(self)
                raise watchdog.Overtaken

    def forget(self) -> None:
        del _calls[self._number]

    def spawn(self, start: Callable[[], Any]) -> Any:
        """`start` returns a pid, or a tuple that begins with one."""
        with self._lock:  # A stop between these two lines would miss the process.
            started = start()
            self.children.pids.append(started[0] if isinstance(started, tuple) else started)
        return started

    def may_ask_node(self) -> bool:
        """A stopped call may clean up, but the threads that work for it start nothing new."""
        if not self.is_stopped:
            return True
        task = self.task
        return _thread.get_ident() == (task[1] if task else self._thread)

    def stop(self) -> None:
        self.is_stopped = True
        while self._interrupt():
            time.sleep(_UNWIND_SECONDS)
            with self._lock:
                if self._thread and not self.has_noticed and len(_abandoned) < _MOST_ABANDONED:
                    _abandoned.add(self)
                    watchdog.take_over.pop(self._thread)(_STOPPED)
                    return

    def raise_if_signalled(self) -> None:
        with self._lock:
            is_signalled, self._is_signalled = self._is_signalled, False
        if is_signalled and self._thread:
            raise CallEnded

    def _leave(self) -> None:
        with self._lock:
            self._thread = 0

    def _interrupt(self) -> bool:
        """False if the call is not running."""
        with self._lock:
            if not self._thread:
                return False
            self.has_noticed = False
            # What it waits for ends after the exception is due, or it would go on to its next line.
            processes = self.children.freeze()
            sleeps = self.sleeps.copy()
            requests = [each for each in node.pending.copy() if each.origin is self]
            self._raise_or_cancel()
            kill_all(processes)
            self.sleeps -= sleeps
            for sleep in sleeps:
                sleep.release()
            for request in requests:
                request.hang_up()
            return True

    def _raise_or_cancel(self) -> None:
        if not (running := self.task):
            self._raiser(self._thread)()
            return
        from asyncio import current_task

        task, thread = running
        loop, raise_there = task.get_loop(), self._raiser(thread)

        def cancel() -> None:
            self.has_noticed = True
            task.cancel()

        if current_task(loop) is task:  # It does not await, so a cancellation would not reach it.
            raise_there()
        elif not loop.is_closed():
            loop.call_soon_threadsafe(cancel)

    def _raiser(self, thread: int) -> Callable[[], object]:
        return self._signal if thread == _MAIN_THREAD else raiser_for(thread)

    def _signal(self) -> None:
        """A signal also ends a system call, but Python handles one only on the main thread."""
        self._is_signalled = True
        signals.pthread_kill(_MAIN_THREAD, signals.SIGURG)


_calls: dict[int, Call] = {}
_abandoned: set[Call] = set()


def current_call() -> Call | None:
    """The call that the running code belongs to, if there is one."""
    call = node.own_call.get()
    return call if isinstance(call, Call) else None


def call_numbered(number: int) -> Call:
    """The order to stop a call may arrive before its request."""
    return _calls.setdefault(number, Call(number))


def handle_signals() -> None:
    def on_signal(*_: object) -> None:
        if call := current_call():
            if not call.is_stopped:  # The supervisor's signal: let another thread read its order.
                time.sleep(_YIELD_SECONDS)
            call.raise_if_signalled()

    signals.signal(signals.SIGURG, on_signal)


def raiser_for(thread: int) -> Callable[[], object]:
    """A function that has CallEnded raised at that thread's next line of Python."""
    from ctypes import c_ulong, py_object, pythonapi

    set_exception = pythonapi.PyThreadState_SetAsyncExc
    return lambda: set_exception(c_ulong(thread), py_object(CallEnded))


def is_loop_stuck(thread: int) -> bool:
    """Whether the event loop of that thread has not yet got to a call that was abandoned."""
    return any(task and task[1] == thread for task in [call.task for call in _abandoned.copy()])


def keeping_processes(make: Callable[[], T]) -> T:
    """For making what outlasts the call. Its processes stay if the call is stopped later."""
    call = current_call()
    if call is None:
        return make()
    count = len(call.children.pids)
    made = make()
    del call.children.pids[count:]
    return made
