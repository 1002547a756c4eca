"""A full store loses no write that has returned."""

import contextlib
import os
import signal
from pathlib import Path

import host
import pytest
from node import eventually
from supervisor.checkpoints.small_node import MIB, SMALL, SmallNode

STEADY = """
    for ((i = 1; ; ++i)); do
      yes $i | head -c 20000 > f$i && echo $i >> /dev/shm/acked; sleep .05
    done
"""
DAMAGED = "for i in $(cat); do yes $i | head -c 20000 | cmp -s - f$i || echo $i; done"

# Each notes how many bytes its calls have been told are written.
WRITER = """
import os, sys
size, calls = int(sys.argv[1]) << 20, int(sys.argv[2])
data, file, done = b"n" * size, os.open("f", os.O_WRONLY | os.O_CREAT), 0
with open("/dev/shm/acked", "wb", buffering=0) as acked:
    for _ in range(calls):
        done += os.write(file, data)
        acked.write(b"%d\\n" % done)
"""
WAYS = {
    "many appends": (False, "1 600"),
    "one append": (False, "600 1"),
    "many overwrites": (True, "1 170"),
    "one overwrite": (True, "170 1"),
}


@pytest.fixture
def node():
    with SmallNode(SMALL) as small:
        yield small


class Seen:
    """A sandbox as the host sees it, with or without a supervisor."""

    def __init__(self, box):
        self.box, pid = box, box.info()["pid"]
        self.shm = Path(f"/proc/{pid}/root/dev/shm")
        self.cgroups = [
            Path(line, box.info()["id"])
            for line in (box.node.store / "jails/cgroups").read_text().splitlines()
        ]

    def acked(self):
        return host.read(self.shm / "acked").split("\n")[:-1]

    def is_frozen(self):
        return any(
            host.read(cgroup / "freezer.state") == "FROZEN\n"
            or "frozen 1" in host.read(cgroup / "cgroup.events")
            for cgroup in self.cgroups
        )

    def is_held_back(self):
        return self.is_frozen() or (self.shm / "ended").exists()

    def restart(self):
        """Afterwards its files come from the store, and not from memory."""
        self.box.node.cli("sandbox", "stop", self.box.name)
        assert not self.box.info()["disk_errors"]
        self.box.node.cli("sandbox", "start", self.box.name)


def ready_writer(node, way):
    """It begins once /dev/shm/go exists."""
    overwrites, arguments = WAYS[way]
    box = node.sandbox("--disk", "1G")
    box.ok("compute_write_file", path="writer.py", content=WRITER)
    if overwrites:  # Blocks that a checkpoint shares are written anew.
        box.sh("yes old | head -c 170M > f; sync")
        node.cli("checkpoint", "create", box.name, "one")
    wait = "until [ -e /dev/shm/go ]; do sleep .02; done"
    box.sh(f"({wait}; python3 writer.py {arguments}; touch /dev/shm/ended) &> /dev/null &")
    return Seen(box)


def steady_neighbour(node):
    neighbour = Seen(node.sandbox("--disk", "1G"))
    neighbour.box.sh(f"({STEADY}) &> /dev/null &")
    eventually(neighbour.acked)
    return neighbour


def assert_whole(neighbour):
    acked = "\n".join(neighbour.acked()).encode()
    neighbour.restart()
    assert neighbour.box.exec("sh", "-c", DAMAGED, stdin=acked).stdout == b""


def assert_has_what_it_was_told(writer):
    told = int((writer.acked() or [0])[-1])
    writer.restart()
    assert writer.box.sh(f"head -c {told} f | tr -cd n | wc -c") == f"{told}\n"


@pytest.mark.parametrize("way", WAYS)
def test_a_store_that_fills_with_no_supervisor_loses_nothing(node, way):
    neighbour, writer = steady_neighbour(node), ready_writer(node, way)
    other = node.leave(130)
    node.kill()
    (writer.shm / "go").touch()
    eventually(writer.is_held_back)
    assert os.statvfs(node.store).f_bavail > 0
    node.start()
    assert_has_what_it_was_told(writer)
    other.unlink()
    assert_whole(neighbour)
    assert not [e for e in node.lines("events") if e["type"].startswith("sandbox.disk")]


def test_the_kernel_refuses_what_has_no_room_even_without_the_guard(node):
    writer = ready_writer(node, "many appends")
    eventually(lambda: int(writer.box.sh("df -m --output=avail . | tail -1")) < 512)
    node.kill()
    os.kill(*host.disk_guards(node), signal.SIGKILL)
    (writer.shm / "go").touch()
    eventually((writer.shm / "ended").exists)
    assert 100 * MIB < int(writer.acked()[-1]) < 512 * MIB
    node.start()
    assert_has_what_it_was_told(writer)


def test_a_write_that_the_store_has_no_room_for_names_the_store(node):
    box = node.sandbox("--disk", "1G")
    eventually(lambda: int(box.sh("df -m --output=avail . | tail -1")) < 512)
    result = box.ok("compute_exec", command="fallocate -l 900M f || { rm f; false; }")
    assert "The node's store has less room" in result["message"]


def test_another_program_that_takes_the_last_byte_costs_no_write(node):
    box = node.sandbox("--disk", "1G")
    box.sh("yes | head -c 10M > f")
    eventually(lambda: int(box.sh("df -m --output=avail . | tail -1")) < 512)

    def take_all():
        """It fails if a flush takes some of the space meanwhile."""
        with contextlib.suppress(OSError):
            return node.leave(0)

    eventually(take_all)
    eventually(lambda: node.free() > 2 * MIB)
    node.cli("sandbox", "stop", box.name)
    assert not box.info()["disk_errors"]
    node.cli("cp", f"{box.name}:f", node.dir / "f")
    assert (node.dir / "f").read_bytes() == b"y\n" * (5 * MIB)


def test_a_writer_goes_on_by_itself_when_room_returns_with_no_supervisor(node):
    writer = ready_writer(node, "many appends")
    other = node.leave(130)
    node.kill()
    (writer.shm / "go").touch()
    eventually(writer.is_frozen)
    other.unlink()
    eventually(lambda: int(writer.acked()[-1]) > 200 * MIB)
    node.start()
    assert_has_what_it_was_told(writer)


def test_one_guard_lives_for_as_long_as_a_disk_is_mounted(node):
    def is_replaced(old):
        return eventually(lambda: len(now := host.disk_guards(node)) == 1 and now != old and now)

    box = node.sandbox()
    first = is_replaced([])
    os.kill(*first, signal.SIGKILL)
    second = is_replaced(first)
    node.cli("shutdown")
    node.process.wait()
    assert host.disk_guards(node) == second
    node.start()
    is_replaced(second)
    init = box.info()["pid"]
    node.kill()
    os.kill(init, signal.SIGKILL)
    eventually(lambda: not host.disk_guards(node))


def test_a_limit_that_an_earlier_guard_set_in_its_last_moment_is_lifted(node):
    box = node.sandbox("--disk", "16M")
    limit = Path("/sys/fs/ext4", host.disk_device(box).name, "reserved_clusters")
    for _ in "before the guard's first look", "and after it":
        limit.write_text("4000")
        eventually(lambda: int(limit.read_text()) < 100)
    box.sh("head -c 4M /dev/zero > f")
