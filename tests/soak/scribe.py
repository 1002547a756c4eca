"""Runs in a sandbox: writes known bytes and notes how many were taken, or checks them.

/mnt is a folder of the host outside the store, so a note there does not depend on the disk.
"""

from __future__ import annotations

import errno
import os
import sys
import time
from pathlib import Path
from random import Random

PERIOD = (2 << 20) + 13  # No multiple of a block, so a block in the wrong place is noticed.
MOST_BUFFERS = 1024  # Of one writev.


class Content:
    """Endless bytes, which the seed decides."""

    def __init__(self, seed: str) -> None:
        self._twice = memoryview(Random(seed).randbytes(PERIOD) * 2)

    def buffers(self, at: int, size: int) -> list[memoryview]:
        """For one system call, which takes at most 2 GiB."""
        start, size = at % PERIOD, min(size, MOST_BUFFERS * PERIOD)
        return [self._twice[start:][: min(PERIOD, size - done)] for done in range(0, size, PERIOD)]

    def piece(self, at: int, size: int) -> bytes:
        return b"".join(self.buffers(at, size))


def place(at: int, file_bytes: int) -> tuple[str, int]:
    """The file that has that byte of the content, and where."""
    return f"data/{at // file_bytes}", at % file_bytes


def write(name: str, total: int, file_bytes: int, call_bytes: int, rest_ms: int) -> None:
    """It goes on after ENOSPC, and ends at any other error."""
    content, at, refusals = Content(name), 0, 0
    note = os.open(f"/mnt/{name}.note", os.O_WRONLY)
    os.makedirs("data", exist_ok=True)
    while not os.path.exists(f"/mnt/{name}.go"):
        time.sleep(0.02)
    while at < total:
        path, offset = place(at, file_bytes)
        buffers = content.buffers(at, min(call_bytes, file_bytes - offset, total - at))
        try:
            with open(os.open(path, os.O_WRONLY | os.O_CREAT), "wb") as file:
                at += os.pwritev(file.fileno(), buffers, offset)
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
            refusals += 1
            time.sleep(0.1)
        os.pwrite(note, b"%20d%20d" % (at, refusals), 0)
        time.sleep(rest_ms / 1000)


def read(at: int, size: int, file_bytes: int) -> bytes:
    path, offset = place(at, file_bytes)
    try:
        with open(path, "rb") as file:
            return os.pread(file.fileno(), min(size, file_bytes - offset), offset)
    except FileNotFoundError:
        return b""


def first_difference(seed: str, at: int, end: int, file_bytes: int) -> int:
    """Where the files first differ from the content, from `at` on. `end` if they do not."""
    content = Content(seed)
    while at < end and (found := read(at, min(PERIOD, end - at), file_bytes)):
        if found != (wanted := content.piece(at, len(found))):
            return at + next(n for n, pair in enumerate(zip(found, wanted)) if pair[0] != pair[1])
        at += len(found)
    return at


def check(name: str, taken: int, file_bytes: int, earlier: str, earlier_bytes: int) -> None:
    """What it did not get to overwrite must still be what the writer `earlier` wrote."""
    whole = first_difference(name, 0, max(taken, earlier_bytes), file_bytes)
    if whole < taken:
        print(f"of {taken} bytes whose write returned, byte {whole} is lost or wrong")
    elif (kept := first_difference(earlier, whole, earlier_bytes, file_bytes)) < earlier_bytes:
        print(f"byte {kept} is neither the old one nor the new")


if __name__ == "__main__":
    verb, name, *rest = sys.argv[1:]
    os.chdir(Path.home())
    if verb == "write":
        write(name, *map(int, rest))
    else:
        check(name, int(rest[0]), int(rest[1]), rest[2], int(rest[3]))
