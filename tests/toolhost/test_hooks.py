"""hooks/tools.py."""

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
    return host.request("after", turn=TURN, call=CALL, result=result)


def test_without_a_hook_everything_passes(host):
    assert host.value("scan")["hooks"] == []
    assert host.before() == {"verdict": "allow"}
    assert after(host, 1) == {"value": {"verdict": "keep"}}


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_each_verdict_of_before_is_passed_on_and_edits_are_live(host, kind):
    for returned, verdict in {
        "None": {"verdict": "allow"},
        "t.USE_DEFAULT": {"verdict": "allow"},
        "t.Deny(call['name'])": {"verdict": "deny", "reason": "compute_exec"},
        "t.Ask('sure?')": {"verdict": "ask", "reason": "sure?"},
        "t.Rewrite({**call['args'], 'b': (2,)})": {
            "verdict": "rewrite",
            "args": {"a": 1, "b": [2]},
        },
    }.items():
        host.edit({"hooks/tools.py": f"{kind} before(t, call): return {returned}"})
        assert host.before(a=1) == verdict
    assert host.value("scan")["hooks"] == ["tools.before"]
    (host.harness / "hooks/tools.py").unlink()
    assert host.before() == {"verdict": "allow"}


@pytest.mark.parametrize(
    "source, words",
    [
        ("def before(t, call): raise KeyError('oops')", "KeyError: 'oops'"),
        ("def before(t, call): raise SystemExit", "SystemExit"),
        ("def before(t, call): return True", "returned a bool"),
        ("def before(t, call): return t.Deny", "returned a function"),
        ("def before(t, call): return t.Replace(1)", "returned t.Replace"),
        ("def before(t, call): return t.Rewrite('ls')", "takes a dict"),
        ("def before(t, call): return t.Rewrite({'a': object()})", "type object"),
        ("def before(call): pass", "1 positional argument"),
        ("before = None", "not callable"),
        ("def (", "SyntaxError"),
        ("import missing\ndef after(t, call, result): pass", "missing"),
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


def test_after_sees_the_turn_and_a_state_that_outlasts_edits(host):
    host.edit({"hooks/tools.py": "def before(t, call): t.state['seen'] = call['name']"})
    host.before()
    seen = "[t.run, t.agent, t.iteration, t.max_iterations, t.usage, t.state, result]"
    host.edit({"hooks/tools.py": f"def after(t, call, result): return t.Replace({seen})"})
    assert "tools.after" in host.value("scan")["hooks"]
    result = [*TURN.values(), {"seen": "compute_exec"}, "out"]
    assert after(host, "out") == {"value": {"verdict": "replace", "result": result}}


@pytest.mark.parametrize("body, words", [("1 / 0", "ZeroDivision"), ("return result", "t.Replace")])
def test_a_broken_after_is_an_error(host, body, words):
    host.edit({"hooks/tools.py": f"def after(t, call, result): {body}"})
    error = after(host, {})["error"]
    assert error["kind"] == "failed" and words in error["message"]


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


def test_the_messages_are_asked_for_only_if_a_hook_can_read_them(host):
    def ask(**turn):
        return host.value("hook", name="stop.check", run="r", turn=turn)

    assert ask() == {"verdict": "default", "hooks": [], "reads_messages": False}
    host.edit({"hooks/tools.py": "def before(t, call): return t.Deny(call['name'])"})
    assert ask() == {"verdict": "default", "hooks": ["tools"], "reads_messages": False}
    host.edit({"hooks/stop.py": "def check(t): return t.Stop([t.system, *t.messages])"})
    assert ask()["verdict"] == ask(keep=1, messages=[])["verdict"] == "resend"
    assert ask(keep=0, system="s", messages=[1, 2])["reason"] == "['s', 1, 2]"
    assert ask(keep=1, messages=[3])["reason"] == "['s', 1, 3]"
