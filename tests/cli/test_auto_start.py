"""A command starts the node that it needs."""

import os
import subprocess
from pathlib import Path

import pytest
from node import Node

STARTED = b"started a node"


@pytest.fixture
def node():
    with Node(serve=False) as unstarted:
        yield unstarted


def is_alive(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


def test_the_first_command_starts_a_detached_node_and_says_so(node):
    reader, writer = os.pipe()
    first = node.spawn("exec", "--", "echo", "hi", stderr=subprocess.PIPE, pass_fds=[writer])
    os.close(writer)
    out, err = first.communicate(timeout=60)
    assert (first.returncode, out) == (0, b"hi\n") and STARTED in err
    with open(reader, "rb") as inherited:
        assert inherited.read() == b""

    pid = node.json("status")["pid"]
    assert (os.getsid(pid), os.readlink(f"/proc/{pid}/cwd")) == (pid, "/")
    assert node.cli("exec", "--", "true").stderr == b""


def test_racing_commands_share_one_node(node):
    racers = [node.spawn("exec", "--", "echo", "hi", stderr=subprocess.PIPE) for _ in range(5)]
    results = [racer.communicate(timeout=60) for racer in racers]
    assert [out for out, _ in results] == [b"hi\n"] * 5
    assert sum(STARTED in err for _, err in results) == 1


def test_shutdown_returns_when_the_node_is_gone(node):
    node.cli("sandbox", "list")
    pid = node.json("status")["pid"]
    assert node.json("shutdown") == {"was_running": True}
    assert not is_alive(pid)
    assert STARTED in node.cli("sandbox", "list").stderr


def test_why_a_node_cannot_start_reaches_the_user(node):
    node.config.write_text("no_such_key = 1\n")
    done = node.cli("exec", "--", "true", check=False)
    assert done.returncode == 125 and b"no_such_key" in done.stderr
    assert node.cli("sandbox", "list", check=False).returncode == 1


def test_a_config_that_the_running_node_does_not_use_is_pointed_out(node):
    node.cli("sandbox", "list")
    other, alias = node.dir / "other.toml", node.dir / "alias.toml"
    other.touch()
    alias.symlink_to(node.config)
    assert str(node.config) in node.cli("exec", "--config", other, "--", "true").stderr.decode()
    assert node.cli("exec", "--config", alias, "--", "true").stderr == b""
