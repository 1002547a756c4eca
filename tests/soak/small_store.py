"""A small file system for a node's state directory."""

from __future__ import annotations

import ctypes
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from soak.census import family, read

CLONE_NEWNS = 0x20000
SPARE_BYTES = 16 << 20


@contextmanager
def small_store(directory: Path, mebibytes: int) -> Iterator[None]:
    """Mounts store.ext4 on state/, in a mount namespace that this process gets for good."""
    image, state = directory / "store.ext4", directory / "state"
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS) != 0:
        raise OSError(os.strerror(ctypes.get_errno()))
    state.mkdir()
    image.touch()
    os.truncate(image, mebibytes << 20)
    for command in (
        ["mount", "--make-rprivate", "/"],
        ["mkfs.ext4", "-q", "-b", "4096", "-m", "0", "-E", "lazy_journal_init=1", str(image)],
        ["mount", "-o", "loop,noinit_itable", str(image), str(state)],
    ):
        subprocess.run(command, check=True)
    try:
        state.chmod(0o711)
        with (state / "spare").open("wb") as spare:
            os.posix_fallocate(spare.fileno(), 0, SPARE_BYTES)
        yield
    finally:
        subprocess.run(["umount", "--lazy", state], check=True)


def make_room(directory: Path, keeper: int) -> None:
    """After a fault, so that a supervisor can start and stop the sandboxes."""
    for pid in family(keeper):
        if "/mnt/scribe.py\0" in read(Path(f"/proc/{pid}/cmdline")):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    os.sync()
    (directory / "state/spare").unlink()
