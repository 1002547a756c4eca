import time

import host
from node import eventually


def stops(node, box):
    events = node.lines("events", "-s", box.name)
    return [event["reason"] for event in events if event["type"] == "sandbox.stopped"]


def test_an_idle_sandbox_without_processes_stops_and_its_next_call_wakes_it(
    node, sandbox, tmp_path
):
    box = sandbox("--idle", "300ms")
    box.sh("echo kept > file")
    for wake in (
        lambda: box.exec("cat", "file"),
        lambda: box.sh("cat file"),
        lambda: node.cli("cp", f"{box.name}:file", tmp_path),
    ):
        eventually(lambda: (info := box.info())["asleep"] and info["state"] == "stopped")
        wake()
    assert (tmp_path / "file").read_text() == "kept\n" and set(stops(node, box)) == {"idle"}


def test_a_call_in_progress_a_busy_process_or_a_pause_keeps_it_awake(node, sandbox):
    called, busy, paused = (sandbox("--idle", "1s") for _ in range(3))
    while node.cli("sandbox", "pause", paused.name, check=False).returncode != 0:
        eventually(lambda: paused.info()["asleep"])
        assert len(stops(node, paused)) < 20
        paused.sh("true")
    with node.spawn("exec", "-s", called.name, "--", "sleep", "999") as call:
        busy.sh("while :; do :; done >/dev/null 2>&1 &")
        eventually(lambda: host.running(node, "sleep 999"))
        before = [stops(node, box) for box in (called, busy, paused)]
        later = sandbox("--idle", "2s")
        eventually(lambda: later.info()["asleep"])
        assert [stops(node, box) for box in (called, busy, paused)] == before
        assert call.poll() is None
        call.kill()


def test_no_call_is_lost_as_it_falls_asleep(sandbox):
    box = sandbox("--idle", "100ms")
    for number in range(15):
        time.sleep(0.09 + number * 0.005)  # It aims the call. Any moment must work.
        box.sh(f"echo {number} >> file")
    assert box.sh("cat file").split() == [str(number) for number in range(15)]


def test_a_sandbox_that_was_told_to_stop_does_not_wake(node, sandbox):
    box = sandbox("--idle", "100ms")
    eventually(lambda: box.info()["asleep"])
    node.cli("sandbox", "stop", box.name)
    assert "is not running" in node.refusal("exec", "-s", box.name, "--", "true")
