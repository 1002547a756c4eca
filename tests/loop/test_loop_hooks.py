"""hooks/context.py, model.py and stop.py, and what every hook is told of the chat."""

import base64
import json

import pytest
from loop.chat_server import KEY, answer, delta, shell, use

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


def context(expression):
    return {"hooks/context.py": f"def build(t): return t.Context({expression})"}


def sent(chat, number=-1):
    return chat.server.requests[number]["messages"]


def roles(chat):
    return [message["role"] for message in sent(chat)]


def test_hooks_that_use_the_default_change_nothing(chat):
    chat.declare(system_prompt="Be brief.", max_iterations=2)
    replies = [use(("compute_write_file", {"path": "f", "content": ""}))] * 2
    chat.run(*replies)
    plain = sent(chat, 0), roles(chat)
    chat.box.edit(
        {
            "hooks/context.py": "def build(t): return t.USE_DEFAULT",
            "hooks/model.py": "async def choose(t): return None",
            "hooks/stop.py": "",
        }
    )
    assert chat.run(*replies)["status"] == "max_iterations"
    assert (sent(chat, 0), roles(chat)) == plain


def test_every_hook_shares_the_state_and_is_asked_in_order(chat):
    note = "t.state.setdefault('log', []).append(f'{name} {t.iteration} {len(t.messages)}')"
    hooks = {
        "hooks/model.py": "def choose(t): note(t, 'choose')",
        "hooks/context.py": "def build(t): note(t, 'build')",
        "hooks/tools.py": "def before(t, c): note(t, 'before')\n"
        "def after(t, c, r): note(t, 'after')",
        "hooks/stop.py": "def check(t): note(t, 'check'); return t.Stop(t.state['log'])",
    }
    files = {path: f"from ._log import note\n{source}" for path, source in hooks.items()}
    chat.declare({**files, "hooks/_log.py": f"def note(t, name): {note}"})
    end = chat.run(shell("true"))
    log = ["choose 1 1", "build 1 1", "before 1 2", "after 1 2", "check 1 3"]
    assert (end["status"], end["error"]["message"]) == ("stopped", str(log))


def test_a_tool_hook_reads_the_chat_even_after_its_host_has_crashed(chat):
    hook = """
        import json
        def before(t, call):
            if call["name"] == "compute_exec":
                return t.Deny(json.dumps([t.system, t.messages]))
    """
    files = {"hooks/tools.py": hook, "tools/own.py": "import os\ndef die(): os._exit(1)"}
    chat.declare(files, system_prompt="Sé breve.", tools=["own", "system:compute"])
    chat.run(use(("own__die", {}), ("compute_exec", {"command": "ls"})), answer("ok"))
    system, messages = json.loads(chat.seen("tool")[1]["error"]["message"])
    assert system == "Sé breve." and all(message.pop("id") for message in messages)
    assert messages[2].pop("content").startswith("Error (crashed)")
    calls = [
        {"id": "id0", "name": "own__die", "args": {}},
        {"id": "id1", "name": "compute_exec", "args": {"command": "ls"}},
    ]
    assert messages == [
        {"role": "user", "content": "go"},
        {"role": "assistant", "content": "", "calls": calls},
        {"role": "tool", "call_id": "id0", "images": []},
    ]


def test_a_rebuilt_context_is_for_one_request_only(chat):
    hook = """
        def build(t):
            t.messages[0]["content"] = "changed"
            if t.iteration == 1:
                return t.Context(t.system + "!", t.messages + [{"role": "user", "content": "PS"}])
    """
    chat.declare({"hooks/context.py": hook}, system_prompt="Hi")
    chat.run(shell("true"), answer("ok"))
    assert [message["content"] for message in sent(chat, 0)] == ["Hi!", "changed", "PS"]
    assert [message["content"] for message in sent(chat)[:2]] == ["Hi", "go"]
    assert [event["text"] for event in chat.seen("user")] == ["go"]


@pytest.mark.parametrize(
    "messages, expected",
    [
        ("t.messages[-2:]", "user"),
        ("t.messages[1:]", "user assistant tool tool"),
        ("t.messages[:3]", "user assistant tool"),
        ("t.messages[:2]", "user"),
        ("t.messages[:2] + t.messages[:1] + t.messages[:1:-1]", "user assistant tool tool user"),
        ("[{'role': 'assistant', 'content': 'Well'}]", "user assistant user"),
    ],
)
def test_calls_and_results_stay_or_go_together(chat, messages, expected):
    chat.declare(context(f"messages={messages} if t.iteration > 1 else None"))
    assert chat.run(shell("true", "false"), answer("ok"))["status"] == "completed"
    assert roles(chat) == expected.split()


