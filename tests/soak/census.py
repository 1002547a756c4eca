"""What one node holds of the machine, counted from outside. Other nodes may be running."""

from __future__ import annotations

import json
import os
import re
import sqlite3
import subprocess
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from soak.target import Target


class Item(NamedTuple):
    """Named so that it is the same under every supervisor, and with any sandboxes in the pool."""

    kind: str
    owner: str
    what: str


def read(path: Path) -> str:
    """Empty if the file has gone meanwhile."""
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""


def link(path: Path) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""


def entries(directory: Path) -> list[Path]:
    try:
        return list(directory.iterdir())
    except OSError:
        return []


def family(ancestor: int) -> dict[int, str]:
    """The state of a process and of each descendant, but for the caller and its parent."""
    states: dict[int, str] = {}
    children: dict[int, list[int]] = {}
    for process in entries(Path("/proc")):
        if process.name.isdigit() and (stat := read(process / "stat")):
            state, parent = stat.rpartition(")")[2].split()[:2]
            states[int(process.name)] = state
            children.setdefault(int(parent), []).append(int(process.name))
    found = [ancestor] if ancestor in states else []
    for pid in found:
        found += children.get(pid, [])
    return {pid: states[pid] for pid in found if pid not in (os.getpid(), os.getppid())}


class Census:
    """Every process of the node descends from `ancestor`. `known` are ids of sandboxes."""

    def __init__(self, target: Target, ancestor: int, known: Collection[str]) -> None:
        self.target, self.ancestor, self.known = target, ancestor, known

    def take(self) -> Counter[Item]:
        processes = [Path(f"/proc/{pid}") for pid in family(self.ancestor)]
        return Counter(
            [
                *self._processes_and_fds(processes),
                *self._mounts(processes),
                *self._cgroups(),
                *self._loop_devices(),
                *self._files(),
            ]
        )

    def all_asleep(self) -> bool:
        return set(family(self.ancestor).values()) <= {"S"}

    def _owner(self, text: str) -> str:
        return next((each for each in self.known if each in text), "another sandbox")

    def _owner_of_process(self, process: Path) -> str:
        on_host = link(process / "ns/pid") == link(Path("/proc/self/ns/pid"))
        return "the host" if on_host else self._owner(read(process / "cgroup"))

    def _processes_and_fds(self, processes: list[Path]) -> Iterator[Item]:
        for process in processes:
            owner, name = self._owner_of_process(process), read(process / "comm").strip()
            for _thread in entries(process / "task"):
                yield Item("process", owner, name)
            for target in map(link, entries(process / "fd")):
                if target.endswith(("node.db", "node.db-wal")):  # Opened by a reader's first query.
                    continue
                what = re.sub(r"[0-9a-f]{12,}|\d+", "N", target)
                yield Item("fd", owner, f"{what} of {name}")

    def _mounts(self, processes: list[Path]) -> Iterator[Item]:
        namespaces = {link(process / "ns/mnt"): process for process in processes}
        namespaces.pop(link(Path("/proc/self/ns/mnt")), None)
        for process in namespaces.values():
            owner = self._owner_of_process(process)
            for line in read(process / "mountinfo").splitlines():
                yield Item("mount", owner, line.split()[4])
        for line in read(Path("/proc/self/mountinfo")).splitlines():
            if self.target.dir.name in line:
                yield Item("mount", "the host", line.split()[4])

    def _cgroups(self) -> Iterator[Item]:
        for root in read(self.target.state / "jails/cgroups").splitlines():
            for directory, _, _ in os.walk(root):
                owner = "the host" if directory == root else self._owner(directory)
                yield Item("cgroup", owner, root)

    def _loop_devices(self) -> Iterator[Item]:
        listing = subprocess.check_output(["losetup", "-J", "-O", "MAJ:MIN,BACK-MAJ:MIN,BACK-FILE"])
        devices = [
            {key: (value or "").strip() for key, value in device.items()}
            for device in json.loads(listing or '{"loopdevices": []}')["loopdevices"]
        ]
        # The path of a disk in the pool starts at the pool, so its device tells whose it is.
        in_state = {d["maj:min"] for d in devices if self.target.dir.name in d["back-file"]}
        for device in devices:
            if device["maj:min"] in in_state or device["back-maj:min"] in in_state:
                is_pool = device["back-file"].endswith("pool.xfs")
                owner = "the host" if is_pool else self._owner(device["back-file"])
                yield Item("loop device", owner, "pool" if is_pool else "disk")

    def _files(self) -> Iterator[Item]:
        # The pool is mounted nowhere, so the only way in is the supervisor's descriptor.
        held = entries(Path(f"/proc/{self.target.supervisor.pid}/fd"))
        disks = {file.name for fd in held for file in entries(fd) if file.suffix == ".ext4"}
        with closing(sqlite3.connect(self.target.state / "node.db")) as store:
            saved = {f"{disk}.ext4" for (disk,) in store.execute("SELECT disk FROM checkpoints")}
        for name in disks - saved:
            yield Item("file", self._owner(name), "disk")
        for socket in self.target.state.glob("jails/*.sock"):
            yield Item("file", self._owner(socket.name), "socket of pid 1")
