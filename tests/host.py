"""What a node has on the machine, seen from outside."""

import contextlib
import os
import socket
import sqlite3
from pathlib import Path

RESERVED = []


def reserve_port():
    """A port of 127.0.0.1 that the kernel gives to no other test, also while its server is down.

    A socket that does not listen holds it. The server can still bind it, with SO_REUSEADDR.
    """
    RESERVED.append(holder := socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def read(path):
    """Empty if the file has gone meanwhile."""
    with contextlib.suppress(OSError):
        return Path(path).read_text(errors="replace")
    return ""


def query(node, sql, *values):
    with contextlib.closing(sqlite3.connect(node.state / "node.db", isolation_level=None)) as store:
        return store.execute(sql, values).fetchall()


def age_ended_runs(node):
    query(node, "UPDATE runs SET finished_at = 1 WHERE finished_at > 0")


def cgroup_name(node):
    return "splox-node-" + query(node, "SELECT id FROM node")[0][0]


def processes(node):
    """The command line of each process in the node's sandboxes, by pid."""
    name = cgroup_name(node)
    return {
        int(process.name): read(process / "cmdline").replace("\0", " ").strip()
        for process in Path("/proc").glob("[0-9]*")
        if name in (cgroups := read(process / "cgroup")) and f"{name}/supervisor" not in cgroups
    }


def running(node, command):
    return command in processes(node).values()


def cgroups(node):
    """The names of the sandboxes' cgroups."""
    below = [
        Path(line).glob("*/cgroup.procs")
        for line in read(node.state / "jails/cgroups").splitlines()
    ]
    return {procs.parent.name for found in below for procs in found} - {"supervisor"}


def loop_devices(*names):
    """The backing files that have one of `names` in their path."""
    files = map(read, Path("/sys/block").glob("loop*/loop/backing_file"))
    return [file for file in files if any(name in file for name in names)]


def open_files(pid):
    """Without those that are closed meanwhile."""
    names = []
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            names.append(os.readlink(fd))
    return names


def has_reached_its_node(pid):
    """Until a CLI's socket is connected, it would start a node of its own if there were none."""
    with contextlib.suppress(OSError):
        if read(f"/proc/{pid}/comm") == "splox-node\n":
            rows = map(str.split, read("/proc/net/unix").splitlines())
            connected = {f"socket:[{row[6]}]" for row in rows if row[5] == "03"}
            return not connected.isdisjoint(open_files(pid))
    return False


def children(node):
    """The command lines of those that the supervisor's main thread started."""
    pids = read(f"/proc/{node.process.pid}/task/{node.process.pid}/children").split()
    return [read(f"/proc/{pid}/cmdline").replace("\0", " ") for pid in pids]


def find_process(start):
    lines = {path.parent.name: read(path) for path in Path("/proc").glob("[0-9]*/cmdline")}
    return next(
        (pid for pid, line in lines.items() if line.replace("\0", " ").startswith(start)), None
    )


def disk_guards(node):
    """Their pids. Each holds the node's directory of disks open."""
    guards = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_guard = read(process / "cmdline").startswith("splox-jail\0guard\0")
            if is_guard and os.readlink(process / "fd/3") == str(node.state / "disks"):
                guards.append(int(process.name))
    return guards


def disk_device(box):
    mounts = read(f"/proc/{box.info()['pid']}/mounts").splitlines()
    [device] = [line.split()[0] for line in mounts if line.split()[1] == "/tmp"]
    return Path(device)


def disk_images(node):
    """The images of sandboxes' disks and of their copies, by name."""
    found = set(node.state.glob("disks/files/*.ext4"))
    for fd in Path(f"/proc/{node.process.pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            if os.readlink(fd) == "/":  # A detached mount, as the pool is.
                found.update(fd.glob("*.ext4"))
    return {path.stem: path for path in found}


def disks(node):
    """The names of sandboxes' disks and of their copies."""
    return {*disk_images(node), *(path.stem for path in node.state.glob("disks/plain/*"))}


def descriptors(node):
    return len(os.listdir(f"/proc/{node.process.pid}/fd"))


def peak_memory(node):
    return int(read(f"/proc/{node.process.pid}/status").split("VmHWM:")[1].split()[0]) << 10


def forget_peak_memory(node):
    Path(f"/proc/{node.process.pid}/clear_refs").write_text("5")