def test_messages_that_are_passed_on_keep_their_signatures_and_images(chat):
    look = ("compute_read_file", {"path": "harness/dot.png"})
    replies = use(look, before=[delta(reasoning_content="plan")]), answer("ok")
    chat.declare({"dot.png": PNG})
    chat.run(*replies)
    untouched = sent(chat)
    assert untouched[1]["reasoning_content"] == "plan" and "base64," in json.dumps(untouched)
    chat.box.edit(context("messages=[dict(m) for m in t.messages]"))
    chat.run(*replies)
    assert sent(chat) == untouched
    chat.box.edit(context("messages=[{k: m[k] for k in m if k != 'images'} for m in t.messages]"))
    chat.run(*replies)
    assert "base64," not in json.dumps(sent(chat))


def test_hooks_see_the_history_as_compaction_left_it(chat):
    window = {"strategy": "window", "max_messages": 4}
    chat.declare(context("system=' '.join(m['role'] for m in t.messages)"), context_memory=window)
    chat.run(*[shell(f"echo {number}") for number in range(3)], answer("ok"))
    assert roles(chat).count("tool") == 2 and sent(chat)[0]["content"].split() == roles(chat)[1:]


def test_a_model_and_its_provider_are_chosen_for_each_turn(chat):
    choices = "[t.Model('small'), t.Model('big', provider='mock'), t.USE_DEFAULT]"
    chat.declare(
        {"hooks/model.py": f"def choose(t): return {choices}[t.iteration - 1]"},
        provider=None,
        text_llm_endpoint_id="7b0c1f5e-0000-4000-8000-00000000000a",
    )
    chat.run(shell("true"), shell("true"), answer("ok"))
    assert [request["model"] for request in chat.server.requests] == ["small", "big", "m"]
    keys = [headers["Authorization"] for _, headers, _ in chat.server.envelopes]
    assert keys == [None, f"Bearer {KEY}", None]


def test_continue_goes_past_the_cap_and_the_default_does_not(chat):
    hook = "def check(t): return t.CONTINUE if t.iteration <= t.max_iterations else t.USE_DEFAULT"
    chat.declare({"hooks/stop.py": hook}, max_iterations=2)
    end = chat.run(*[shell("true")] * 5)
    assert (end["status"], end["iterations"]) == ("max_iterations", 3)


def test_a_hook_that_is_added_or_edited_in_a_run_is_live(chat):
    def after_writing(model):
        def reply(handler):
            chat.box.edit({"hooks/model.py": f"def choose(t): return t.Model({model!r})"})
            shell("true")(handler)

        return reply

    chat.run(after_writing("a"), after_writing("b"), answer("ok"))
    assert [request["model"] for request in chat.server.requests] == ["m", "a", "b"]


@pytest.mark.parametrize(
    "file, source, words",
    [
        ("context", "def build(t):\n    1 / 0", ['context.py", line 2', "ZeroDivisionError"]),
        ("context", "def build(t): return t.Context(messages=[{'role': 'system'}])", ["system="]),
        ("model", "def choose(t): return 'big'", ["returned a str", "t.Model("]),
        ("model", "def choose(t): return t.Model('m', 'nowhere')", ["[providers.nowhere]"]),
        ("model", "import os\ndef choose(t): os._exit(3)", ["model.choose"]),
        ("stop", "def check(t:", ["stop.py", "SyntaxError"]),
        ("tools", "def after(t, call, result):\n    [][0]", ['tools.py", line 2', "IndexError"]),
    ],
)
def test_a_failing_hook_fails_the_run(chat, file, source, words):
    chat.declare({f"hooks/{file}.py": source})
    message = chat.failure(shell("true"), answer("never asked for"))
    assert all(word in message for word in words), message
    assert chat.server.replies


def test_no_call_runs_once_after_has_failed(chat):
    chat.declare({"hooks/tools.py": "def after(t, call, result): raise KeyError('oops')"})
    assert "oops" in chat.failure(shell("true", "touch second"))
    assert chat.box.exec("test", "-e", "second", check=False).returncode == 1
