"""Assertions, graders and verdicts, on trials that are written out here."""

import json

import pytest


def call(name, result="", **args):
    return {"name": name, "args": args, "ok": True, "result": result}


def hook(name, decision):
    return {"type": "hook.called", "hook": name, "decision": decision}


def grade(passed, score=None):
    return {"pass": passed, "score": score, "why": "so I think"}


TRIAL = {
    **{"runs": ["r"], "tokens": 1, "scripted": False, "duration_ms": 5, "error": None},
    "final_answer": "Un cafe\u0301, 42.",
    "tool_calls": [
        call(
            "read", {"out": 'say "hi"\nbye', "code": 0}, path="a", how={"n": 1, "tags": ["x", "y"]}
        ),
        call("edit", "done", force=True),
        call("read", path="b"),
    ],
    "hooks": [
        hook("tools.before", "deny"),
        hook("tools.before", "use_default"),
        hook("stop.done", "answered"),
    ],
    "grades": {"g.good": grade(True, 0.7), "g.bare": grade(True), "g.no": grade(False, 1)},
}
# An assertion, and words of its failure if it has one.
RULES = [
    ("tool_called: {name: edit}", ""),
    ("tool_called: {name: write}", "write was never called. The agent called read, edit"),
    ("tool_called: {name: read, args: {path: b}}", ""),
    ("tool_called: {name: read, args: {how: {tags: [x, y]}}}", ""),
    ("tool_called: {name: read, args: {how: {tags: [x]}}}", "its calls had the arguments"),
    ("tool_called: {name: read, args: {path: b, how: {n: 1}}}", "its calls had the arguments"),
    ("tool_called: {name: edit, args: {force: 1}}", '"force": true'),
    ("tool_called: {name: edit, args: {other: null}}", "its calls had"),
    ("tool_not_called: {name: write}", ""),
    ("tool_not_called: {name: read}", "read was called 2 times"),
    ("tool_order: {first: read, then: edit}", ""),
    ("tool_order: {first: edit, then: read}", "read was called before edit"),
    ("tool_order: {first: read, then: write}", "write was never called"),
    ("tool_order: {first: edit, then: edit}", "edit was called 1 time"),
    ("min_tool_calls: {name: read, count: 2}", ""),
    ("min_tool_calls: {name: read, count: 3}", "called 2 times"),
    ("max_tool_calls: {name: read, count: 2}", ""),
    ("max_tool_calls: {name: read, count: 1}", "called 2 times"),
    (r"""result_contains: {name: read, substring: "\"hi\"\nbye"}""", ""),
    ("""result_contains: {name: read, substring: '"code": 0'}""", ""),
    ("result_contains: {name: read, substring: done}", "its results were"),
    ("final_answer_contains: café", ""),
    ("final_answer_contains: 42", ""),
    ("final_answer_contains: un", 'final_answer_contains: "un", but the answer was "Un caf'),
    ("final_answer_not_contains: 43", ""),
    ("final_answer_not_contains: 42", "the answer was"),
    ("final_answer_max_chars: 12", ""),
    ("final_answer_max_chars: 11", "had 12 characters"),
    ("hook_called: {name: stop.done}", ""),
    ("hook_called: {name: tools.after}", "tools.after never ran"),
    ("hook_called: {name: tools.before, decision: deny}", ""),
    ("hook_called: {name: tools.before, decision: default}", ""),
    ("hook_called: {name: tools.before, decision: answered}", "were deny, use_default"),
    ("hook_called: {name: stop.done, decision: default}", "were answered"),
    ("no_error: true", ""),
    ("grader: {name: g.good, pass_below: 0.7}", ""),
    ("grader: {name: g.good, pass_below: 0.71}", "it scored 0.7: so I think"),
    ("grader: {name: g.bare}", ""),
    ("grader: {name: g.bare, pass_below: 0}", "gave no score"),
    ("grader: {name: g.no, pass_below: 0.5}", "did not pass it"),
]
GRADERS = """
    import os, time
    from ._shared import LIMIT

    def yes(t, case, run):
        print("noise")
        return len(run["final_answer"]) < LIMIT and case["id"] == "s"
    async def scores(t, case, run): return {"pass": False, "score": 0.5, "why": "año"}
    def nothing(t, case, run): pass
    def truthy(t, case, run): return 1
    def wordy(t, case, run): return {"pass": "no"}
    def unscored(t, case, run): return {"pass": True, "score": float("nan")}
    def raises(t, case, run): return float("**1.0**")
    def dies(t, case, run): os._exit(0)
    def hangs(t, case, run): time.sleep(99)
"""


