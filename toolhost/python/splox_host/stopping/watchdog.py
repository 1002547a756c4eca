"""Answers a request whose hook takes too long, so that the tool host and its state survive.

A hook runs on the thread of its lane, since handing it to another thread would slow every call.
When a hook is overdue, a new thread takes over the lane. The old thread runs on, and its result is
discarded.
"""

from __future__ import annotations

import _thread
import time

from splox import frames, node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# Ticks are counted, not the clock's seconds, so a pause of the sandbox makes no hook overdue.
_TICK_SECONDS = 0.25
_IDLE_TICKS = 20

# For each thread that serves a lane: a function that starts a new thread, which sends the given
# reply and then serves that lane.
take_over: dict[int, Callable[[bytes], object]] = {}


class AlreadyAnswered(BaseException):
    """Raised in a thread whose request has been answered by another thread."""


class Watch:
    def __init__(self, seconds: float, give_up: Callable[[], object]) -> None:
        self.left, self.give_up = seconds + _TICK_SECONDS, give_up
        self.thread = _thread.get_ident()


_lock = _thread.allocate_lock()
_watches: set[Watch] = set()
_is_ticking = False


def begin(seconds: float, give_up: Callable[[], object]) -> Watch:
    """After `seconds`, the value of `give_up` becomes the reply to this thread's request."""
    global _is_ticking
    watch = Watch(seconds, give_up)
    with _lock:
        _watches.add(watch)
        if not _is_ticking:
            _thread.start_new_thread(_tick, ())
            _is_ticking = True
    return watch


def end(watch: Watch) -> None:
    with _lock:
        if watch not in _watches:
            raise AlreadyAnswered
        _watches.remove(watch)


def _tick() -> None:
    global _is_ticking
    idle = 0
    while True:
        time.sleep(_TICK_SECONDS)
        with _lock:
            idle = 0 if _watches else idle + 1
            if idle == _IDLE_TICKS:
                _is_ticking = False
                return
            # The clock stops while a hook waits for an agent, which may take longer. The node's own
            # limit bounds that wait.
            if not any(call.from_hook and call.is_agent for call in node.pending.copy()):
                _count_down()


def _count_down() -> None:
    for watch in list(_watches):
        watch.left -= _TICK_SECONDS
        if watch.left <= 0:
            _watches.remove(watch)
            take_over.pop(watch.thread)(frames.encode({"value": watch.give_up()}))
