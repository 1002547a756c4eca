"""On a small store."""

import shutil
import subprocess

import host
import pytest
from loop.chat_server import answer, shell
from node import Sandbox, eventually
from supervisor.checkpoints.agents import create, provider, work
from supervisor.checkpoints.small_node import MIB, SMALL, SmallNode


@pytest.fixture
def node(server):
    with SmallNode(SMALL + provider(server)) as small:
        yield small


def test_copies_share_their_space_and_the_last_one_frees_it(node):
    box = node.sandbox("--disk", "1G")
    box.sh("head -c 64M /dev/urandom > f; sync")
    full = node.free()
    node.cli("checkpoint", "create", box.name, "one")
    for number in range(10):
        node.cli("sandbox", "fork", box.name, f"fork{number}")
    assert full - node.free() < 16 * MIB
    assert node.json("checkpoint", "list", box.name)[0]["bytes"] < MIB
    for number in range(10):
        node.cli("sandbox", "rm", f"fork{number}")
    box.sh("rm f; sync")
    eventually(lambda: node.json("checkpoint", "list", box.name)[0]["bytes"] >= 64 * MIB)
    assert node.free() < full + 16 * MIB
    node.cli("checkpoint", "rm", box.name, "one")
    eventually(lambda: node.free() > full + 48 * MIB)


def test_the_scattered_blocks_of_a_removed_checkpoint_go_back_to_the_host(node):
    box = node.sandbox("--disk", "1G")
    box.sh("yes | head -c 16M > f; sync")
    node.cli("checkpoint", "create", box.name, "one")
    scatter = "import os\nfor at in range(0, 16 << 20, 8192): os.pwrite(1, b'x', at)\nos.fsync(1)"
    box.sh(f'python3 -c "{scatter}" 1<> f')
    image = host.disk_images(node)[box.info()["id"]]
    on_host, in_pool = node.free(), shutil.disk_usage(image).free
    node.cli("checkpoint", "rm", box.name, "one")
    freed = shutil.disk_usage(image).free - in_pool
    assert freed > 2 * MIB
    eventually(lambda: node.free() > on_host + freed - MIB)


def test_automatic_checkpoints_are_removed_oldest_first_and_no_work_is_refused(node, server):
    box = create(node, "dev", "--disk", "1G")
    box.sh("echo mine > kept")
    node.cli("checkpoint", "create", "dev", "mine")
    steps = [f"yes {step} | head -c 40M > built; sync" for step in range(1, 10)]
    end = work(server, box, *steps)
    assert not [e for e in node.lines("runs", "show", end["run"]) if "checkpoint.failed" in str(e)]
    reasons = [each["reason"] for each in node.json("checkpoint", "list", "dev")]
    kept = [int(reason.split()[-1]) for reason in reasons[2:]]
    assert reasons[:2] == [None, f"before {end['run']}"]
    assert kept[0] > 1 and kept == list(range(kept[0], 10))
    work(server, box, "true")
    assert box.sh("yes 9 | head -c 40M | cmp - built") == ""


def test_checkpoints_that_hold_nothing_stay_on_a_low_store(node, server):
    box = create(node, "dev", "--disk", "1G")
    work(server, box, "touch a", "touch b", "touch c")
    node.leave(150)
    assert "nearly full" in node.refusal("checkpoint", "create", "dev", "more")
    assert len(node.json("checkpoint", "list", "dev")) == 4


def test_checkpoints_are_removed_only_after_the_backup_that_holds_them(node, server):
    def count():
        return len(node.json("checkpoint", "list", "dev"))

    box = create(node, "dev", "--disk", "1G")
    work(server, box, *["head -c 10M /dev/urandom > built; sync"] * 4)
    with node.spawn("backup", "-") as client:
        client.stdout.read(1)
        before = count()
        node.leave(150)
        assert "nearly full" in node.refusal("checkpoint", "create", "dev", "more")
        assert count() == before
        client.stdout.read()
    assert client.returncode == 0
    eventually(lambda: count() < before)


