"""Uses inotify to check, in one system call, whether any of a set of paths may have changed."""

from __future__ import annotations

import errno
import io
import os
import sys

from splox.places import HOME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_MODIFY, _ATTRIB, _CLOSE_WRITE, _MOVED, _CREATE, _DELETE = 0x2, 0x4, 0x8, 0xC0, 0x100, 0x200
OVERFLOW, _MASK_ADD = 0x4000, 0x20000000
_CONTENT_EVENTS = _MODIFY | _ATTRIB | _CLOSE_WRITE
_ENTRY_EVENTS = _ATTRIB | _MOVED | _CREATE | _DELETE
_EVENT_HEADER_BYTES = 16
_ITSELF, _ANY_ENTRY = b"", b"/"
_MAX_LINKS = 40

# inotify accepts watches on these, and misses the edits that another machine makes.
_SHARED_FILE_SYSTEMS = {
    0x01021997: "9p",
    0x00C36400: "ceph",
    0xFF534D42: "cifs",
    0x65735546: "fuse, virtiofs",
    0x00006969: "nfs",
    0xFE534D42: "smb2",
    0x786F4256: "vboxsf",
}


class Libc:
    """Calls libc through `_ctypes`, since `ctypes` takes four times the memory and time."""

    def __init__(self) -> None:
        native: Any = __import__("_ctypes")
        integer = type("Integer", (native._SimpleCData,), {"_type_": "i"})
        flags = native.FUNCFLAG_CDECL | native.FUNCFLAG_USE_ERRNO
        function = type("Function", (native.CFuncPtr,), {"_flags_": flags, "_restype_": integer})
        self._handle = native.dlopen(None)
        self.errno = native.get_errno
        self.init = function(("inotify_init1", self))
        self.add = function(("inotify_add_watch", self))
        self.remove = function(("inotify_rm_watch", self))
        self._statfs = function(("statfs", self))
        self._statfs_result: Any = (integer * 64)()  # type: ignore[operator]

    def file_system(self, path: bytes) -> int:
        self._statfs(path, self._statfs_result)
        return int(self._statfs_result[0]) & 0xFFFFFFFF


class Watch:
    """Watches paths. If inotify is missing, exhausted or unreliable, it always reports a change."""

    def __init__(self) -> None:
        self._events: io.FileIO | None = None
        self._buffer = bytearray(4096)
        self._names: dict[int, set[bytes]] = {}
        self._earlier: set[int] = set()
        self._resolved: dict[str, str] = {}
        try:
            self._libc = Libc()
            self._is_disabled = False
        except (ImportError, OSError, AttributeError):
            self._is_disabled = True

    def changed(self) -> bool:
        """Whether a watched path may have changed since the last call."""
        changed = self._is_disabled
        while self._events and (size := self._events.readinto(self._buffer)):
            changed = changed or self._matters(size)
        return changed

    def entry(self, path: str) -> None:
        """Watches what `path` leads to: each directory and link on the way."""
        if not self._is_disabled:
            self._follow(path, 0)

    def content(self, path: str) -> None:
        if not self._is_disabled:
            self._add(self._follow(path, 0), _CONTENT_EVENTS, _ITSELF)

    def listing(self, path: str) -> None:
        if not self._is_disabled:
            self._add(self._follow(path, 0), _ENTRY_EVENTS, _ANY_ENTRY)

    def begin_renewal(self) -> None:
        """Forgets all watches, because after a change a path may lead elsewhere.

        The caller watches its paths again, and then calls end_renewal() to remove the unused
        watches.
        """
        self._earlier = set(self._names)
        self._names, self._resolved = {}, {}

    def end_renewal(self) -> None:
        if self._events:
            for watch in self._earlier.difference(self._names):
                self._libc.remove(self._events.fileno(), watch)

    def _follow(self, path: str, links: int) -> str:
        if path in ("/", HOME) or links > _MAX_LINKS:
            return path
        if path not in self._resolved:
            parent, name = os.path.split(path)
            parent = self._follow(parent, links)
            self._add(parent, _ENTRY_EVENTS, os.fsencode(name))
            real = os.path.normpath(os.path.join(parent, name))
            try:
                target = os.path.join(parent, os.readlink(real))
            except OSError:
                self._resolved[path] = real
            else:
                self._resolved[path] = self._follow(target, links + 1)
        return self._resolved[path]

    def _add(self, path: str, events: int, name: bytes) -> None:
        if self._is_disabled:
            return
        if not self._events:
            # The inotify instance is created only on first use, because a user may have only 128,
            # and idle tool hosts wait in a pool.
            fd = self._libc.init(os.O_NONBLOCK | os.O_CLOEXEC)
            if fd < 0:
                return self._disable()
            # closefd=False avoids the warning of an unclosed file, which crashes Python 3.9 while a
            # script exits.
            self._events = io.FileIO(fd, closefd=False)
        raw_path = os.fsencode(path)
        watch = self._libc.add(self._events.fileno(), raw_path, events | _MASK_ADD)
        if watch < 0:
            # The watch on its parent tells when a missing path appears.
            if self._libc.errno() not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                self._disable()
        elif watch not in self._names and self._libc.file_system(raw_path) in _SHARED_FILE_SYSTEMS:
            self._disable()
        else:
            self._names.setdefault(watch, {_ITSELF}).add(name)

    def _disable(self) -> None:
        if self._events:
            os.close(self._events.fileno())
        self._events, self._is_disabled = None, True

    def _matters(self, size: int) -> bool:
        for watch, events, name in parse_events(bytes(self._buffer[:size])):
            names = self._names.get(watch, ())
            if events & OVERFLOW or name in names or _ANY_ENTRY in names:
                return True
        return False


def parse_events(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    """The watch, the kinds of event and the entry's name, for each event that inotify gave."""
    at = 0
    while at < len(data):
        watch, events, _, length = (
            int.from_bytes(data[field : field + 4], sys.byteorder)
            for field in range(at, at + _EVENT_HEADER_BYTES, 4)
        )
        at += _EVENT_HEADER_BYTES + length
        yield watch, events, data[at - length : at].rstrip(b"\0")
