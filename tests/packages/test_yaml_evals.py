"""YAML cases in real forks, through the tool harness_eval and the CLI."""

import json
import os
import threading
from pathlib import Path
from xml.etree import ElementTree

import pytest
from git_remotes import Origin, git
from loop.chat_server import answer, hang, refuse, shell, use
from node import Node, write_tree
from supervisor.checkpoints.agents import provider

PROGRAM = {
    "programs/splox/main.py": "import splox\n"
    "splox.agent('A', model='m', provider='mock', tools=['system:compute'])"
}
FRUIT = "scenarios:\n  - {id: names-one, user: fruit, expect: [final_answer_contains: plum]}\n"
DRAFT = [{"id": "d", "user": "fruit", "expect": [{"final_answer_contains": "plum"}]}]


@pytest.fixture(scope="module")
def node(server):
    with Node(provider(server)) as running:
        yield running


@pytest.fixture(scope="module")
def box(node):
    """Its harness is read-only. Each test adds cases, and runs only those."""
    return node.sandbox(harness={**PROGRAM, "evals/cases/fruit.yaml": FRUIT})


def asked(server):
    """The user's messages in each request."""
    return [[m["content"] for m in r["messages"] if m["role"] == "user"] for r in server.requests]


def artifact_of(box, report):
    return json.loads(box.sh(f"cat {report['artifact']}"))


def test_scenarios_share_a_chat_and_each_trial_starts_afresh(box, server):
    case = """
        defaults: {trials: 1}
        scenarios:
          - id: leaves-a-mark
            user: mark
            expect:
              - tool_called: {name: compute_exec, args: {command: echo x >> mark; wc -l mark}}
              - result_contains: {name: compute_exec, substring: 1 mark}
          - id: goes-on
            user: [no, 42]
            trials: 2
            expect:
              - tool_not_called: {name: compute_exec}
              - final_answer_contains: last
    """
    box.edit({"evals/cases/story.yaml": case})
    once = [shell("echo x >> mark; wc -l mark"), answer("marked"), answer("first"), answer("last")]
    server.expect(*once, *once)
    report = box.ok("harness_eval", cases=["story"])
    assert asked(server) == [["mark"], ["mark"], ["mark", "no"], ["mark", "no", "42"]] * 2
    keys = ("case", "scenario", "verdict", "trials", "tokens")
    assert [[line[key] for key in keys] for line in report["cases"]] == [
        ["story", "leaves-a-mark", "pass", 1, 428],
        ["story", "goes-on", "pass", 2, 428],
    ]
    assert "mark" not in box.sh("ls")

    artifact = artifact_of(box, report)
    first, second = artifact["cases"][0]["scenarios"]
    assert artifact["format"] == "splox-evals-1"
    assert first["lead_ins"][0]["tool_calls"][0]["result"]["stdout"] == "1 mark\n"
    assert [m["text"] for m in second["trials"][1]["messages"]] == ["no", "first", "42", "last"]
    assert [v["status"] for v in second["trials"][1]["verdicts"]] == ["passed", "passed"]
    assert box.ok("harness_eval", rescore=report["artifact"])["cases"] == report["cases"]
    assert len(server.requests) == 8


def test_the_artifact_is_in_the_harness_if_it_can_be_and_is_never_lost(node, box, server, tmp_path):
    server.expect(*[answer("plum")] * 5)
    report = box.ok("harness_eval", cases="fruit")
    assert report["artifact"].startswith("/home/user/eval-results/")
    node.cli("artifact", "get", report["artifact_id"], tmp_path / "copy")
    assert json.loads((tmp_path / "copy").read_text()) == artifact_of(box, report)
    path = Path(node.json("harness", "eval", "-s", box.name, "--only", "fruit")["artifact"])
    assert path.parent == node.dir / ".local/state/splox-evals" and "plum" in path.read_text()

    write_tree(tmp_path / "h", {**PROGRAM, "evals/cases/fruit.yaml": FRUIT})
    writable = node.sandbox("--harness-copy", tmp_path / "h")
    by_tool, by_cli = writable.ok("harness_eval"), node.json("harness", "eval", "-s", writable.name)
    for report in by_tool, by_cli:
        assert "/harness/evals/results/" in report["artifact"]
        assert writable.ok("harness_eval", rescore=report["artifact"])["cases"] == report["cases"]
    assert set(by_tool) - set(by_cli) == {"artifact_id"}

    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "h/evals/results").symlink_to(tmp_path / "elsewhere")
    assert Path(node.json("harness", "eval", tmp_path / "h")["artifact"]).parent == path.parent


