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


def await_ticks(ticks):
    goal = ticks() + 20
    eventually(lambda: ticks() >= goal)


def stands_still(ticks, make, directory):
    """While the same job in another sandbox goes on."""
    before = ticks()
    (directory / "other").mkdir()
    _, other_ticks = ticker(make, directory / "other")
    await_ticks(other_ticks)
    return ticks() == before


def test_a_paused_sandbox_stands_still_and_goes_on_where_it_was(node, sandbox, tmp_path):
    box, ticks = ticker(sandbox, tmp_path)
    for _ in range(2):
        node.cli("sandbox", "pause", box.name)
    assert stands_still(ticks, sandbox, tmp_path) and box.info()["state"] == "paused"
    assert f"sandbox resume {box.name}" in node.refusal("exec", "-s", box.name, "--", "true")
    assert "is paused" in node.refusal(
        "call", "-s", box.name, "compute_exec", '{"command": "true"}'
    )
    assert node.json("sandbox", "start", box.name)["state"] == "paused"
    node.cli("sandbox", "resume", box.name)
    await_ticks(ticks)


def test_the_time_spent_paused_does_not_count_against_a_call(node, sandbox):
    box = sandbox()
    arguments = json.dumps({"command": "sleep 778", "timeout": 2})
    began = time.monotonic()
    with node.spawn("call", "-s", box.name, "compute_exec", arguments) as call:
        eventually(lambda: host.running(node, "sleep 778") or call.poll() is not None)
        node.cli("sandbox", "pause", box.name)
        time.sleep(2)
        node.cli("sandbox", "resume", box.name)
        assert json.load(call.stdout)["result"]["status"] == "timeout"
    assert time.monotonic() - began > 3.5  # The limit and the pause. A slow machine only adds.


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
        assert box.info()["state"] == "paused" and stands_still(ticks, node.sandbox, tmp_path)
        node.cli("sandbox", "resume", box.name)
        await_ticks(ticks)
