"""The file systems of a node's disks and of its pool, as their own checkers see them."""

from __future__ import annotations

import fcntl
import subprocess
from pathlib import Path

from soak.census import entries
from soak.target import Fault, Target, wait_until


def images(target: Target, sandbox: str) -> list[Path]:
    """Its disk and its checkpoints. The only way into the pool is the supervisor's descriptor."""
    prefix = target.ask_json("sandbox", "inspect", sandbox)["id"]
    held = entries(Path(f"/proc/{target.supervisor.pid}/fd"))
    found = {file.name: file for fd in held for file in entries(fd) if file.suffix == ".ext4"}
    return [file for name, file in found.items() if name.startswith(prefix)]


def check_disks(target: Target, sandbox: str) -> int:
    """Returns how many it checked. The sandbox must be stopped."""
    if not (found := images(target, sandbox)):
        raise Fault(f"{sandbox} has no disk")
    events = target.ask("events", "-s", sandbox, "--json")
    if "sandbox.disk_errors" in events or "sandbox.disk_repaired" in events:
        raise Fault(f"the node says that the disk of {sandbox} has had errors:\n{events[-2000:]}")
    for image in found:
        _await_unmount(image)
        report = _run(f"a disk of {sandbox}", "dumpe2fs", "-h", image)
        if "with errors" in report or "FS Error count" in report:
            raise Fault(f"a disk of {sandbox} has had errors:\n{report}")
        _run(f"a disk of {sandbox}", "e2fsck", "-fn", image)
    return len(found)


def check_pool(target: Target) -> None:
    """Of a node that has shut down, with all its sandboxes."""
    pool = target.state / "disks/pool.xfs"
    _await_unmount(pool)
    _run("the disk pool", "xfs_repair", "-n", "-f", pool)


def _await_unmount(image: Path) -> None:
    def is_unlocked() -> bool:
        """The node's lock on an image lasts as long as its loop device."""
        with image.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
        return True

    wait_until(is_unlocked, f"{image.name} to be unmounted")


def _run(what: str, *checker: str | Path) -> str:
    done = subprocess.run(checker, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise Fault(f"{checker[0]} finds errors in {what}:\n{(done.stdout + done.stderr)[-2000:]}")
    return done.stdout