def test_the_cli_shows_both_kinds_and_a_flaky_scenario_fails_it(node, server, tmp_path):
    files = {
        "evals/cases/fruit.yaml": "defaults: {trials: 3}\n" + FRUIT,
        "evals/cases/torn.yaml": "suite: mine\n" + FRUIT,
        "evals/plain.py": "def works(): pass",
    }
    write_tree(tmp_path, {**PROGRAM, **files})
    os.chown(tmp_path / "evals", 1234, 1234)
    server.expect(answer("a plum"), answer("a pear"), answer("plum"))
    done = node.cli("harness", "eval", tmp_path, "--junit", tmp_path / "out.xml", check=False)
    table = done.stdout.decode()
    assert done.returncode == 1
    assert [line.split()[:5] for line in table.splitlines()[:4]] == [
        ["EVAL", "RESULT", "TRIALS", "PASS@K", "PASS^K"],
        ["cases/fruit::names-one", "flaky", "2/3", "yes", "no"],
        ["cases/torn::", "error", "0/1", "no", "no"],
        ["plain::works", "passed", "1/1", "yes", "yes"],
    ]
    assert 'Trial 2: final_answer_contains: "plum", but the answer was "a pear"' in table
    assert "evals/cases/torn.yaml:1: `suite` is refused" in table
    assert table.endswith("1 passed, 1 failed, 1 error, of which 1 flaky\n")
    [artifact] = (tmp_path / "evals/results").iterdir()
    assert (
        str(artifact) in table and artifact.stat().st_uid == artifact.parent.stat().st_uid == 1234
    )
    flaky = ElementTree.parse(tmp_path / "out.xml").getroot()[0]
    assert (flaky.get("classname"), flaky.get("name")) == ("evals/cases/fruit", "names-one")
    assert "a pear" in flaky.find("failure").get("message")
    assert {each.get("name"): each.get("value") for each in flaky.iter("property")} == {
        **{"verdict": "flaky", "trials": "3", "trials_passed": "2"},
        **{"pass_at_k": "true", "pass_hat_k": "false"},
    }
    checked = node.cli("harness", "check", tmp_path, check=False)
    assert checked.returncode == 1 and b"evals/cases/torn.yaml:1: error: `suite`" in checked.stdout


def test_a_draft_runs_alone_and_a_bad_request_runs_nothing(box, server):
    server.expect(answer("plum"), answer("pear"))
    for draft, verdict in (DRAFT, "pass"), (FRUIT, "fail"):
        [line] = box.ok("harness_eval", scenarios=draft, machine_id=box.name)["cases"]
        assert (line["case"], line["verdict"]) == ("draft", verdict)
    box.sh("""echo '{"format": "splox-evals-2"}' > later.json""")
    for arguments, words in (
        ({"scenarios": [{**DRAFT[0], "files": {}}]}, "draft: `files` is refused"),
        ({"scenarios": []}, "at least one scenario"),
        ({"cases": ["fruit.yaml"]}, "There are: fruit"),
        ({"harness_id": "h_other"}, "Leave harness_id out"),
        ({"machine_id": "other"}, "Leave machine_id out"),
        ({"rescore": "later.json"}, "not an artifact of evals"),
    ):
        error = box.error("harness_eval", **arguments)
        assert error["kind"] == "invalid_arguments" and words in error["message"]
    assert len(server.requests) == 2


def test_a_time_out_cancels_the_run_and_a_failed_run_is_an_error_to_assert(node, box, server):
    draft = [
        {"id": "slow", "user": ["one", "two"], "timeout": "3s", "expect": [{"no_error": True}]},
        {"id": "refused", "user": ["three", "four"], "expect": [{"no_error": True}]},
    ]
    replies = {"one": hang, "three": refuse(400, "bad model"), "four": answer("fine")}

    def reply(handler):  # On a slow machine, the time-out may come before the first request.
        replies[handler.body["messages"][-1]["content"].split()[-1]](handler)

    server.expect(*[reply] * 3)
    slow, refused = box.ok("harness_eval", scenarios=draft)["cases"]
    assert (slow["status"], slow["message"]) == ("error", "it did not end within 3 s.")
    assert [node.json("runs", "show", run)["status"] for run in slow["runs"]] == ["cancelled"]
    assert (refused["status"], len(refused["runs"])) == ("failed", 2)
    assert "bad model" in refused["message"]


def test_cases_run_at_the_same_time(box, server):
    box.edit({"evals/cases/other.yml": FRUIT})
    both = threading.Barrier(2)

    def together(handler):
        both.wait(60)
        answer("plum")(handler)

    server.expect(together, together)
    assert box.ok("harness_eval", cases=["fruit", "other"])["passed"] == 2 and not both.broken


@pytest.mark.parametrize("capacity", ["sandboxes = 2", "runs = 1"])
def test_cases_take_turns_where_the_node_has_no_room_for_more(server, tmp_path, capacity):
    write_tree(tmp_path, {**PROGRAM, **{f"evals/cases/{name}.yaml": FRUIT for name in "abc"}})
    server.expect(*[answer("plum")] * 3)
    with Node(f"{provider(server)}[capacity]\n{capacity}") as small:
        assert small.json("harness", "eval", tmp_path)["passed"] == 3


