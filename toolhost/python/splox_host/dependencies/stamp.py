"""Finds the harness's dependency files, and checks the *stamp*: the digest of the last install."""

from __future__ import annotations

import os
import sys

from splox.places import HARNESS, HOME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LOG = "/tmp/splox-harness-deps.log"
# The stamp is on the same disk as the packages, so that a checkpoint, a fork or an image has both
# or neither.
STAMP = os.path.join(HOME, ".local/state/splox/dependencies")
LOCK = f"{STAMP}.lock"  # A running install holds this lock.
_FORMAT = "splox-dependencies-1"
_IN_ORDER = ("requirements.txt", "pyproject.toml", "setup.sh")
_INCLUDES = (b"-r", b"-c", b"--requirement", b"--constraint")
# Windows PowerShell's `>` writes UTF-16. UTF-32 comes first here, because its little-endian mark
# starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    b"\xff\xfe\0\0": "utf-32",
    b"\0\0\xfe\xff": "utf-32",
    b"\xff\xfe": "utf-16",
    b"\xfe\xff": "utf-16",
}

# If the install failed and the tool host runs without the dependencies, this holds the file that
# failed and the error message.
failure: tuple[str, str] | None = None


def as_utf8(data: bytes) -> bytes:
    """Converts a file to UTF-8 according to its byte order mark, and removes the mark."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return data.decode(encoding, "replace").encode()
    return data.removeprefix(b"\xef\xbb\xbf")


def find_files(read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """Returns the dependency files by name, in install order.

    `read` gives None for a missing file.
    """
    found = {name: read(os.path.join(HARNESS, name)) for name in _IN_ORDER}
    # Skip a pyproject.toml without dependencies, since many only configure a linter.
    return {
        name: data
        for name, data in found.items()
        if data and (name != "pyproject.toml" or b"dependencies" in as_utf8(data))
    }


def with_included(files: dict[str, bytes], read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """Adds the files of the harness that requirements.txt names with -r or -c, at any depth."""
    found = dict(files)
    unread = [name for name in files if name == "requirements.txt"]
    while unread:
        including = unread.pop()
        for line in as_utf8(found[including]).splitlines():
            line = line.partition(b" #")[0].strip()
            option = next(filter(line.startswith, _INCLUDES), None)
            if option is None:
                continue
            given = os.fsdecode(line[len(option) :].strip(b" \t=\"'"))
            name = os.path.normpath(os.path.join(os.path.dirname(including), given))
            if name in found or name.startswith(("/", "../")) or "\0" in name:
                continue
            if data := read(os.path.join(HARNESS, name)):
                found[name] = data
                unread.append(name)
    return found


def digest_of(files: dict[str, bytes], changes: object) -> str:
    """Hashes the files, the inputs' `changes`, and Python's version.

    Each version of Python has its own installed packages.
    """
    return f"{_FORMAT} {hash_of(repr((sys.version_info[:2], files, changes)).encode())}"


def hash_of(data: bytes) -> str:
    # Avoid hashlib, whose import of OpenSSL would add a third to a tool host's start-up time.
    return str(__import__("_blake2").blake2s(data).hexdigest())


def is_stamped(digest: str) -> bool:
    try:
        with open(STAMP, "rb") as stamp:
            return stamp.read().strip() == digest.encode()
    except OSError:
        return False


def is_being_applied() -> bool:
    import fcntl

    try:
        with open(LOCK, "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