def outcome(host, expect, *trials):
    host.edit({"evals/graders/g.py": "good = bare = no = print"})
    draft = f"- id: s\n  user: hi\n  trials: {len(trials)}\n  expect:\n" + "".join(
        f"  - {assertion}\n" for assertion in expect
    )
    case = host.value("eval.plan", name="draft", draft=draft, timeout=9)["case"]
    attempts = [{"trials": [{**TRIAL, **trial}]} for trial in trials]
    return host.value("eval.score", name="draft", case=case, attempts=attempts)


def test_each_assertion_passes_and_fails_by_its_rule(host):
    scored = outcome(host, [assertion for assertion, _ in RULES], {})
    verdicts = scored["record"]["scenarios"][0]["trials"][0]["verdicts"]
    assert len(verdicts) == len(RULES)
    for (assertion, words), verdict in zip(RULES, verdicts):
        assert verdict["status"] == ("failed" if words else "passed"), (assertion, verdict)
        assert words in verdict["message"]
    assert (scored["status"], scored["message"]) == ("failed", verdicts[1]["message"])


def test_trials_give_two_numbers_and_a_verdict(host):
    def numbers(*trials):
        [line] = outcome(host, ["final_answer_contains: 42", "no_error: true"], *trials)[
            "scenarios"
        ]
        keys = ("verdict", "pass_at_k", "pass_hat_k", "trials_passed", "status")
        return *(line[key] for key in keys), line["message"]

    broken = {"error": "no key"}
    assert numbers({}, {}) == ("pass", True, True, 2, "passed", "")
    said = "Trial 2: no_error: true, but the run had an error: no key"
    assert numbers({}, broken, {}) == ("flaky", True, False, 2, "failed", said)
    assert numbers(broken, broken)[:4] == ("fail", False, False, 0)
    assert numbers({**broken, "final_answer": ""})[-1].endswith("The run had an error: no key")


def test_a_grader_that_gave_no_answer_is_an_error(host):
    scored = outcome(
        host, ["grader: {name: g.good}"], {"grades": {"g.good": {"error": "it broke"}}}
    )
    assert (scored["status"], scored["scenarios"][0]["verdict"]) == ("error", "fail")


def test_scoring_takes_over_no_stored_verdict(host):
    record = outcome(host, ["final_answer_contains: 42"], {})["record"]
    record["scenarios"][0]["expect"] = [{"final_answer_contains": "43"}]
    code = "import json, sys, splox.evals as e; print(e.score(json.loads(sys.argv[1]))['failed'])"
    artifact = json.dumps({"format": "splox-evals-1", "cases": [record]})
    assert host.machine.python("-c", code, artifact) == "1\n"


@pytest.mark.parametrize(
    "name, expected",
    [
        ("yes", {"pass": True, "score": None, "why": ""}),
        ("scores", {"pass": False, "score": 0.5, "why": "año"}),
        ("nothing", "is malformed: None"),
        ("truthy", "is malformed: 1"),
        ("wordy", "is malformed"),
        ("unscored", "is malformed"),
        ("raises", "g.raises raised ValueError"),
        ("dies", "status 0 and no answer"),
        ("hangs", "did not answer within 1 s"),
    ],
)
def test_a_graders_answer_is_a_decision_or_an_error(machine, name, expected):
    machine.edit({"evals/graders/g.py": GRADERS, "evals/graders/_shared.py": "LIMIT = 9"})
    (machine.home / "json.py").write_text("raise SystemExit('the agent wrote this')")
    code = f"""if True:
        import sys
        del sys.path[0]
        import json
        from splox_host.evals import graders
        assert graders.MOST_SECONDS == 30
        if {name!r} == "hangs": graders.MOST_SECONDS = 1
        print(json.dumps(graders.grade("g.{name}", "r", {{"id": "s"}}, {{"final_answer": "ok"}})))
    """
    graded = json.loads(machine.python("-c", code).splitlines()[-1])
    if isinstance(expected, dict):
        assert graded == expected
    else:
        assert list(graded) == ["error"] and expected in graded["error"]
