"""Hooks that raise, hang, cannot be imported or answer nonsense, and files that are no hooks."""

import json

import pytest
from loop.chat_server import KEY, answer, refuse, shell
from loop.conftest import CONFIG, Chat
from loop.hooks.hooked import decisions, exists, hooks, said
from node import Node

HANG = "__import__('time').sleep(600)"


@pytest.fixture
def hasty_chat(server):
    """On a node of its own, so that no other test's hook has so little time."""
    config = "[node]\nhook_timeout = 2\n" + CONFIG.format(url=server.url, closed_port=1)
    with Node(config, env={"MOCK_KEY": KEY}) as node:
        yield Chat(node.sandbox(harness={}), server)


@pytest.mark.parametrize(
    "file, source, words",
    [
        ("context", "def build(t):\n    1 / 0", ['context.py", line 2', "no earlier answer"]),
        ("context", "def build(): pass", ["context.build", "TypeError"]),
        ("model", "import os\ndef choose(t): os._exit(3)", ["model.choose"]),
        ("memory", "def keep(t): 1 / 0", ["memory.keep", "ZeroDivisionError"]),
        ("guard", "def on_input(t, text): pass", ["unexpected keyword argument 'msg'"]),
        ("guard", "def on_input(t, msg): return ''", ["guard.on_input", "empty text"]),
        ("guard", "def on_input(t, msg): return t.Deny('no')", ["which is for tools.before"]),
        ("guard", "def on_output(t:", ["guard.py", "SyntaxError"]),
        ("guard", "\ndef helper(): pass", ["guard.py:2: helper is not a hook"]),
        ("retry", "def on(t, err): pass", ["hooks/retry.py:1: retry.py is not a hook"]),
        ("model", "def choose(t):\n if 0: t.Model('a')", ["model.py:2: t.Model is gone"]),
    ],
)
def test_the_run_fails_before_any_request(chat, file, source, words):
    chat.declare(hooks(**{file: source}))
    message = chat.failure(answer("never asked for"))
    assert all(word in message for word in words), message
    assert not chat.server.requests


@pytest.mark.parametrize(
    "file, broken, mended",
    [
        ("guard", "def on_output(t, ans): return 1", "def on_output(t, ans): pass"),
        ("stop", "def check(t): pass", "def done(t, reply): return t.USE_DEFAULT"),
    ],
)
def test_an_answer_that_could_not_be_judged_is_not_kept_and_the_run_can_be_resumed(
    chat, node, file, broken, mended
):
    chat.declare(hooks(**{file: broken}))
    end = chat.run(answer("unjudged"))
    assert (end["status"], end["text"], end["usage"]["input_tokens"]) == ("failed", "", 100)
    assert not chat.seen("assistant")
    chat.box.edit(hooks(**{file: mended}))
    chat.server.expect(answer("judged"))
    assert node.lines("runs", "resume", end["run"])[-1]["text"] == "judged"
    assert said(chat) == ["go"]


def test_a_failing_errors_on_hides_neither_failure(chat):
    chat.declare(hooks(errors="def on(t, err): 1 / 0"))
    message = chat.failure(refuse(429, "busy"))
    assert "busy" in message and "ZeroDivisionError" in message


@pytest.mark.parametrize(
    "source, words",
    [
        ("def before(t, call): return 'yes'", "returned text"),
        ("def before(t, call): return {'command': 'true'}", "the key 'command'"),
        ("def before(t, call):\n if call['name'] == 'compute_share_port': pass", "compute_preview"),
        (
            "def before(t, call):\n if call['name'] != 'compute_edit': return\n"
            " call['args']['new']",
            "tools.py:3: The argument new of compute_edit is now new_string",
        ),
    ],
)
def test_a_guard_that_cannot_be_trusted_denies(chat, source, words):
    chat.declare(hooks(tools=source))
    chat.run(shell("touch ran"), answer("ok"))
    assert words in chat.server.results()[0] and not exists(chat, "ran")


def test_a_failing_after_withholds_the_result(chat):
    chat.declare(hooks(tools="def after(t, result): raise KeyError('oops')"))
    assert chat.run(shell("echo $((40 + 2))nd"), answer("ok"))["status"] == "completed"
    assert "withheld" in chat.server.results()[0] and "42nd" not in json.dumps(chat.events)
    assert decisions(chat, "tools.after") == ["failed"]


