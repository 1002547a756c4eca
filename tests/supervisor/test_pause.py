"""pause and resume."""

import json
import time

import host
import pytest
from node import Node, eventually

TICKING = "while :; do echo >> /mnt/out/ticks; sleep 0.01; done"


def ticker(make, directory):
    """A sandbox with a job whose progress the host can read, and a way to read it."""
    box = make("--mount", f"{directory}:/mnt/out:rw")
    box.sh(f"({TICKING}) >/dev/null 2>&1 &")
    eventually((directory / "ticks").exists)
    return box, lambda: (directory / "ticks").stat().st_size


def stands_still(count):
    before = count()
    time.sleep(0.3)
    return count() == before


def test_a_paused_sandbox_stands_still_and_goes_on_where_it_was(node, sandbox, tmp_path):
    box, ticks = ticker(sandbox, tmp_path)
    for _ in range(2):
        node.cli("sandbox", "pause", box.name)
    assert stands_still(ticks) and box.info()["state"] == "paused"
    assert f"sandbox resume {box.name}" in node.refusal("exec", "-s", box.name, "--", "true")
    assert "is paused" in node.refusal(
        "call", "-s", box.name, "compute_exec", '{"command": "true"}'
    )
    assert node.json("sandbox", "start", box.name)["state"] == "paused"
    node.cli("sandbox", "resume", box.name)
    eventually(lambda: not stands_still(ticks))


def test_the_time_spent_paused_does_not_count_against_a_call(node, sandbox):
    box = sandbox()
    arguments = json.dumps({"command": "sleep 2.5; echo done", "timeout": 2})
    with node.spawn("call", "-s", box.name, "compute_exec", arguments) as call:
        eventually(lambda: host.running(node, "sleep 2.5"))
        node.cli("sandbox", "pause", box.name)
        time.sleep(2.5)
        node.cli("sandbox", "resume", box.name)
        assert json.load(call.stdout)["result"]["stdout"] == "done\n"


@pytest.mark.parametrize("verb", ["stop", "rm"])
def test_a_paused_sandbox_can_be_ended(node, sandbox, verb):
    box = sandbox()
    box.sh("sleep 777 >/dev/null 2>&1 &")
    node.cli("sandbox", "pause", box.name)
    node.cli("sandbox", verb, box.name)
    assert not host.running(node, "sleep 777")
    node.refusal("sandbox", "resume", box.name)


def test_a_pause_outlasts_the_supervisor(tmp_path):
    with Node() as node:
        box, ticks = ticker(node.sandbox, tmp_path)
        node.cli("sandbox", "pause", box.name)
        node.kill()
        node.start()
        assert box.info()["state"] == "paused" and stands_still(ticks)
        node.cli("sandbox", "resume", box.name)
        eventually(lambda: not stands_still(ticks))
