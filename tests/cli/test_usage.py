"""What the CLI does without a node."""

import json
import os
import re
import shlex
import subprocess

import pytest
from node import BINARY, Node


@pytest.fixture
def idle():
    with Node(serve=False) as node:
        yield node
        assert not node.state.exists(), "a node was started"


def test_every_command_has_help_with_an_example(idle):
    listing = idle.cli("--help").stdout.decode().split("Commands:\n")[1].split("\n\n")[0]
    names = [re.split(r"  +", line)[1] for line in listing.splitlines()]
    assert {"exec", "run", "sandbox rm", "bench"} <= set(names)
    for name in names:
        text = idle.cli(*name.split(), "--help").stdout.decode()
        assert f"splox-node {name}" in text.split("Example:")[1]
        assert "--json" in text
        assert max(map(len, text.splitlines())) <= 100, name


def test_version(idle):
    assert (
        idle.cli("--version").stdout.decode() == f"splox-node {idle.json('--version')['version']}\n"
    )


@pytest.mark.parametrize(
    "line, named",
    [
        ("", "a command is missing"),
        ("exce", '"exce"'),
        ("sandbox", "a command is missing"),
        ("sandbox create", "NAME is missing"),
        ("sandbox create ''", "NAME is empty"),
        ("sandbox create a --memory lots", '"lots"'),
        ("sandbox rm a b", '"b"'),
        ("exec --", "PROGRAM is missing"),
        ("exec --bogus -- true", "--bogus"),
        ("exec --timeout soon -- true", '"soon"'),
        ("exec -s a --memory 1G -- true", "--memory"),
        ("run -s a --harness . hello", "--harness"),
        ("run fix the bug", "quotes"),
        ("tools", "--sandbox is missing"),
        ("call -s a", "TOOL is missing"),
        ("bench --only nothing", "pooled"),
        ("bench --rounds 0", "--rounds"),
    ],
)
def test_bad_usage_exits_2_and_names_the_fault(idle, line, named):
    done = idle.cli(*shlex.split(line), check=False)
    assert (done.returncode, done.stdout) == (2, b"")
    assert done.stderr.startswith(b"splox-node: ") and named in done.stderr.decode()


def test_status_fails_and_shutdown_succeeds_without_a_node(idle):
    done = idle.cli("status", check=False)
    assert done.returncode == 1 and str(idle.state) in done.stderr.decode()
    assert idle.json("shutdown") == {"was_running": False}


def test_endless_standard_input_is_refused(idle):
    with open("/dev/zero", "rb") as zeros:
        process = idle.spawn("call", "-s", "a", "tool", "-", stdin=zeros, stderr=subprocess.PIPE)
    assert b"32 MiB" in process.communicate()[1] and process.returncode == 1


def test_harness_init_copies_the_starter_and_overwrites_nothing(idle):
    target = idle.dir / "mi año/it's"
    first = idle.json("harness", "init", target)
    main = target / "programs/splox/main.py"
    assert (
        main.read_bytes() == (BINARY.parent / "share/starter/programs/splox/main.py").read_bytes()
    )
    assert str(target) in shlex.split(first["next"])

    main.write_text("mine")
    (target / "hooks/tools.py").unlink()
    (target / "README.md").unlink()
    (target / "README.md").symlink_to(idle.dir / "elsewhere")
    second = idle.json("harness", "init", target)
    assert second["created"] == ["hooks/tools.py"]
    assert main.read_text() == "mine" and not os.path.exists(idle.dir / "elsewhere")


def test_harness_init_on_a_file_says_what_failed(idle):
    done = idle.cli("harness", "init", idle.config, check=False)
    assert done.returncode == 1 and b"Not a directory" in done.stderr


def test_a_refused_run_still_starts_and_finishes_in_json(idle):
    done = idle.cli("run", "--json", "--chat", "c", "-", stdin=b"\xef\xbb\xbf\r\n", check=False)
    first, last = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, first["type"], first["chat"]) == (1, "run.started", "c")
    assert (last["type"], last["status"]) == ("run.finished", "failed")
    assert "empty" in last["error"]["message"]
