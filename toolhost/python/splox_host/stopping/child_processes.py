"""Tracks the processes that one tool call has started, separately from those of other calls."""

from __future__ import annotations

import _thread
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as signals
else:
    import _signal as signals  # `signal` imports `enum`, which is slow.

__all__ = ["ChildProcesses", "kill_all", "signals"]


class ChildProcesses:
    def __init__(self) -> None:
        self.pids: list[int] = []
        # For each thread that is in os.system(), the children that it had before.
        self._shells: dict[int, set[int]] = {}

    def begin_shell(self) -> None:
        """Notes this thread's children. os.system() gives no pid, so its shell is the new child."""
        thread = _thread.get_native_id()
        self._shells[thread] = _children_of(thread)

    def end_shell(self) -> None:
        self._shells.pop(_thread.get_native_id(), None)

    def freeze(self) -> set[int]:
        """Stops the processes and their descendants, so that none can fork, and returns them."""
        started = set(self.pids)
        for thread, earlier in self._shells.copy().items():
            started |= _children_of(thread) - earlier
        if not started:
            return started
        parents = _parents()
        # A pid that is no longer our child has ended.
        found = {pid for pid in started if parents.get(pid) == os.getpid()}
        frozen: set[int] = set()
        while found:
            _send(signals.SIGSTOP, found)
            frozen |= found
            found = {pid for pid, parent in _parents().items() if parent in frozen} - frozen
        return frozen


def kill_all(pids: set[int]) -> None:
    _send(signals.SIGKILL, pids)


def _send(signal: int, pids: set[int]) -> None:
    for pid in pids:
        try:  # noqa: SIM105 (contextlib is a slow import)
            os.kill(pid, signal)
        except OSError:  # It has ended, or has become another user's.
            pass


def _parents() -> dict[int, int]:
    stats = {
        int(name): _read(f"/proc/{name}/stat") for name in os.listdir("/proc") if name.isdigit()
    }
    return {pid: int(stat.rpartition(b")")[2].split()[1]) for pid, stat in stats.items() if stat}


def _children_of(thread: int) -> set[int]:
    return set(map(int, _read(f"/proc/self/task/{thread}/children").split()))


def _read(path: str) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:  # The process has ended.
        return b""
