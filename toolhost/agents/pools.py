"""Blocks that change how the agents called in them are started."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from splox import AgentRun, spawning
from splox.governor import of_declarations

# The process's cap, followed by the cap of each open Pool block. Blocks in different threads may
# end in any order.
_caps: dict[object, int] = {None: of_declarations.cap}
_lock = threading.Lock()


def get_cap() -> int:
    """How many agents this process may have at work. At first it is 3."""
    return of_declarations.cap


def set_cap(n: int) -> None:
    """A lower cap cancels nothing: further calls wait until enough agents have ended."""
    with _lock:
        of_declarations.set_cap(n)
        _caps[next(reversed(_caps))] = n


@contextmanager
def Pool(n: int) -> Iterator[None]:
    """Sets the cap of the whole process for the length of a `with` block."""
    block = object()
    with _lock:
        of_declarations.set_cap(n)
        _caps[block] = n
    try:
        yield
    finally:
        with _lock:
            del _caps[block]
            of_declarations.set_cap(_caps[next(reversed(_caps))])


@contextmanager
def capture(name: str = "") -> Iterator[list[AgentRun]]:
    """Gives the list of the runs that the block starts, all of which outlive the script.

    If the script is launched again before the block has seen them all end, each call that it
    repeats gets its earlier run, and none is paid for twice. `name` tells such blocks apart.
    """
    from splox.captures import Capture

    runs = Capture(name)
    outside = spawning.capturing.set(runs)
    try:
        yield runs
    finally:
        spawning.capturing.reset(outside)
    runs.close()
