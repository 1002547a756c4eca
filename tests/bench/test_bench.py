"""The benchmark's shape and its cleaning up. No time is judged here."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from node import Node, eventually


@pytest.fixture
def node():
    with Node(serve=False) as unstarted:
        scratch = unstarted.dir / "scratch"
        scratch.mkdir()
        unstarted.env["TMPDIR"] = str(scratch)
        yield unstarted
        assert not list(scratch.iterdir()) and not processes_naming(scratch)
        assert not unstarted.state.exists()


def processes_naming(path):
    found = []
    for cmdline in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            found += [cmdline] if bytes(path) in cmdline.read_bytes() else []
    return found


def test_every_row_of_ours_is_measured_and_compared(node):
    only = (
        "pooled,spare,cold,image-small,compute-exec,read-file,tool,cli,loop-round,round,floor,"
        "memory-tool-host"
    )
    report = node.json("bench", "--rounds", "2", "--sandboxes", "2", "--only", only)
    rows = {row["id"]: row for row in report["times"]}
    assert {"spawn", "bubblewrap", "runc-exec", "tool-hooked", "round-hooked"} <= rows.keys()
    for row in rows.values():
        assert row["error"] is None
        assert row["after_quiet"]["samples"] == 2 <= row["back_to_back"]["samples"]
        for pace in ("back_to_back", "after_quiet"):
            assert 0 < row[pace]["p50_ms"] <= row[pace]["p99_ms"]
    pooled, peer = rows["pooled"]["after_quiet"], rows["bubblewrap"]["after_quiet"]
    assert pooled["ratio"] == pytest.approx(pooled["p50_ms"] / peer["p50_ms"])
    assert pooled["met"] == (pooled["ratio"] <= 0.25)
    [memory] = report["memory"]
    assert (type(memory["bytes_each"]), memory["target_bytes"]) == (int, 7 << 20)


def test_a_long_run_is_compared_with_its_growing_request(node):
    [long] = node.json("bench", "--only", "loop-long")["loads"]
    assert long["late_bytes"] - long["early_bytes"] > 900 * len('compute_exec{"command":"true"}')
    slower, larger = long["late_ms"] / long["early_ms"], long["late_bytes"] / long["early_bytes"]
    assert long["met"] == (slower <= larger)


def test_200_runs_that_are_all_in_progress_at_once_complete(node):
    [runs] = node.json("bench", "--only", "loop-concurrent")["loads"]
    assert (runs["error"], runs["completed"]) == (None, 200)


def test_exec_among_many_sandboxes_is_compared_with_a_second_node_that_has_one(node):
    [scale] = node.json("bench", "--only", "scale", "--rounds", "2", "--sandboxes", "5")["loads"]
    assert (scale["error"], scale["sandboxes"]) == (None, 5)
    for pace in ("", "quiet_"):
        among, only = scale[f"{pace}among_ms"], scale[f"{pace}only_ms"]
        assert scale[f"{pace}ratio"] == pytest.approx(among / only)
    assert scale["met"] == (max(scale["ratio"], scale["quiet_ratio"]) <= 1.2)


def test_the_tail_is_measured_while_other_sandboxes_come_and_go(node):
    [churn] = node.json("bench", "--only", "churn", "--rounds", "2")["loads"]
    assert (churn["error"], churn["calls"]) == (None, 100) and churn["lives"] >= 2
    assert churn["met"] == (churn["p99_ms"] <= 3 * churn["p50_ms"])


def test_steps_beside_a_database_are_compared_with_those_on_a_clean_disk(node):
    [row] = node.json("bench", "--only", "database", "--rounds", "1", "--stream", "4M")["loads"]
    assert row["error"] is None and row["first_step_ms"] > 0
    is_quick = row["later_step_ms"] <= 3 * row["clean_step_ms"]
    assert row["met"] == (is_quick and 0 < row["longest_neighbour_step_ms"] <= 1000)


def test_the_longest_turn_is_measured_on_a_filled_store(node):
    sizes = "--rounds", "1", "--runs", "600", "--stream", "1M"
    [turns] = node.json("bench", "--only", "turns", *sizes)["loads"]
    assert (turns["error"], turns["runs"], turns["chat_runs"]) == (None, 600, 12)
    assert turns["longest_turn_ms"] > 0 and turns["met"] == (turns["longest_turn_ms"] <= 50)


def test_checkpoints_are_compared_with_a_copy_with_git_and_with_more_files(node):
    only = "checkpoint,large-checkpoint"
    small, large = node.json("bench", "--only", only, "--rounds", "1", "--files", "100")["loads"]
    assert (small["error"], large["error"], large["files"]) == (None, None, 1000)
    ours, copy = small["checkpoint_ms"], small["copy_ms"]
    assert small["met"] == (
        ours <= min(copy / 100, small["git_ms"]) and small["fork_ms"] <= copy / 50
    )
    assert large["met"] == (max(large["checkpoint_ratio"], large["fork_ratio"]) <= 2)


def test_a_failing_peer_is_reported_and_the_rest_goes_on(node):
    broken = node.dir / "bwrap"
    broken.write_text("#!/bin/sh\necho no namespaces here >&2\nexit 1\n")
    broken.chmod(0o755)
    node.env["PATH"] = f"{node.dir}:{node.env['PATH']}"
    done = node.cli("bench", "--rounds", "1", "--only", "cold", "--json")
    cold, peer = json.loads(done.stdout)["times"]
    assert "no namespaces here" in peer["error"]
    assert cold["after_quiet"]["p50_ms"] > 0 and cold["after_quiet"]["met"] is None


def test_an_interrupted_benchmark_leaves_nothing(node):
    process = node.spawn("bench", "--rounds", "9999", "--only", "cli-live", stderr=subprocess.PIPE)
    [state] = eventually(lambda: list(node.dir.glob("scratch/*/runc-exec/state/*/state.json")))
    container = json.loads(state.read_text())
    process.terminate()
    assert (process.communicate(timeout=60)[0], process.returncode) == (b"", 143)
    assert not any(Path(path).exists() for path in container["cgroup_paths"].values())


def test_every_workload_is_timed_inside_and_outside(node):
    node.dir.chmod(0o711)  # The side outside runs as nobody.
    only = "stream,cp,compile,clone,import,proxy"
    rows = node.json("bench", "--rounds", "1", "--stream", "2M", "--only", only)["workloads"]
    assert [row["error"] for row in rows] == [None] * 11
    for row in rows:
        assert row["ratio"] == pytest.approx(row["inside_ms"] / row["outside_ms"])
        assert row["cli_peak_bytes"] > 0 and row["supervisor_peak_bytes"] > 0


def test_http_is_measured_beside_rpc(node):
    report = node.json("bench", "--rounds", "1", "--stream", "8M", "--only", "http")
    command, files = report["loads"]
    assert command["error"] is None and command["http_ms"] > 0 and command["rpc_ms"] > 0
    assert files["error"] is None and files["up_ms"] > 0 and files["down_ms"] > 0