@pytest.mark.parametrize(
    "file, source, words",
    [
        ("context", "def build(t): return {'system': ''}", "empty text as the system prompt"),
        ("context", "def build(t): return {'sistem': 'a'}", "the key 'sistem'"),
        ("context", "def build(t): return {'generation': {'top_p': 7}}", "from 0 to 1"),
        ("context", "def build(t): return {'messages': [{'role': 'boss'}]}", "the role 'boss'"),
        ("model", "def choose(t): return object()", "a value of type object"),
        ("stop", "def done(t, reply): return t.Retry(1)", "which is for errors.on"),
        ("stop", "def done(t, reply): return ''", "empty text"),
    ],
)
def test_a_malformed_answer_is_recorded_and_the_default_runs(chat, file, source, words):
    chat.declare(hooks(**{file: source}), system_prompt="Base.")
    end = chat.run(answer("ok"))
    [event] = chat.seen("hook.called")
    assert event["decision"] == "malformed" and words in event["error"]
    assert end["text"] == "ok" and said(chat) == ["Base.", "go"]
    assert words in chat.box.node.cli("runs", "show", end["run"]).stdout.decode()


def test_build_and_choose_replay_their_last_good_answer_so_that_the_agent_can_mend_them(chat):
    good = hooks(context="def build(t): return {'system': 'S'}", model="def choose(t): return 'M'")
    chat.declare(good)
    chat.run(answer("ok"))
    chat.box.edit(hooks(context="def build(t:", model="def choose(t): 1 / 0"))
    assert chat.run(answer("ok"))["status"] == "completed"
    assert (said(chat)[0], chat.server.requests[0]["model"]) == ("S", "M")
    first, second = chat.seen("hook.fallback")
    assert (first["hook"], second["hook"]) == ("context.build", "model.choose")
    assert "SyntaxError" in first["error"] and first["age_ms"] > 0


def test_messages_are_never_replayed(chat):
    hook = "def build(t): return [{'system': 'S'}, t.request][t.turn - 1]"
    chat.declare(hooks(context=hook))
    assert "IndexError" in chat.failure(shell("true"), shell("true"), answer("never asked for"))


def test_a_hook_that_overruns_fails_while_the_host_keeps_its_state(hasty_chat):
    chat = hasty_chat
    files = hooks(
        context=f"def build(t): return {HANG} if t.turn == 2 else {{'system': 'S'}}",
        model="def choose(t): t.state['n'] = t.state.get('n', 0) + 1; return str(t.state['n'])",
        tools=f"def before(t, call): t.turn == 1 and {HANG}",
    )
    chat.declare(files)
    assert chat.run(shell("touch ran"), shell("touch later"), answer("ok"))["text"] == "ok"
    assert [request["model"] for request in chat.server.requests] == ["1", "2", "3"]
    assert "did not return within 2 s" in chat.server.results()[0]
    assert decisions(chat, "context.build") == ["answered", "failed", "answered"]
    assert not exists(chat, "ran") and exists(chat, "later")


def test_an_old_name_is_found_in_a_helper_and_in_an_import(chat):
    chat.declare(hooks(stop="from ._policy import check", _policy="def check(t): pass"))
    assert "Write done(t, reply)" in chat.failure(answer("ok"))
    chat.box.edit(hooks(stop="", tools="def before(t, call): pass", _policy="['email_list']"))
    assert "_policy.py:1: The tool email_list is now email_inbox" in chat.failure(answer("ok"))


def test_a_resumed_run_does_not_take_an_earlier_answer_for_its_own(chat, node):
    flags = ("--chat", chat.run(answer("earlier"))["chat"])
    keep = "def keep(t): t.history.rewind(t.history.tags[1]); 1 / 0"
    chat.box.edit(hooks(memory=keep))
    run = chat.run(flags=flags)["run"]
    chat.box.edit(hooks(memory=""))
    chat.server.expect(answer("own"))
    assert node.lines("runs", "resume", run)[-1]["text"] == "own"
