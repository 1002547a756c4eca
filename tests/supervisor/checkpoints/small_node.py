"""A node whose store can be filled."""

import contextlib
import os
import subprocess
from pathlib import Path

import host
from node import Node, eventually

MIB = 1 << 20
SMALL = '[node]\npool = 0\n[capacity]\nreserve = "192M"\n'
HOLD = 'mkdir "$0" && mount -t tmpfs -o size=560M,mode=711 store "$0" && echo && read _'


class SmallNode(Node):
    """Its state directory is a file system of 560 MiB, in a mount namespace of its own.

    The disk pool and the guard's ballast have taken their space before a test begins.
    """

    def __enter__(self):
        argv = ["unshare", "--mount", "--propagation", "private", "sh", "-c", HOLD, self.state]
        self.holder = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline()
        self.command = ["nsenter", f"--mount=/proc/{self.holder.pid}/ns/mnt", *self.command]
        self.store = Path(f"/proc/{self.holder.pid}/root{self.state}")
        super().__enter__()
        self.cli("sandbox", "rm", self.sandbox("--disk", "1G").name)
        eventually(self.has_ballast)
        return self

    def has_ballast(self):
        with contextlib.suppress(FileNotFoundError):
            files = [fd.stat() for fd in Path(f"/proc/{host.disk_guards(self)[0]}/fd").iterdir()]
            return any(file.st_nlink == 0 and file.st_size >= 16 * MIB for file in files)
        return False

    def __exit__(self, *_):
        with self.holder:
            super().__exit__()

    def free(self):
        return self.json("status")["capacity"]["free_bytes"]

    def leave(self, mebibytes):
        """Something else takes all but that much, until the result is unlinked."""
        with open(self.store / "other", "wb") as other:
            os.posix_fallocate(other.fileno(), 0, self.free() - mebibytes * MIB)
        return self.store / "other"
