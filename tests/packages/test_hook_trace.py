"""harness_hook_trace, and the assertion hook_called, on the events of real hooks."""

import json

import pytest
from loop.chat_server import answer, shell, use
from node import Node
from supervisor.checkpoints.agents import provider

HARNESS = {
    "programs/splox/main.py": "import splox\n"
    "splox.agent('A', model='m', provider='mock', tools=['system:harness', 'system:compute'])",
    "programs/splox/hooks/tools.py": """
        def before(t, call):
            command = call["args"].get("command", "")
            if command.startswith("break"):
                raise ValueError(command)
            if command == "odd":
                return 7
            return t.Deny("no rm") if "rm" in command else t.USE_DEFAULT
    """,
    "programs/splox/hooks/model.py": """
        def choose(t):
            if t.incoming == "stumble":
                raise KeyError("lost")
            return "m"
    """,
}


@pytest.fixture(scope="module")
def node(server):
    with Node(provider(server)) as running:
        yield running


@pytest.fixture(scope="module")
def box(node):
    return node.sandbox(harness=HARNESS)


def points(traced):
    return {point["hook"]: point for point in traced["points"]}


def test_a_run_is_folded_into_a_line_for_each_point(box, server):
    server.expect(shell("rm x", "true", "odd", *(f"break {n}" for n in range(4))), answer("done"))
    events = box.run("go")
    traced = box.ok("harness_hook_trace", limit=2)
    assert traced["run_id"] == events[0]["run"] and len(traced["trace"]) == 2
    assert set(points(traced)) == {"model.choose", "tools.before"}
    before = points(traced)["tools.before"]
    failures = before.pop("failures")
    assert [f"break {n}" in failure for n, failure in enumerate(failures, 1)] == [True] * 3
    took = sorted(e["duration_ms"] for e in events if e.get("hook") == "tools.before")
    assert before == {
        **{"hook": "tools.before", "calls": 7, "default": 6, "answered": 0, "deny": 1},
        **{"use_default": 1, "failed": 4, "malformed": 1, "fallbacks": 0},
        "median_ms": round(took[3], 2),
    }

    server.expect(answer("done"))
    box.run("stumble")
    [choose] = box.ok("harness_hook_trace")["points"]
    assert (choose["failed"], choose["fallbacks"]) == (1, 1) and choose["fallback_age_ms"] >= 0
    earlier = box.ok("harness_hook_trace", run_id=traced["run_id"])
    assert points(earlier)["model.choose"]["answered"] == 2


def test_an_agent_traces_its_own_run_and_tries_a_call(box, server):
    tried = {"tool": "compute_exec", "args": {"command": "touch rm"}}
    server.expect(shell("rm x"), use(("harness_hook_trace", tried)), answer("seen"))
    box.run("go")
    traced = json.loads(server.results()[-1])
    assert points(traced)["tools.before"]["deny"] == 1
    assert (traced["verdict"]["verdict"], traced["verdict"]["reason"]) == ("deny", "no rm")
    assert "rm" not in box.sh("ls")
    own = box.sh("python3 -c 'import splox.node as n; print(n.call(\"store.id\"))'").strip()
    assert box.ok("harness_hook_trace", harness_id=own)["run_id"] == traced["run_id"]


def test_a_case_asserts_a_decision_and_only_its_sandbox_traces_its_run(box, server, sandbox):
    expect = [{"hook_called": {"name": "tools.before", "decision": "deny"}}]
    server.expect(shell("rm x"), answer("refused"), shell("true"), answer("done"))
    draft = [{"id": "guards", "user": "go", "trials": 2, "expect": expect}]
    [line] = box.ok("harness_eval", scenarios=draft)["cases"]
    assert line["verdict"] == "flaky" and "its decisions were use_default" in line["message"]
    [run] = line["failed_runs"]
    assert points(box.ok("harness_hook_trace", run_id=run))["tools.before"]["use_default"] == 1

    other = sandbox(harness=HARNESS)
    assert other.ok("harness_hook_trace") == {"run_id": None, "points": [], "trace": []}
    tried = other.ok("harness_hook_trace", tool="compute_exec", args={"command": "rm x"})
    assert tried["verdict"]["verdict"] == "deny"
    assert "there is no run" in other.error("harness_hook_trace", run_id=run)["message"]
    assert "Leave harness_id out" in other.error("harness_hook_trace", harness_id="h_x")["message"]
    assert "no harness" in sandbox().error("harness_hook_trace")["message"]
