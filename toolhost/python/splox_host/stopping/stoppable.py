"""Stops one call of a harness's tool on a time-out or cancellation, and keeps the tool host alive.

The call gets an exception, or its task is cancelled, and whatever it waits for is ended. A call
that is blocked where Python cannot interrupt it is *abandoned*: another thread answers for it and
takes over its lane, and the call gets the exception once it wakes. A call that catches the
exception and continues is never answered, so the supervisor restarts the tool host.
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

# The type stubs of _thread lack RLock, and `threading` is a slow import.
_native_thread: Any = _thread

_YIELD_SECONDS = 0.05
_UNWIND_SECONDS = 2  # The time that `finally` blocks get before the call is interrupted again.
_MOST_ABANDONED = 32
_MAIN_THREAD = _thread.get_ident()
_STOPPED = frames.encode({"error": {"kind": "failed", "message": "The call was stopped."}})


class CallEnded(BaseException):
    """Raised in a tool whose call is over. `except Exception` does not catch it."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        if call := current_call():
            call.has_noticed = True


class Call:
    def __init__(self, number: int) -> None:
        self.children = ChildProcesses()
        self.sleeps: set[_thread.LockType] = set()  # Releasing one ends a time.sleep.
        # The task of an async tool, and the thread of its event loop.
        self.task: tuple[Task[Any], int] | None = None
        self.is_stopped = self.has_noticed = False
        self._number = number
        self._thread = 0  # The lane's thread while the call may be interrupted, and otherwise 0.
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
            self._leave()  # The exception may have interrupted the first _leave().
            return _STOPPED
        finally:
            node.own_call.reset(outside)
            if self in _abandoned:
                _abandoned.remove(self)
                raise watchdog.AlreadyAnswered

    def forget(self) -> None:
        del _calls[self._number]

    def spawn(self, start: Callable[[], Any]) -> Any:
        """Starts a process and records it.

        `start` returns a pid, or a tuple that begins with one.
        """
        with self._lock:  # A stop between these two lines would miss the process.
            started = start()
            self.children.pids.append(started[0] if isinstance(started, tuple) else started)
        return started

    def may_ask_node(self) -> bool:
        """Whether the current thread may call the node.

        After a stop, the call's own thread may still do so to clean up, but its helper threads may
        not.
        """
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
        """Interrupts the call and ends what it waits for. Returns False if it is not running."""
        with self._lock:
            if not self._thread:
                return False
            self.has_noticed = False
            # End what the call waits for only after the exception is pending. Otherwise the call
            # would wake up and run its next line.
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

        if current_task(loop) is task:
            # The task is running and not awaiting, so a cancellation would not reach it.
            raise_there()
        elif not loop.is_closed():
            loop.call_soon_threadsafe(cancel)

    def _raiser(self, thread: int) -> Callable[[], object]:
        return self._signal if thread == _MAIN_THREAD else raiser_for(thread)

    def _signal(self) -> None:
        """Interrupts the main thread with a signal, which also ends a blocking system call.

        Python handles signals only on the main thread.
        """
        self._is_signalled = True
        signals.pthread_kill(_MAIN_THREAD, signals.SIGURG)


_calls: dict[int, Call] = {}
_abandoned: set[Call] = set()


def current_call() -> Call | None:
    """The call that the running code belongs to, if there is one."""
    call = node.own_call.get()
    return call if isinstance(call, Call) else None


def call_numbered(number: int) -> Call:
    """Finds or creates the call, because the order to stop it may arrive before its request."""
    return _calls.setdefault(number, Call(number))


def handle_signals() -> None:
    def on_signal(*_: object) -> None:
        if call := current_call():
            if not call.is_stopped:
                # The supervisor sent this signal. Let the control thread read the order to stop.
                time.sleep(_YIELD_SECONDS)
            call.raise_if_signalled()

    signals.signal(signals.SIGURG, on_signal)


def raiser_for(thread: int) -> Callable[[], object]:
    """Returns a function that raises CallEnded in that thread, at its next line of Python."""
    from ctypes import c_ulong, py_object, pythonapi

    set_exception = pythonapi.PyThreadState_SetAsyncExc
    return lambda: set_exception(c_ulong(thread), py_object(CallEnded))


def is_loop_stuck(thread: int) -> bool:
    """Whether that thread's event loop is still blocked by an abandoned call."""
    return any(task and task[1] == thread for task in [call.task for call in _abandoned.copy()])


def keeping_processes(make: Callable[[], T]) -> T:
    """Calls `make`, whose result outlives the call.

    Stopping the call later spares its processes.
    """
    call = current_call()
    if call is None:
        return make()
    count = len(call.children.pids)
    made = make()
    del call.children.pids[count:]
    return made
