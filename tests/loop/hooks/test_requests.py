"""context.build, model.choose and errors.on: what is asked of which model."""

import base64
import json

import pytest
from loop.chat_server import KEY, answer, delta, refuse, shell, use
from loop.hooks.hooked import decisions, exists, hooks, roles, said, sent

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
ENDPOINT = {"provider": None, "text_llm_endpoint_id": "7b0c1f5e-0000-4000-8000-00000000000a"}


def build(expression):
    return hooks(context=f"def build(t): return {expression}")


def with_messages(expression):
    return build(f"dict(t.request, messages={expression})")


def models(chat):
    return [request["model"] for request in chat.server.requests]


def test_an_edit_replaces_the_keys_that_it_names_and_no_other(chat):
    chat.declare(system_prompt="Base.", temperature=0.5, seed=3, tool_choice="auto")
    chat.run(answer("ok"))
    [plain] = chat.server.requests
    for edit, changes in {
        "{}": {},
        "t.request": {},
        "{'response_mode': 'stream'}": {},
        "{'model': 'other'}": {"model": "other"},
        "{'tool_choice': 'none'}": {"tool_choice": "none"},
        "{'generation': {'seed': 4, 'temperature': 1}}": {"seed": 4, "temperature": 1},
        "{'system': t.system + '!'}": {
            "messages": [{"role": "system", "content": "Base.!"}, plain["messages"][1]]
        },
    }.items():
        chat.box.edit(build(edit))
        chat.run(answer("ok"))
        assert chat.server.requests == [plain | changes], edit


def test_messages_replace_the_request_outright(chat):
    given = [{"role": "system", "content": "Only this."}, {"role": "user", "content": "Hi"}]
    chat.declare(build({"messages": given}), system_prompt="Base.", temperature=0.5)
    chat.run(answer("ok"))
    [request] = chat.server.requests
    assert request["messages"] == given and request["model"] == "m"
    assert not {"tools", "temperature"} & set(request)


def test_the_tools_that_it_offers_are_all_that_can_be_called(chat):
    chat.declare(build("{'tools': ['compute_glob', {'name': 'compute_grep', 'description': 'D'}]}"))
    chat.run(shell("touch ran"), answer("ok"))
    offered = [tool["function"] for tool in chat.server.requests[0]["tools"]]
    assert [tool["name"] for tool in offered] == ["compute_glob", "compute_grep"]
    assert offered[1]["description"] == "D" and not exists(chat, "ran")
    chat.box.edit(build("{'tools': ['email_send']}"))
    assert "which the agent does not have" in chat.failure()


def test_a_hook_that_gives_the_prompt_decides_how_skills_are_offered(chat):
    chat.declare(system_prompt="Base.", skills=["system:memory"])
    chat.run(answer("ok"))
    assert "# Skills" in said(chat)[0]
    chat.box.edit(build("{'system': t.system + ' ' + t.skills[0]['description'][:3]}"))
    chat.run(answer("ok"))
    assert len(said(chat)[0]) == len("Base. abc")


def test_a_rebuilt_context_is_for_one_request_only(chat):
    hook = """
        def build(t):
            t.messages[0]["content"] = "changed"
            if t.turn == 1:
                more = t.messages + [{"role": "user", "content": "PS"}]
                return {**t.request, "system": t.system + "!", "messages": more}
    """
    chat.declare(hooks(context=hook), system_prompt="Hi")
    chat.run(shell("true"), answer("ok"))
    assert said(chat, 0) == ["Hi!", "changed", "PS"] and said(chat)[:2] == ["Hi", "go"]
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
    chat.declare(with_messages(f"{messages} if t.turn > 1 else None"))
    assert chat.run(shell("true", "false"), answer("ok"))["status"] == "completed"
    assert roles(chat) == expected.split()


def test_messages_that_are_passed_on_keep_their_signatures_and_images(chat):
    look = ("compute_read_file", {"path": "harness/dot.png"})
    replies = use(look, before=[delta(reasoning_content="plan")]), answer("ok")
    chat.declare({"dot.png": PNG})
    chat.run(*replies)
    untouched = sent(chat)
    assert untouched[1]["reasoning_content"] == "plan" and "base64," in json.dumps(untouched)
    chat.box.edit(with_messages("[dict(m) for m in t.messages]"))
    chat.run(*replies)
    assert sent(chat) == untouched
    chat.box.edit(with_messages("[{k: m[k] for k in m if k != 'images'} for m in t.messages]"))
    chat.run(*replies)
    assert "base64," not in json.dumps(sent(chat))


