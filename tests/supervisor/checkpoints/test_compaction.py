"""Random writes do not leave a disk in many extents, each of which a checkpoint pays for."""

import subprocess

import host
import pytest
from node import Sandbox, eventually
from supervisor.checkpoints.small_node import SmallNode

# Writes blocks at random, straight to the disk, and keeps what the file should hold in /dev/shm.
SCATTER = """
import mmap, os, random, sys
random.seed(sys.argv[1])
file, model = os.open("f", os.O_WRONLY | os.O_DIRECT), os.open("/dev/shm/f", os.O_WRONLY)
block = mmap.mmap(-1, 4096)
for _ in range(int(sys.argv[2])):
    block[:], at = random.randbytes(4096), random.randrange(4096) * 4096
    os.pwrite(file, block, at), os.pwrite(model, block, at)
    if os.path.exists("/dev/shm/enough"):
        break
open("/dev/shm/ended", "w")
"""


@pytest.fixture(scope="module")
def node():
    with SmallNode('[node]\npool = 0\n[capacity]\nreserve = "64M"\n') as small:
        yield small


def database(sandbox, make="head -c 16M /dev/urandom > f"):
    box = sandbox("--disk", "256M")
    box.ok("compute_write_file", path="scatter.py", content=SCATTER)
    box.sh(f"{make}; cp f /dev/shm/f")
    box.node.cli("checkpoint", "create", box.name, "first")
    return box


def extents(box):
    image = host.disk_images(box.node)[box.info()["id"]]
    return subprocess.check_output(["filefrag", "-v", image]).count(b"..") // 2


@pytest.mark.parametrize("make", ["head -c 16M /dev/urandom > f", "fallocate -l 16M f"])
def test_a_checkpoint_mends_the_fragments_and_changes_no_byte(node, sandbox, make):
    box = database(sandbox, make)
    first = box.sh("cksum < f")
    box.sh("python3 scatter.py 1 1000")
    assert extents(box) > 600
    node.cli("checkpoint", "create", box.name, "second")
    assert extents(box) < 100
    second = box.sh("cksum < /dev/shm/f")
    for label, wanted in (("first", first), ("second", second)):
        node.cli("sandbox", "fork", box.name, "twin", "--at", label)
        assert Sandbox(node, "twin").sh("cksum < f") == wanted
        node.cli("sandbox", "rm", "twin")


def test_a_database_that_goes_on_writing_is_not_rewritten_at_every_checkpoint(node, sandbox):
    box = database(sandbox)
    for seed in (1, 2):
        box.sh(f"python3 scatter.py {seed} 1000")
        node.cli("checkpoint", "create", box.name, f"busy{seed}")
    assert extents(box) > 600
    node.cli("checkpoint", "create", box.name, "calm")
    assert extents(box) < 100


def test_no_write_is_lost_that_comes_while_the_disk_is_compacted(node, sandbox):
    box = database(sandbox)
    box.sh("python3 scatter.py 1 1000; rm /dev/shm/ended; python3 scatter.py 2 999999999 &")
    node.cli("checkpoint", "create", box.name, "second")
    box.sh("touch /dev/shm/enough")
    eventually(lambda: "ended" in box.sh("ls /dev/shm"))
    assert box.sh("dd if=f iflag=direct bs=1M status=none | cmp - /dev/shm/f") == ""
