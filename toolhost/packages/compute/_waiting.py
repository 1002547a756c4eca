"""Waits until the desktop's programs are idle. A fixed pause would be too short under load."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ._desktop import FOLDER, run

# This is less than the half second between blinks of a text cursor, so a cursor does not count as
# activity.
_IDLE_SECONDS = 0.3
_DELIVERY_SECONDS = 5
_PROC = Path("/proc")


def for_delivery() -> None:
    """Waits until the desktop and the focused program sleep, and so have read their events."""
    readers = [*_group_of(_desktop_pid()), *(_PROC / pid for pid in _focused_pid())]
    deadline, calm = time.monotonic() + _DELIVERY_SECONDS, 0
    while calm < 4 and time.monotonic() < deadline:
        time.sleep(0.01)
        calm = 0 if _any_busy(readers) else calm + 1


def for_idle(most_seconds: float = 3) -> None:
    """Waits until no pixel has changed for a moment and no thread is busy.

    It gives up after `most_seconds`, because a playing video never stops changing.
    """
    shown, changed = b"", time.monotonic()
    deadline = changed + most_seconds
    while time.monotonic() < deadline:
        resting = time.monotonic() > changed + _IDLE_SECONDS and not _any_busy(_threads())
        pixels = (FOLDER / "Xvfb_screen0").read_bytes()
        if pixels != shown:
            shown, changed = pixels, time.monotonic()
        elif resting:
            return
        time.sleep(0.05)


def _focused_pid() -> list[str]:
    """Returns a list with the focused window's pid, or an empty list if that is unknown."""
    return run("xdotool", "getactivewindow", "getwindowpid", check=False).split()


def _desktop_pid() -> str:
    return (FOLDER / "pid").read_text().strip()


def _group_of(pid: str) -> list[Path]:
    group = _status(_PROC / pid)[1]
    return [process for process in _PROC.glob("[0-9]*") if _status(process)[1] == group]


def _threads() -> list[Path]:
    """Lists the threads in the process groups of the desktop and the focused program.

    Whole groups count, because a browser draws in other processes.
    """
    threads: list[Path] = []
    for pid in _desktop_pid(), *_focused_pid():
        for process in _group_of(pid):
            with suppress(OSError):
                threads += (process / "task").iterdir()
    return threads


def _any_busy(threads: Iterable[Path]) -> bool:
    return any(_status(thread)[0] in (b"R", b"D") for thread in threads)


def _status(thread: Path) -> tuple[bytes, bytes]:
    """Returns a thread's state and process group. Both are empty if the thread has ended."""
    try:
        state, _, group, *_ = (thread / "stat").read_bytes().rpartition(b")")[2].split()
    except OSError:
        return b"", b""
    return state, group
