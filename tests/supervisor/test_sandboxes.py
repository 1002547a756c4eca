"""The lifetimes of sandboxes under one supervisor."""

import json
import os
import random
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import host
import pytest
from node import Node, eventually


@pytest.fixture(scope="module")
def node():
    with Node("[node]\npool = 0") as running:
        yield running


def states(node):
    return {each["name"]: each["state"] for each in node.json("sandbox", "list")}


def assert_nothing_is_left(node):
    eventually(lambda: not states(node) and not host.processes(node) and not host.cgroups(node))
    eventually(lambda: host.query(node, "SELECT * FROM sandboxes") == [])


def at_once(node, commands):
    with ThreadPoolExecutor(8) as threads:
        return list(threads.map(lambda words: node.cli(*words, check=False), commands))


def test_files_survive_a_stop_and_processes_get_sigterm(node, sandbox):
    box = sandbox()
    box.sh("echo kept | tee /etc/f /usr/f /tmp/f; chown 777 /etc/f", user="root")
    box.sh("(trap 'echo term > f; exit' TERM; sleep 960 & wait) & (trap '' TERM; sleep 961) &")
    eventually(lambda: host.running(node, "sleep 960") and host.running(node, "sleep 961"))
    node.cli("sandbox", "stop", box.name)
    assert (states(node)[box.name], host.processes(node)) == ("stopped", {})
    assert f"sandbox start {box.name}".encode() in box.exec("true", check=False).stderr
    node.cli("sandbox", "start", box.name)
    assert box.sh("cat /etc/f /usr/f /tmp/f f; stat -c %u /etc/f").split() == [
        *["kept"] * 3,
        "term",
        "777",
    ]


def test_of_concurrent_creates_one_wins_and_a_reused_name_starts_empty(node):
    for _ in range(2):
        done = at_once(node, [("sandbox", "create", "twin")] * 8)
        assert sorted(each.returncode for each in done) == [0] + [1] * 7
        assert sum(b"exists already" in each.stderr for each in done) == 7
        node.cli("exec", "-s", "twin", "--", "mkdir", "once")
        node.cli("sandbox", "rm", "twin")
    assert_nothing_is_left(node)


def test_any_mix_of_concurrent_operations_leaves_consistent_sandboxes(node, tmp_path):
    choose = random.Random(3).choice
    commands = []
    for _ in range(240):
        name = choose("ab")
        commands.append(
            choose(
                [
                    ("sandbox", "create", name, "--harness", tmp_path),
                    *[
                        ("sandbox", verb, name)
                        for verb in ("create", "stop", "start", "rm", "inspect")
                    ],
                    ("exec", "-s", name, "--", "sleep", "0.02"),
                    ("call", "-s", name, "compute_exec", '{"command": "sleep 0.02"}'),
                ]
            )
        )
    expected = (b"exists already", b"no sandbox", b"not running", b"removed", b"sandbox stopped")
    for done in at_once(node, commands):
        assert not done.stderr or any(said in done.stderr for said in expected), done
    for name in states(node):
        node.cli("sandbox", "start", name)
        node.cli("exec", "-s", name, "--", "true")
        node.cli("sandbox", "rm", name)
    assert_nothing_is_left(node)


@pytest.mark.parametrize(
    "spec, said",
    [
        (("--mount", "/usr/share:/etc/passwd/below"), "/etc/passwd/below: Not a directory"),
        (("--mount", "/usr/share:/proc/x"), "the node needs /proc"),
        (("--image", "absent"), 'no image "absent"'),
        (("--memory", "1M"), "between 16 MiB and 4 TiB"),
        (("--pids", "2"), "between 8 and"),
    ],
)
def test_a_failed_create_says_why_and_leaves_nothing(node, spec, said):
    for words in (("sandbox", "create", "doomed", *spec), ("exec", *spec, "--", "true")):
        done = node.cli(*words, check=False)
        assert done.returncode in (1, 125)
        assert said in done.stderr.decode()
    assert_nothing_is_left(node)


@pytest.mark.parametrize("name", ["../up", "a b", "año", "_x", "x" * 64])
def test_a_bad_name_is_refused(node, name):
    assert b"cannot name a sandbox" in node.cli("sandbox", "create", name, check=False).stderr


def test_a_start_that_fails_loses_nothing(node, sandbox, tmp_path):
    source = tmp_path / "source"
    source.mkdir()
    box = sandbox("--mount", f"{source}:/mnt/source")
    box.sh("echo kept > f")
    node.cli("sandbox", "stop", box.name)
    source.rmdir()
    assert str(source).encode() in node.cli("sandbox", "start", box.name, check=False).stderr
    assert states(node)[box.name] == "stopped"
    source.mkdir()
    node.cli("sandbox", "start", box.name)
    assert box.sh("cat f") == "kept\n"


@pytest.mark.parametrize("verb", ["stop", "rm"])
def test_calls_in_progress_end_with_their_sandbox(node, sandbox, verb):
    box = sandbox(harness={"tools/t.py": "import os\ndef hang(): os.system('sleep 972')"})
    options = {"stderr": subprocess.STDOUT}
    callers = [
        node.spawn("exec", "-s", box.name, "--", "sleep", "970", **options),
        node.spawn(
            "call", "-s", box.name, "compute_exec", json.dumps({"command": "sleep 971"}), **options
        ),
        node.spawn("call", "-s", box.name, "t__hang", **options),
    ]
    eventually(lambda: all(host.running(node, f"sleep {n}") for n in (970, 971, 972)))
    node.cli("sandbox", verb, box.name)
    said = [caller.communicate(timeout=20)[0] for caller in callers]
    assert all(caller.returncode > 0 for caller in callers)
    assert all(b"the sandbox stopped" in each for each in said[1:])
    assert host.processes(node) == {}


def test_a_sandbox_whose_pid_1_is_killed_is_stopped_and_starts_again(node, sandbox):
    box = sandbox(harness={})
    box.sh("echo kept > f")
    os.kill(node.json("sandbox", "inspect", box.name)["pid"], signal.SIGKILL)
    eventually(lambda: states(node)[box.name] == "stopped")
    node.cli("sandbox", "start", box.name)
    assert box.sh("cat f") == "kept\n"


def test_killing_the_worker_costs_one_call(sandbox):
    box = sandbox()
    assert box.error("compute_exec", command="kill -9 $PPID", user="root")["kind"] == "crashed"
    assert box.sh("echo next") == "next\n"


def test_an_ephemeral_sandbox_ends_with_its_client(node):
    node.cli("exec", "--", "sh", "-c", "setsid sleep 980 &")
    assert_nothing_is_left(node)
    with node.spawn("exec", "--", "sleep", "981") as client:
        eventually(lambda: host.running(node, "sleep 981"))
        client.kill()
    assert_nothing_is_left(node)


def test_the_pool_refills_and_never_hands_a_sandbox_out_twice():
    script = "mkdir ~/mark /tmp/mark /dev/shm/mark && echo $V $(cat /proc/self/uid_map)"
    with Node("[node]\npool = 2") as node:
        eventually(lambda: node.json("status")["pooled"] == 2)
        waiting = host.cgroups(node)
        done = at_once(
            node, [("exec", "--env", f"V={n}", "--", "sh", "-c", script) for n in range(24)]
        )
        assert [int(each.stdout.split()[0]) for each in done] == list(range(24))
        assert len({each.stdout.split()[2] for each in done}) == 24
        eventually(lambda: len(host.cgroups(node)) == 2 and not host.cgroups(node) & waiting)
