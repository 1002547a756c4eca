"""Finds out which files and folders of the harness an install reads, by watching with inotify.

A script can read a file through any program, so the script's text does not show its inputs. inotify
does not say which process reads, so a file that another process reads meanwhile counts too. That
costs at most one needless install: an input is forgotten if it has changed and the next install
does not read it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from splox.places import HARNESS

from ..loading.watch import OVERFLOW, Libc, parse_events
from .inputs import GENERATED, Changes, Inputs, fingerprint, path_of

_ACCESS, _CLOSE_NOWRITE = 0x1, 0x10
# Recorded for an input that changed during the install. It differs from every real fingerprint.
_CHANGED_MEANWHILE = "changed during the install"
# inotify does not report a test such as `[ -f "$here/extra.txt" ]`.
_TESTED_PATH = re.compile(
    r"""(?:\[|\btest) +(?:! +)?-[defrsx] +["']?(?:\$\{?\w+\}?"?/|~/harness/)?([\w.][\w./-]*)"""
)


class InputWatch:
    """Watches the harness from its construction until finish() is called."""

    def __init__(self, earlier: Inputs, cause: Changes) -> None:
        self._earlier, self._cause = earlier, cause
        self._at_start = {name: fingerprint(path_of(name)) for name in earlier.fingerprints}
        self._versions = {name: _version(name) for name in _walk()}
        self._folders: dict[int, str] = {}  # Maps inotify watch descriptors to folders.
        self._events = -1
        self._may_miss_reads = True
        with suppress(ImportError, OSError, AttributeError):
            self._watch_folders(Libc())

    def finish(self, script: bytes, leave_out: Collection[str]) -> Inputs:
        """Stops watching, and returns the new record of inputs.

        `script` is the text of setup.sh.
        """
        read = self._read_names()
        tested: list[str] = _TESTED_PATH.findall(os.fsdecode(script))
        # A tool such as make reads only what has changed, so the unchanged inputs stay inputs.
        recorded = self._earlier.fingerprints
        unchanged = (name for name in recorded if recorded[name] == self._at_start[name])
        names = read.union(self._links_to(read), tested, unchanged).difference(leave_out)
        return Inputs({name: self._to_record(name) for name in sorted(names)}, self._cause)

    def _watch_folders(self, libc: Libc) -> None:
        self._events = libc.init(os.O_NONBLOCK | os.O_CLOEXEC)
        for name in self._versions:
            path = path_of(name)
            if name == "." or (os.path.isdir(path) and not os.path.islink(path)):
                watch = libc.add(self._events, os.fsencode(path), _ACCESS | _CLOSE_NOWRITE)
                if watch < 0 and os.access(path, os.R_OK):
                    return
                self._folders[watch] = name
        self._may_miss_reads = False

    def _read_names(self) -> set[str]:
        """Returns the entries that existed at the start and were read.

        If inotify may have missed a read, it returns all of them.
        """
        read = set()
        if self._events >= 0:
            with open(self._events, "rb", buffering=0) as events:
                while data := events.read(1 << 16):
                    for watch, kinds, entry in parse_events(data):
                        self._may_miss_reads |= bool(kinds & OVERFLOW)
                        folder = self._folders.get(watch, ".")
                        if kinds & (_ACCESS | _CLOSE_NOWRITE):
                            read.add(os.path.normpath(os.path.join(folder, os.fsdecode(entry))))
        return {name for name in self._versions if self._may_miss_reads or name in read}

    def _links_to(self, read: set[str]) -> Iterator[str]:
        """Yields the symlinks that lead to what was read, since inotify reports only the target."""
        for name in filter(lambda name: os.path.islink(path_of(name)), self._versions):
            target = os.path.relpath(os.path.realpath(path_of(name)), os.path.realpath(HARNESS))
            if any(f"{each}/".startswith(f"{target}/") for each in read):
                yield name

    def _to_record(self, name: str) -> str:
        path = path_of(name)
        now = fingerprint(path)
        is_untouched = name not in self._versions or _version(name) == self._versions[name]
        if is_untouched or now == self._at_start.get(name):
            return now
        # The input changed during the install, which may have read the older content, so another
        # install is due. But the install may have made the change itself, and a script that does so
        # every time must not be rerun for ever.
        changed_last_time = self._earlier.fingerprints.get(name) == _CHANGED_MEANWHILE
        is_own_change = os.access(path, os.W_OK) and (changed_last_time or os.path.isdir(path))
        return now if is_own_change else _CHANGED_MEANWHILE


def _walk() -> Iterator[str]:
    yield "."
    for folder, folders, files in os.walk(HARNESS):
        folders[:] = (name for name in folders if name not in GENERATED)
        inside = os.path.relpath(folder, HARNESS)
        yield from (os.path.normpath(os.path.join(inside, name)) for name in (*folders, *files))


def _version(name: str) -> object:
    """Returns a value that changes with the entry. Unlike a fingerprint, it reads no file."""
    path = path_of(name)
    if os.path.isdir(path):
        return fingerprint(path)
    with suppress(OSError):
        status = os.lstat(path)
        return status.st_ino, status.st_size, status.st_ctime_ns
    return None
