"""Remembers what the tool host has read from the harness's files, and finds what has changed."""

from __future__ import annotations

import _thread
import os
import stat

from .watch import Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import TypeVar

    Seen = TypeVar("Seen")
    Probe = Callable[[Watch, str], object]


# The next three functions are *probes*. Each adds its watch before it reads the path, so that no
# edit in between is missed.


def kind(watch: Watch, path: str) -> str:
    """One of "file", "directory", "other" (a broken link, say) and "" for nothing."""
    watch.entry(path)
    try:
        mode = os.stat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return "other" if os.path.islink(path) else ""
    except OSError:
        return "other"
    return "file" if stat.S_ISREG(mode) else "directory" if stat.S_ISDIR(mode) else "other"


def content(watch: Watch, path: str) -> bytes | str:
    """The file's bytes, or why it cannot be read."""
    watch.content(path)
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return "Not a regular file"
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError as error:
        return str(error.strerror)


def public_modules(watch: Watch, path: str, above: tuple[str, ...] = ()) -> tuple[str, ...]:
    """The Python files below `path`, as "a/b" for a/b.py."""
    watch.listing(path)
    real = os.path.realpath(path)
    try:
        entries = [] if real in above else sorted(os.scandir(path), key=lambda entry: entry.name)
    except OSError:
        return ()
    found: list[str] = []
    for entry in entries:
        if entry.name.startswith(("_", ".")):
            continue
        if entry.is_symlink():
            leads_to = kind(watch, entry.path)
        else:
            leads_to = "directory" if entry.is_dir() else "file"
        if leads_to == "directory":
            below = public_modules(watch, entry.path, (*above, real))
            found += (f"{entry.name}/{name}" for name in below)
        elif entry.name.endswith(".py"):
            found.append(entry.name[:-3])
    return tuple(found)


class Sources:
    def __init__(self) -> None:
        self._watch = Watch()
        self._seen: dict[tuple[str, Probe, str], int] = {}
        self._make_lock()
        os.register_at_fork(after_in_child=self._make_lock)

    def _make_lock(self) -> None:
        # This lock is never held while user code runs.
        self.lock = _thread.allocate_lock()

    def look(self, owner: str, probe: Callable[[Watch, str], Seen], path: str) -> Seen:
        """Returns what `probe` finds at `path`. Once that changes, outdated() reports `owner`."""
        with self.lock:
            found = probe(self._watch, path)
            self._seen.setdefault((owner, probe, path), hash(found))
            return found

    def outdated(self) -> Collection[str]:
        """Returns the owners whose probes now give another result. The caller holds the lock."""
        if not self._watch.changed():
            return ()
        self._watch.begin_renewal()
        owners = {
            owner
            for (owner, probe, path), digest in self._seen.items()
            if hash(probe(self._watch, path)) != digest
        }
        self._watch.end_renewal()
        return owners

    def forget(self, owners: Collection[str]) -> None:
        """Drops what was recorded for these owners. The caller holds the lock."""
        self._seen = {key: digest for key, digest in self._seen.items() if key[0] not in owners}