def test_hooks_see_the_history_as_compaction_left_it(chat):
    window = {"strategy": "window", "max_messages": 4}
    chat.declare(
        build("{'system': ' '.join(m['role'] for m in t.messages)}"), context_memory=window
    )
    chat.run(*[shell(f"echo {number}") for number in range(3)], answer("ok"))
    assert roles(chat).count("tool") == 2 and said(chat)[0].split() == roles(chat)[1:]


def test_choose_comes_after_build_and_can_move_a_turn_to_another_provider(chat):
    choices = "[t.model + '!', {'model': 'big', 'provider': 'mock'}, t.USE_DEFAULT]"
    files = hooks(
        model=f"def choose(t): return {choices}[t.turn - 1]",
        context="def build(t): return {'model': 'built'}",
    )
    chat.declare(files, **ENDPOINT)
    chat.run(shell("true"), shell("true"), answer("ok"))
    assert models(chat) == ["built!", "big", "built"]
    keys = [headers["Authorization"] for _, headers, _ in chat.server.envelopes]
    assert keys == [None, f"Bearer {KEY}", None]
    chat.box.edit(hooks(model="def choose(t): return {'model': 'm', 'provider': 'nowhere'}"))
    assert "[providers.nowhere]" in chat.failure()


def test_a_hook_that_is_added_or_edited_in_a_run_is_live(chat):
    def after_writing(model):
        def reply(handler):
            chat.box.edit(hooks(model=f"def choose(t): return {model!r}"))
            shell("true")(handler)

        return reply

    chat.run(after_writing("a"), after_writing("b"), answer("ok"))
    assert models(chat) == ["m", "a", "b"]


def test_errors_on_retries_what_the_node_would_not_but_not_for_ever(chat):
    chat.declare(hooks(errors="def on(t, err): return t.Retry(0) if 'odd' in err else None"))
    assert chat.run(refuse(400, "odd"), refuse(400, "odd"), answer("ok"))["text"] == "ok"
    assert decisions(chat, "errors.on") == ["retry"] * 2
    assert "odd" in chat.failure(*[refuse(400, "odd")] * 20) and len(chat.server.requests) == 11
    assert chat.run(refuse(429), answer("ok"))["text"] == "ok"
    assert decisions(chat, "errors.on") == ["use_default"]


def test_a_retry_waits_thirty_seconds_at_most(chat, node):
    chat.declare(hooks(errors="def on(t, err): return t.Retry(9999)"))
    chat.server.expect(refuse(400))
    with node.spawn("run", "-s", chat.box.name, "--json", "go") as client:
        retry = next(e for e in map(json.loads, client.stdout) if e["type"] == "model.retry")
        node.cli("runs", "cancel", retry["run"])
    assert retry["delay_ms"] == 30_000


def test_escalate_ends_the_run_without_the_nodes_own_retries(chat):
    chat.declare(hooks(errors="def on(t, err): return t.Escalate()"))
    assert "busy" in chat.failure(refuse(429, "busy"), answer("never asked for"))


def test_a_switch_lasts_for_the_rest_of_the_run(chat):
    files = hooks(
        errors="def on(t, err): return t.Switch('mock', 'spare')",
        model="def choose(t): return 'first'",
    )
    chat.declare(files, **ENDPOINT)
    assert chat.run(refuse(400), shell("true"), answer("ok"))["text"] == "ok"
    assert models(chat) == ["first", "spare", "spare"]
    assert chat.server.envelopes[-1][1]["Authorization"] == f"Bearer {KEY}"
    assert chat.seen("model.switched")[0]["model"] == "spare"


@pytest.mark.parametrize("switch", ["t.Switch('nowhere', 'x')", "t.Switch('mock')"])
def test_a_switch_that_leads_nowhere_leaves_the_nodes_own_rule(chat, switch):
    chat.declare(hooks(errors=f"def on(t, err): return {switch}"))
    assert chat.run(refuse(429), answer("ok"))["text"] == "ok" and models(chat) == ["m", "m"]


def test_errors_on_is_asked_about_a_summary_too(chat):
    files = hooks(errors="def on(t, err): return t.Switch('mock', 'spare')")
    chat.declare(files, context_memory={"max_messages": 4})
    end = chat.run(shell("true"), shell("true"), refuse(400), answer("gist"), answer("ok"))
    assert end["text"] == "ok" and models(chat) == ["m", "m", "m", "spare", "spare"]
