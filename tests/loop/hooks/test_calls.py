"""tools.before and tools.after, and which program's files are asked."""

import json

from loop.chat_server import answer, shell, use
from loop.hooks.hooked import decisions, exists, hooks

OWN = {
    "tools/own.py": """
        import os
        def echo(text: str) -> str: return text
        def fail(): raise KeyError("k")
        def die(): os._exit(1)
    """,
    "tools/other.py": "def hidden(): open('ran', 'w')",
}
TOOLS = ["own", "system:compute"]


def deny(who):
    return f"def before(t, call): return t.Deny('{who} ' + str(t.agent))"


def test_a_programs_file_comes_before_the_roots_which_serves_all_else(chat):
    other = "from splox import agent\nagent('Bo', model='m', provider='mock', tools=['own'])"
    root = {"hooks/tools.py": deny("root"), "hooks/model.py": "def choose(t): return 'rooted'"}
    chat.declare({**OWN, **root, **hooks(tools=deny("own")), "programs/b/main.py": other})
    chat.run(shell("true"), answer("ok"))
    assert "own Ada" in chat.server.results()[0] and chat.server.requests[0]["model"] == "rooted"
    chat.run(use(("own__echo", {"text": "a"})), answer("ok"), flags=("--program", "b"))
    assert "root Bo" in chat.server.results()[0]
    assert chat.box.error("compute_exec", command="true")["message"] == "root None"


def test_a_sub_agent_has_its_parents_hooks_and_knows_that_it_was_spawned(chat):
    main = """
        from splox import agent
        common = dict(model="m", provider="mock", tools=["system:compute"])
        agent("Ada", agents=[agent("Bo", **common)], **common)
    """
    context = "def build(t): return {'system': f'{t.agent} {t.spawned}'}"
    chat.box.edit({"programs/splox/main.py": main, **hooks(context=context)})
    chat.run(use(("bo", {"prompt": "a"})), answer("b"), answer("c"))
    prompts = [request["messages"][0]["content"] for request in chat.server.requests]
    assert prompts == ["Ada False", "Bo True", "Ada False"]


def test_before_renames_a_call_within_the_agents_tools(chat):
    hook = """
        def before(t, call):
            to, _, text = call["args"]["command"].partition(" ")
            call["name"], call["args"] = to, {"text": call["id"] + text} if text else {}
            return call
    """
    chat.declare({**OWN, **hooks(tools=hook)}, tools=TOOLS)
    chat.run(shell("own__echo a", "other__hidden", "own__echo"), answer("ok"))
    renamed, foreign, invalid = chat.server.results()
    assert renamed == "id0a" and "not one of this agent's tools" in foreign
    assert "invalid_arguments" in invalid and not exists(chat, "ran")


def test_after_reads_the_rendering_and_gives_the_model_other_text(chat):
    hook = "import json\ndef after(t, result): return json.dumps(result)"
    chat.declare({**OWN, **hooks(tools=hook)}, tools=TOOLS)
    end = chat.run(use(("own__echo", {"text": "é"}), ("own__fail", {})), answer("ok"))
    good, bad = map(json.loads, chat.server.results())
    assert good == {
        "id": "id0",
        "name": "own__echo",
        "args": {"text": "é"},
        "content": "é",
        "is_error": False,
        "value": "é",
    }
    assert bad["is_error"] and bad["value"] is None and "KeyError: 'k'" in bad["content"]
    first = chat.server.results()
    chat.run(answer("ok"), flags=("--chat", end["chat"]))
    assert chat.server.results() == first


def test_text_from_after_is_for_the_model_and_a_replacement_for_code_too(chat):
    hook = """
        def after(t, result):
            if result["name"] == "compute_exec": return "read: " + result["value"]["stdout"]
            return t.Replace(7) if result["value"] == "swap" else "only for a model"
    """
    code = "from splox.node import call; print([call('own__echo', text=t) for t in ('a', 'swap')])"
    chat.declare({**OWN, **hooks(tools=hook)}, tools=TOOLS)
    chat.run(shell(f'python3 -c "{code}"'), answer("ok"))
    assert chat.server.results() == ["read: ['a', 7]\n"]


def test_what_is_not_text_leaves_the_rendering_alone(chat):
    chat.declare({**OWN, **hooks(tools="def after(t, result): return result")}, tools=TOOLS)
    chat.run(use(("own__echo", {"text": "a"})), answer("ok"))
    assert chat.server.results() == ["a"] and decisions(chat, "tools.after") == ["malformed"]


def test_a_tool_hook_reads_the_chat_even_after_its_host_has_crashed(chat):
    hook = """
        import json
        def before(t, call):
            if call["name"] == "compute_exec":
                return t.Deny(json.dumps([t.system, t.messages]))
    """
    chat.declare({**OWN, **hooks(tools=hook)}, system_prompt="Sé breve.", tools=TOOLS)
    chat.run(use(("own__die", {}), ("compute_exec", {"command": "ls"})), answer("ok"))
    system, messages = json.loads(chat.seen("tool")[1]["error"]["message"])
    assert system == "Sé breve." and len({message.pop("id") for message in messages}) == 3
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
