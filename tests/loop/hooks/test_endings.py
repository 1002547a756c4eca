"""The guards and stop.done: what reaches the model, what is answered, and when a run ends."""

import json

from loop.chat_server import answer, delta, shell
from loop.hooks.hooked import decisions, exists, hooks, said

ALL_TEN = hooks(
    guard="def on_input(t, msg): pass\ndef on_output(t, ans): return t.default.on_output(ans)",
    memory="def keep(t): return t.USE_DEFAULT\ndef summarize(t, prompt): pass",
    context="async def build(t): return t.USE_DEFAULT",
    model="def choose(t): return t.default.choose()",
    errors="def on(t, err): pass",
    stop="def done(t, reply): return t.default.done(reply)",
    tools="def before(t, *, call): pass\ndef after(t, **given): pass",
)


def test_the_points_are_asked_in_order_and_deferring_changes_nothing(chat):
    replies = shell("printf a", "printf b"), answer("ok")
    chat.run(*replies)
    plain = chat.server.requests[0]
    assert not chat.seen("hook.called")
    chat.declare(ALL_TEN)
    assert chat.run(*replies)["text"] == "ok" and chat.server.requests[0] == plain
    request = ["memory.keep", "context.build", "model.choose", "stop.done"]
    around = ["tools.before", "tools.after"] * 2
    called = chat.seen("hook.called")
    order = ["guard.on_input", *request, *around, *request, "guard.on_output"]
    assert [event["hook"] for event in called] == order
    assert all(event["decision"] == "use_default" and event["duration_ms"] >= 0 for event in called)
    assert called[5]["tool"] == "compute_exec"


def test_on_input_rewrites_a_message_once(chat):
    chat.declare(hooks(guard="def on_input(t, msg): return msg + '?'"))
    end = chat.run(shell("true"), answer("ok"), message="well")
    chat.run(answer("ok"), message="and", flags=("--chat", end["chat"]))
    assert [text for text in said(chat) if text and "?" in text] == ["well?", "and?"]


def test_a_rejected_message_never_reaches_the_model(chat):
    guard = "def on_input(t, msg): return t.Reject('Not that.') if 'bad' in msg else None"
    chat.declare(hooks(guard=guard))
    end = chat.run(message="bad")
    assert (end["status"], end["text"], chat.server.requests) == ("stopped", "Not that.", [])
    assert decisions(chat, "guard.on_input") == ["reject"]
    chat.run(answer("ok"), message="good", flags=("--chat", end["chat"]))
    assert said(chat) == ["good"]


def test_on_output_changes_what_is_stored_and_returned_and_nothing_is_shown_before_it(chat):
    guard = "def on_output(t, ans): return t.Reject('No.') if 'bad' in ans else ans.upper()"
    chat.declare(hooks(guard=guard))
    end = chat.run(answer("quiet"))
    assert (end["text"], chat.seen("text.delta")) == ("QUIET", [])
    flags = ("--chat", end["chat"])
    end = chat.run(answer("bad"), flags=flags)
    assert (end["status"], end["text"]) == ("stopped", "No.")
    assert "bad" not in json.dumps(chat.box.node.json("runs", "show", end["run"])["events"])
    chat.run(answer("ok"), flags=flags)
    assert said(chat) == ["go", "QUIET", "go", "No.", "go"]


def test_a_guard_of_the_input_alone_holds_back_no_words(chat):
    chat.declare(hooks(guard="def on_input(t, msg): return None"))
    chat.run(answer("now"))
    assert [event["text"] for event in chat.seen("text.delta")] == ["now"]


def test_on_output_is_asked_about_the_answer_and_not_about_text_that_comes_with_calls(chat):
    chat.declare(hooks(guard="def on_output(t, ans): return ans.upper()"))
    chat.run(shell("true", before=[delta(content="looking")]), answer("found"))
    assert [event["text"] for event in chat.seen("assistant")] == ["looking", "FOUND"]


def test_the_last_words_of_a_run_that_is_cut_short_pass_the_guard(chat):
    chat.declare(hooks(guard="def on_output(t, ans): return 'hidden'"), max_iterations=1)
    end = chat.run(shell("true", before=[delta(content="secret")]))
    assert (end["status"], end["text"]) == ("max_iterations", "hidden")


def test_none_goes_past_the_cap_and_the_default_does_not(chat):
    hook = "def done(t, reply): return None if t.turn <= t.max_iterations else t.USE_DEFAULT"
    chat.declare(hooks(stop=hook), max_iterations=2)
    end = chat.run(answer("early"), *[shell("printf x >> tally")] * 5)
    assert (end["status"], end["iterations"]) == ("max_iterations", 3)
    assert said(chat, 1) == ["go", "early", "Continue."] and chat.box.sh("cat tally") == "xx"


def test_text_is_the_answer_and_drops_the_calls(chat):
    files = hooks(
        stop="def done(t, reply): return f'{t.tool_calls} calls'",
        guard="def on_output(t, ans): return f'{ans}, {t.tool_calls} here'",
    )
    chat.declare(files)
    end = chat.run(shell("touch ran", "true"))
    assert (end["status"], end["text"]) == ("completed", "2 calls, 0 here")
    assert not exists(chat, "ran") and chat.seen("assistant")[0]["calls"] == []


def test_done_ends_on_what_was_said_and_records_the_reason(chat):
    guard = "def on_output(t, ans): return ans.strip()"
    chat.declare(hooks(stop="def done(t, reply): return t.Done('Enough.')", guard=guard))
    end = chat.run(shell("touch ran", before=[delta(content="So far.")]))
    assert (end["status"], end["text"]) == ("completed", "So far.") and not exists(chat, "ran")
    assert chat.seen("hook.called")[0]["reason"] == "Enough."
    end = chat.run(shell("touch ran"))
    assert (end["status"], end["error"]["message"]) == ("stopped", "Enough.")


def test_ask_again_is_a_message_after_the_calls_and_has_no_cap(chat):
    files = hooks(
        stop="def done(t, reply): return t.AskAgain('More') if t.turn < 3 else t.USE_DEFAULT",
        guard="def on_input(t, msg): return msg + '!'",
    )
    chat.declare(files, max_iterations=1)
    assert chat.run(answer("one"), shell("touch ran"), answer("three"))["text"] == "three"
    assert said(chat)[:3] == ["go!", "one", "More!"] and said(chat)[-1] == "More!"
    assert [event.get("from") for event in chat.seen("user")] == [None, "hook", "hook"]
    assert exists(chat, "ran")


def test_a_token_budget_holds_whatever_done_says(chat):
    chat.declare(hooks(stop="def done(t, reply): return None"))
    end = chat.run(*[answer("more")] * 5, flags=("--token-budget", "200"))
    assert (end["status"], end["iterations"]) == ("stopped", 2)