def test_a_low_store_refuses_checkpoints_and_a_run_goes_on_without(node, server):
    box = create(node, "dev", "--disk", "1G")
    node.cli("checkpoint", "create", "dev", "one")
    server.expect(shell("touch f", before=[lambda _: node.leave(150)]), answer("done"))
    events = box.run("go")
    failed = [event for event in events if event["type"] == "checkpoint.failed"]
    assert events[-1]["status"] == "completed" and "nearly full" in failed[-1]["reason"]
    for command in (
        ("checkpoint", "create", "dev", "two"),
        ("sandbox", "fork", "dev", "twin"),
    ):
        assert "store is nearly full" in node.refusal(*command)
    assert "/home/user/f" in str(node.json("checkpoint", "diff", "dev", "one"))
    undo = node.json("checkpoint", "restore", "dev", "one")["undo"]
    node.cli("checkpoint", "rm", "dev", undo)
    assert box.sh("ls") == "harness\nskills\ntools\n"


@pytest.mark.parametrize("overwrites", [False, True])
def test_a_writer_is_paused_before_a_write_is_lost_and_goes_on_with_room(node, overwrites):
    writer, bystander = node.sandbox("--disk", "1G"), node.sandbox("--disk", "1G")
    if overwrites:  # Blocks that a checkpoint shares are written anew.
        writer.sh("yes old | head -c 100M > f; sync")
        node.cli("checkpoint", "create", writer.name, "one")
    other = node.leave(130)
    size = "200M" if overwrites else "300M"
    writer.sh(f"(yes new | head -c {size} | dd of=f bs=1M conv=notrunc; touch written) &")
    eventually(lambda: writer.info()["waits_for_space"])
    assert "until the node's store has room" in node.refusal("exec", "-s", writer.name, "true")
    assert "nearly full" in node.refusal("sandbox", "resume", writer.name)
    assert bystander.sh("echo fine > f; sync; cat f") == "fine\n"
    paused = [e for e in node.lines("events", "-s", writer.name) if e["type"] == "sandbox.paused"]
    assert [event["reason"] for event in paused] == ["store"]

    other.unlink()
    eventually(lambda: writer.info()["state"] == "running")
    eventually(lambda: writer.exec("ls", "written", check=False).returncode == 0)
    node.cli("sandbox", "stop", writer.name)
    node.cli("sandbox", "start", writer.name)
    assert Sandbox(node, writer.name).sh(f"yes new | head -c {size} | cmp - f") == ""


def test_exec_says_why_it_waits_and_ends_at_one_signal(node):
    box = node.sandbox("--disk", "1G")
    with node.spawn("exec", "-s", box.name, "sh", "-c", "yes > f", stderr=subprocess.PIPE) as cli:
        assert b"paused until the node's store has room" in cli.stderr.readline()
        cli.terminate()
        assert cli.wait(60) == 143


def test_a_sandbox_that_filled_the_store_can_be_restarted_to_empty_it(node):
    box = node.sandbox("--disk", "1G")
    box.sh("(trap '' TERM; yes > f) &")
    eventually(lambda: box.info()["waits_for_space"])
    node.kill()
    node.start()
    eventually(lambda: box.info()["waits_for_space"])
    node.cli("sandbox", "stop", box.name)
    assert node.free() > 0
    node.cli("sandbox", "start", box.name)
    assert box.sh("tr -d 'y\\n' < f | wc -c; rm f; sync") == "0\n"
    eventually(lambda: node.free() > 256 * MIB)


def test_scattered_writes_take_no_more_than_their_size(node):
    box = node.sandbox("--disk", "3G")
    before = node.free()
    scatter = "import os\nfor at in range(256): os.pwrite(1, b'x', at << 20)\nos.fsync(1)"
    box.sh(f'fallocate -l 256M f; python3 -c "{scatter}" 1<> f')
    assert before - node.free() < 4 * MIB


def test_an_import_ends_when_something_else_takes_its_room(node):
    box = node.sandbox("--disk", "1G")
    box.sh("head -c 8M /dev/urandom > f")
    archive = node.cli("sandbox", "export", box.name, "-").stdout
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with node.spawn("sandbox", "import", "new", "-", **pipes) as client:
        client.stdin.write(archive[: 4 * MIB])
        eventually(lambda: len(node.json("sandbox", "list")) == 2)
        node.leave(150)
        assert client.wait(20) == 1 and b"reserve" in client.stderr.read()
