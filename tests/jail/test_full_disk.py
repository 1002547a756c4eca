"""A sandbox that has filled its disk can still be started, copied and tidied."""

import subprocess

import host
import pytest
from node import Sandbox

# Writes into preallocated room go on when the disk is full, and make ext4 use its last blocks.
SCATTER = """python3 -c 'import os
file = os.open("database", os.O_WRONLY)
for at in range(0, 12 << 20, 8 << 10):
    os.pwrite(file, b"x" * 4096, at)
os.fsync(file)'"""
FILLS = {
    "inode limit of 4096": "seq 5000 | xargs touch",
    "disk limit of 32 MiB. Delete files, or": f"""fallocate -l 12M database
        for size in 1M 64K 4K; do while fallocate -l $size f$((n += 1)); do :; done; done
        {SCATTER}""",
}


@pytest.mark.parametrize("limit", FILLS)
def test_a_full_sandbox_starts_forks_exports_and_can_be_emptied(node, sandbox, limit, tmp_path):
    box = sandbox("--disk", "32M")
    box.sh("echo mine > work; mkdir /var/tmp/many")
    for _ in range(2):  # The second time shows that the first start kept room for another.
        box.ok("compute_exec", command=FILLS[limit], cwd="/var/tmp/many")
        assert limit in box.ok("compute_exec", command="seq 9999 > /tmp/more")["message"]
        assert limit in box.error("compute_write_file", path="new", content="x" * 65536)["message"]
        node.cli("sandbox", "stop", box.name)
        node.cli("sandbox", "start", box.name)
    node.cli("sandbox", "stop", box.name)

    node.cli("sandbox", "export", box.name, tmp_path / "archive")
    node.cli("sandbox", "import", "arrived", tmp_path / "archive", "--disk", "64M")
    node.cli("sandbox", "fork", box.name, "twin")
    node.cli("sandbox", "start", box.name)
    for each in (box, Sandbox(node, "twin"), Sandbox(node, "arrived")):
        tidy = "rm -r /var/tmp/many && seq 9999 > /var/tmp/new && touch /usr/new && cat ~user/work"
        assert each.sh(tidy, user="root") == "mine\n"
        node.cli("sandbox", "rm", each.name)


def drop_reserve(box, tmp_path):
    drop = f"mount -o noatime {host.disk_device(box)} {tmp_path}; rm -r {tmp_path}/reserve"
    subprocess.run(["unshare", "--mount", "sh", "-ec", drop], check=True)


def test_an_archive_may_use_the_room_of_the_reserve(node, sandbox, tmp_path):
    box = sandbox("--disk", "128M")
    drop_reserve(box, tmp_path)
    size = box.sh("yes > big; truncate -s -600K big; stat -c %s big")
    node.cli("sandbox", "export", box.name, tmp_path / "archive")
    node.cli("sandbox", "import", "tight", tmp_path / "archive")
    assert Sandbox(node, "tight").sh("stat -c %s big") == size


def test_a_disk_that_was_filled_before_it_had_a_reserve_starts(node, sandbox, tmp_path):
    box = sandbox("--disk", "32M")
    drop_reserve(box, tmp_path)
    box.sh("echo mine > work; mkdir many; cd many; ! seq 5000 | xargs touch")
    for _ in range(2):
        node.cli("sandbox", "stop", box.name)
        node.cli("sandbox", "start", box.name)
    assert box.sh("rm -r many && touch /var/tmp/new && cat work") == "mine\n"
