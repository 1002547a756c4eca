"""The tool host's side of hooks/tools.py."""

import pytest

TURN = {
    "run": "r1",
    "agent": "Coder",
    "iteration": 3,
    "max_iterations": 9,
    "usage": {"input_tokens": 5, "output_tokens": 6},
}
CALL = {"name": "compute_exec", "args": {"command": "ls"}}


def after(host, result):
    return host.value("after", turn=TURN, call=CALL, result=result)


def test_without_a_hook_everything_passes(host):
    assert host.value("scan")["hooks"] == []
    assert host.before()["verdict"] == "allow" and after(host, 1)["decision"] == "absent"


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_each_verdict_of_before_is_passed_on_and_edits_are_live(host, kind):
    for returned, verdict in {
        "None": {"verdict": "allow"},
        "t.USE_DEFAULT": {"verdict": "allow"},
        "t.Deny(call['name'])": {"verdict": "deny", "reason": "compute_exec"},
        "t.Ask('sure?')": {"verdict": "ask", "reason": "sure?"},
        "{'args': {**call['args'], 'b': (2,)}}": {
            "verdict": "rewrite",
            "name": "compute_exec",
            "args": {"a": 1, "b": [2]},
        },
    }.items():
        host.edit({"hooks/tools.py": f"{kind} before(t, call): return {returned}"})
        assert verdict.items() <= host.before(a=1).items()
    assert host.value("scan")["hooks"] == ["tools.before"]
    (host.harness / "hooks/tools.py").unlink()
    assert host.before()["verdict"] == "allow"


@pytest.mark.parametrize(
    "source, words",
    [
        ("def before(t, call): raise KeyError('oops')", "KeyError: 'oops'"),
        ("def before(t, call): raise SystemExit", "SystemExit"),
        ("def before(t, call): return True", "a value of type bool"),
        ("def before(t, call): return t.Deny", "a value of type function"),
        ("def before(t, call): return t.Replace(1)", "returned t.Replace"),
        ("def before(t, call): return t.Rewrite({})", "t.Rewrite is gone"),
        ("def before(t, call): return {'args': 'ls'}", "not a dict"),
        ("def before(t, call): return {'args': {'a': object()}}", "type object"),
        ("def before(call): pass", "TypeError"),
        ("before = None", "not callable"),
        ("def (", "SyntaxError"),
        ("import missing\ndef after(t, result): pass", "missing"),
    ],
)
def test_a_broken_before_denies(host, source, words):
    host.edit({"hooks/tools.py": source})
    assert "tools.before" in host.value("scan")["hooks"]
    verdict = host.before()
    assert verdict["verdict"] == "deny"
    assert "hooks/tools.py" in verdict["reason"] and words in verdict["reason"]


def test_a_hook_file_that_is_a_broken_link_denies(host):
    (host.harness / "hooks").mkdir()
    (host.harness / "hooks/tools.py").symlink_to("/outside/the/sandbox.py")
    assert host.value("scan")["hooks"] == ["tools.before"]
    assert "cannot read" in host.before()["reason"]


def test_a_guard_under_a_misspelt_name_denies(host):
    host.edit({"hooks/tool.py": "def before(t, call): pass", "hooks/README.md": ""})
    assert host.value("scan")["hooks"] == ["tools.before"]
    assert "hooks/tool.py:1: tool.py is not a hook" in host.before()["reason"]


def test_a_hook_does_not_import_its_neighbour_by_name(host):
    host.edit({"hooks/tools.py": "import guard\ndef before(t, call): pass", "hooks/guard.py": ""})
    assert "No module named 'guard'" in host.before()["reason"]


def test_a_hook_file_works_as_windows_saves_it(host):
    source = "\ufeffdef before(t, call):\r\n    return t.Deny('não')\r\n"
    host.edit({"hooks/tools.py": source.encode()})
    assert host.before()["reason"] == "não"


def test_after_sees_the_turn_and_a_state_that_outlasts_edits(host):
    host.edit({"hooks/tools.py": "def before(t, call): t.state['seen'] = call['name']"})
    host.before()
    seen = "[t.run_id, t.agent, t.turn, t.max_iterations, t.usage, t.state, result['value']]"
    host.edit({"hooks/tools.py": f"def after(t, result): return t.Replace({seen})"})
    assert "tools.after" in host.value("scan")["hooks"]
    assert after(host, "out")["result"] == [*TURN.values(), {"seen": "compute_exec"}, "out"]


@pytest.mark.parametrize(
    "source, words",
    [
        ("def after(t, result): 1 / 0", "ZeroDivision"),
        ("def after(t, result): return t.Replace(object())", "type object"),
        ("def after(t, call, result): pass", "after(t, result) in hooks/tools.py raised TypeError"),
    ],
)
def test_a_broken_after_has_failed(host, source, words):
    host.edit({"hooks/tools.py": source})
    answer = after(host, {})
    assert answer["decision"] == "failed" and words in answer["error"]


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_hooks_own_calls_are_not_judged(host, kind):
    source = f"""
        from tools.compute import compute_exec
        first = compute_exec("at import")["stdout"]
        {kind} before(t, call):
            return t.Deny(first + compute_exec(" and " + call["args"]["command"])["stdout"])
    """
    host.edit({"hooks/tools.py": source})
    host.route_nested_calls()
    assert host.before(command="ls")["reason"] == "at import and ls"
