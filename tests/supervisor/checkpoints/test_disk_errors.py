"""A damaged disk is reported and repaired, and its files can be reached meanwhile."""

import json
import subprocess
from pathlib import Path

import host
import pytest
from node import Sandbox, eventually


@pytest.fixture
def box(sandbox):
    made = sandbox("--disk", "64M")
    made.sh("echo mine > work; sync")
    return made


def disk_events(box):
    events = box.node.lines("events", "-s", box.name)
    return [event["type"] for event in events if event["type"].startswith("sandbox.disk")]


def damage(box, *requests):
    """While it is stopped."""
    box.node.cli("sandbox", "stop", box.name)
    image = host.disk_images(box.node)[box.info()["id"]]
    script = "\n".join(requests).encode()
    subprocess.run(["debugfs", "-w", "-f", "-", image], input=script, check=True)


def test_errors_are_reported_and_the_next_start_repairs_them(node, box, tmp_path):
    assert not box.info()["disk_errors"]
    Path("/sys/fs/ext4", host.disk_device(box).name, "trigger_fs_error").write_text("a test")
    eventually(lambda: disk_events(box) == ["sandbox.disk_errors"])
    assert box.info()["disk_errors"]
    checks = json.loads(node.cli("doctor", "--json", check=False).stdout)["checks"]
    [disks] = [check for check in checks if check["check"] == "disks"]
    assert disks["status"] == "problem" and box.name in disks["detail"]

    node.cli("sandbox", "export", box.name, tmp_path / "archive")
    node.cli("sandbox", "import", "rescued", tmp_path / "archive")
    assert Sandbox(node, "rescued").sh("cat work") == "mine\n"

    node.cli("sandbox", "stop", box.name)
    node.kill()
    node.start()
    assert box.info()["disk_errors"]
    node.cli("sandbox", "start", box.name)
    assert box.sh("echo more >> work; sync; cat work") == "mine\nmore\n"
    assert not box.info()["disk_errors"]
    assert disk_events(box) == ["sandbox.disk_errors", "sandbox.disk_repaired"]


def test_a_disk_that_does_not_mount_is_repaired(node, box):
    damage(box, "set_bg 0 checksum 1")
    node.cli("sandbox", "start", box.name)
    assert box.sh("cat work") == "mine\n"
    assert disk_events(box)[-1] == "sandbox.disk_repaired"


def test_a_file_that_lost_its_name_is_shown_after_the_repair(node, box):
    damage(box, "unlink /home/work", "set_super_value state 2")
    node.cli("sandbox", "start", box.name)
    assert box.sh("cat /tmp/lost+found/*") == "mine\n"


def test_the_files_of_a_sandbox_that_cannot_start_can_be_copied_and_exported(
    node, sandbox, tmp_path
):
    (tmp_path / "shown").mkdir()
    box = sandbox("--mount", f"{tmp_path / 'shown'}:/mnt/shown")
    box.sh("echo mine > work")
    node.cli("sandbox", "pause", box.name)
    node.cli("cp", f"{box.name}:work", tmp_path / "paused")
    node.cli("sandbox", "stop", box.name)
    (tmp_path / "shown").rmdir()
    assert "shown" in node.refusal("sandbox", "start", box.name)
    node.cli("cp", f"{box.name}:work", tmp_path / "stopped")
    assert (tmp_path / "paused").read_text() == (tmp_path / "stopped").read_text() == "mine\n"
    assert "absent" in node.refusal("cp", f"{box.name}:absent", tmp_path / "absent")
    node.cli("sandbox", "export", box.name, tmp_path / "archive")
    node.cli("sandbox", "import", "elsewhere", tmp_path / "archive")
    assert Sandbox(node, "elsewhere").sh("cat work") == "mine\n"
