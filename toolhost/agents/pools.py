"""Blocks that change how the agents called in them are started."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from splox import AgentRun, spawning
from splox.governor import of_declarations


def get_cap() -> int:
    """How many agents this process may have at work. At first it is 3."""
    return of_declarations.cap


def set_cap(n: int) -> None:
    """A lower cap cancels nothing: further calls wait until enough agents have ended."""
    of_declarations.set_cap(n)


@contextmanager
def Pool(n: int) -> Iterator[None]:
    """Sets the cap of the whole process for the length of a `with` block."""
    earlier = get_cap()
    set_cap(n)
    try:
        yield
    finally:
        set_cap(earlier)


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