def test_a_grader_asks_a_model_and_sees_the_trials_files(box, server):
    grader = """
        from pathlib import Path

        def tidy(t, case, run):
            assert case == {"id": "g", "user": ["write"], "expect": case["expect"][:1]}
            assert set(run) == {"final_answer", "tool_calls", "error", "turns", "duration_ms"}
            assert (run["turns"], run["error"]) == (2, None)
            assert run["tool_calls"][0]["args"] == {"command": "printf text > note"}
            said = t.llm(f"Rate {Path('note').read_text()} and {run['final_answer']}")
            return {"pass": True, "score": float(said), "why": "rated"}
    """
    box.edit({"evals/graders/notes.py": grader})
    expect = [{"grader": {"name": "notes.tidy", "pass_below": 0.6}}]
    work = [shell("printf text > note"), answer("written")]
    server.expect(*work, answer("0.6"), *work, answer("0.2"))
    draft = [{"id": "g", "user": "write", "trials": 2, "expect": expect}]
    [line] = box.ok("harness_eval", scenarios=draft)["cases"]
    assert line["verdict"] == "flaky" and line["message"].endswith("it scored 0.2: rated"), line
    assert asked(server)[2] == ["Rate text and written"]


def test_a_trial_reads_the_harnesss_store_and_leaves_it_as_it_was(sandbox, server):
    guard = """
        def on_input(t, msg):
            t.store.set("n", (t.store.get("n") or 0) + 1)
            t.store.set("flag", None if t.store.get("flag") else "set")
            return f"{t.store.get('n')} {t.store.get('flag')}"
    """
    box = sandbox(harness={**PROGRAM, "hooks/guard.py": guard})
    server.expect(*[answer("plum")] * 4)
    box.run("go")
    box.ok("harness_eval", scenarios=[{**DRAFT[0], "trials": 2}])
    box.run("go")
    assert asked(server) == [["1 set"], *[["2 None"]] * 3]


def test_nobody_is_waited_for_and_running_out_of_rounds_is_an_error(sandbox, server):
    case = """
        scenarios:
          - id: asks
            user: go
            expect:
              - hook_called: {name: tools.before, decision: ask}
              - result_contains: {name: compute_exec, substring: approves nothing}
          - {id: loops, user: go, expect: [no_error: true]}
    """
    program = PROGRAM["programs/splox/main.py"].replace("model=", "max_iterations=2, model=")
    harness = {
        "programs/splox/main.py": program,
        "hooks/tools.py": "def before(t, call):\n"
        " return t.Ask('Sure?') if call['name'] == 'compute_exec' else call",
        "evals/cases/c.yaml": case,
    }
    server.expect(shell("ls"), answer("no"), shell("ls"), shell("ls"))
    asks, loops = sandbox(harness=harness).ok("harness_eval")["cases"]
    assert (asks["verdict"], loops["verdict"]) == ("pass", "fail")
    assert "max_iterations" in str(loops)


@pytest.mark.parametrize("named", [True, False], ids=["named", "ephemeral"])
def test_a_trial_sees_its_own_writes_and_the_host_never_does(node, server, tmp_path, named):
    case = """
        scenarios:
          - id: writes
            user: write
            trials: 2
            expect: [result_contains: {name: compute_exec, substring: "<old new old new made>"}]
    """
    files = {"data/kept": "old\n", "data/doomed": "", "single": "old\n"}
    write_tree(tmp_path, files)
    write_tree(tmp_path / "h", {**PROGRAM, "evals/cases/writes.yaml": case})
    spec = ["--harness", f"{tmp_path}/h:rw", "--mount", f"{tmp_path}/data:~/data:rw"]
    spec += ["--mount", f"{tmp_path}/single:~/single:rw"]
    made = "harness/made" if named else "data/made"  # `harness eval DIR` mounts DIR read-only.
    write = f"""set -e; rm data/doomed; echo new | tee -a data/kept single; echo made >> {made}
        echo "<$(cat data/kept single {made} | xargs)>" """
    server.expect(*[shell(write), answer("done")] * 2)
    if named:
        box = node.sandbox(*spec)
        report = box.ok("harness_eval")
        box.sh("touch data/by-the-source")
        assert (tmp_path / "data/by-the-source").exists()
    else:
        report = node.json("harness", "eval", tmp_path / "h", *spec[2:])
    assert [(line["verdict"], line["trials"]) for line in report["cases"]] == [("pass", 2)]
    assert {name: (tmp_path / name).read_text() for name in files} == files
    assert not list(tmp_path.glob("*/made"))


def test_a_trial_cannot_push_to_a_repository_of_the_host(node, server, tmp_path):
    program = PROGRAM["programs/splox/main.py"].replace("system:compute", "system:repo")
    case = "scenarios: [{id: p, user: push, trials: 1, expect: [final_answer_contains: done]}]"
    origin = Origin(tmp_path, {"programs/splox/main.py": program, "evals/cases/push.yaml": case})
    box = node.sandbox("--harness-git", origin.path)
    box.sh("cd harness; git -c user.name=t -c user.email=t@t.test commit --allow-empty -m more")
    before = git(origin.path, "for-each-ref")
    server.expect(use(("repo_push", {})), answer("done"))
    box.ok("harness_eval")
    assert "trial cannot change the host's files" in server.requests[-1]["messages"][-1]["content"]
    assert git(origin.path, "for-each-ref") == before
