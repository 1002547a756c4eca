"""Agents that Python calls, and methods that agents call."""

import json

from loop.from_code.desk import done, offered, script, statuses, tree
from loop.obedient import do
from node import ROOT, Node, eventually


def test_each_call_is_a_child_under_the_tool_call_that_made_it(box, server):
    inner = do(("ask__echo", {"prompt": "deep é"}))
    code = 'import splox; print(splox.program().echo("script", wait=True).output())'
    command = f"python3 -c '{code}'"
    calls = [
        ("ask__all", {"prompts": [inner, inner]}),
        ("echo", {"prompt": "sub"}),
        ("echo", {}),
        ("echo", {"prompt": inner}),
        ("ask__twice", {"prompt": "b"}),
        ("compute_exec", {"command": command}),
    ]
    events = box.run(do(*calls))
    results = {e["id"]: e.get("result") for e in events if e.get("role") == "tool"}
    assert results["id0"] == ["re: deep é"] * 2 and results["id4"] == "re: re: b"
    assert results["id5"]["stdout"] == "re: script\n"
    leaf, nested = done("Echo"), done("Echo", id0=[done("Echo")])
    assert tree(box, events[0]["run"]) == done(
        "Ada", id0=[nested] * 2, id1=[leaf], id3=[nested], id4=[done("Desk")] * 2, id5=[leaf]
    )
    assert {event["run"] for event in events} == {events[0]["run"]}
    asked = [[message["content"] for message in r["messages"]] for r in server.requests]
    assert ["You echo.", "deep é"] in asked and ["You keep the desk.", "re: b"] in asked


def test_the_transcript_draws_the_tree_live_and_afterwards(box, node):
    inner = do(("ask__echo", {"prompt": "deep\x1b[2J"}))
    message = do(("ask__all", {"prompts": [inner, inner]}), ("ask__echo", {"prompt": "fail"}))
    live = node.cli("run", "-s", box.name, message).stdout.decode()
    run = node.json("runs", "list", "-s", box.name)[-1]["run"]
    branch = ["    ┌ [1] Echo", "    │     ┌ Echo", "    │     └ Run completed", "    │ ← ok"]
    branch.append("    └ Run completed")
    for text in (live, node.cli("runs", "show", run).stdout.decode()):
        assert "\x1b" not in text
        drawn = [line.partition(" · ")[0] for line in text.splitlines()]
        assert [line for line in drawn if set(line) & set("┌└←")] == [
            *branch,
            *branch,
            "← [1] ok",
            "    ┌ [2] Echo",
            "    └ Run failed",
            "← [2] failed",
        ]
        assert "    │ > fail\n" in text and text.count("\n    │     │ re: deep") == 2
        assert any(line.startswith("    │ ") and "no way" in line for line in text.splitlines())


def test_a_method_tool_runs_on_the_instance_by_the_road_of_every_call(box, server, node):
    hook = """
        def before(t, call):
            if call["args"].get("text") == "secret": return t.Deny("not that")
            if call["args"].get("text") == "low": return {**call, "args": {"text": t.agent}}
    """
    box.edit({"hooks/tools.py": hook})
    notes = [{"text": "a", "times": 2}, {"text": 1}, {"text": "secret"}, {"text": "low"}]
    prompt = do(*[("jot", note) for note in notes], ("boom", {}), ("twice", {"prompt": "x"}))
    said, kept = script(box, f"show(desk({prompt!r}), desk.fields)")
    assert kept == ["a", "a", "Desk"]
    parts = said.split(" & ")
    assert json.loads(parts[0]) == ["a", "a"] and "invalid_arguments" in parts[1]
    assert "not that" in parts[2] and "SystemExit: bang" in parts[4] and "unknown_tool" in parts[5]
    jot = offered(server.requests[0])["jot"]
    assert jot["description"] == "Keep a note." and jot["parameters"]["required"] == ["text"]
    assert list(jot["parameters"]["properties"].items()) == [
        ("text", {"type": "string", "description": "What."}),
        ("times", {"type": "integer", "default": 1}),
    ]
    audited = [e.get("tool") for e in node.lines("audit") if e.get("sandbox") == box.name]
    assert {"desk", "jot", "boom"} <= set(audited)


def test_an_async_method_runs_on_the_loop_that_awaits_its_agent(box):
    source = f"""
        async def main():
            show(await desk.arun({do(("loop_id", {}))!r}), id(asyncio.get_running_loop()))
        asyncio.run(main())
    """
    said, loop = script(box, source)
    assert said == str(loop)


def test_calls_nest_through_methods_and_a_blocked_event_loop_down_to_the_limit(box):
    hook = """
        from splox.node import call as tool
        def before(t, call):
            if call["name"] == "desk": tool("ask__all", prompts=[])
    """
    box.edit({"hooks/tools.py": hook})
    prompt = "bottom"
    for _ in range(3):
        prompt = do(("loop_id", {}), ("relay", {"prompt": prompt}))
    end = box.run(do(("ask__blocking", {"prompt": prompt})))[-1]
    assert "at most 3 deep" in end["text"]
    chain = done("Desk", id1=[done("Desk", id1=[done("Desk")])])
    assert tree(box, end["run"]) == done("Ada", id0=[chain])


def test_an_instance_is_a_programs_agent_a_sub_agent_and_a_source_of_tools(box, server):
    notes = do(("jot", {"text": "a"}), ("jot", {"text": "b"}), ("relay", {"prompt": "c"}))
    expected = '["a"] & ["a","b"] & re: c'
    assert box.run(notes, "--agent", "Front #1")[-1]["text"] == expected
    end = box.run(do(("front_1", {"prompt": notes})))[-1]
    assert end["text"] == expected
    assert tree(box, end["run"]) == done("Ada", id0=[done("Front #1", id2=[done("Front #1")])])
    shop = do(("shop__jot", {"text": "a"}), ("shop__jot", {"text": "b"}))
    assert box.run(shop)[-1]["text"] == '["a"] & ["a","b"]'
    source = f"""
        boss = agent("Boss", model="m", provider="mock", agents=[desk])
        show(boss({do(("desk", {"prompt": notes}))!r}, wait=True).output(), desk.fields)
    """
    assert script(box, source) == [expected, ["a", "b"]]
    assert box.node.cli("harness", "check", box.harness).returncode == 0


def test_an_agent_from_a_module_that_a_tool_imported_first_is_still_found(box):
    files = {
        "lib/one.py": "from .desk import Desk\none = Desk(name='One', tools=['first'])",
        "tools/first.py": "from lib.one import one\ndef f(): pass",
        "programs/splox/main.py": "from lib.one import one",
    }
    box.edit(files)
    assert box.run(do(("jot", {"text": "a"})))[-1]["text"] == '["a"]'


def test_an_edit_of_the_program_is_live_in_a_tool_that_keeps_its_agent(box, server):
    assert box.ok("ask__echo", prompt="a") == "re: a"
    box.edit({"programs/splox/team.py": "common = dict(model='new', provider='mock')"})
    assert box.ok("ask__echo", prompt="a") == "re: a"
    assert [request["model"] for request in server.requests] == ["m", "new"]


def test_the_call_passes_the_hooks_and_a_hook_can_call_an_agent(box):
    hooks = {
        "hooks/tools.py": """
            from lib.desk import Desk
            async def before(t, call):
                prompt = call["args"].get("prompt")
                if call["name"] != "echo": return
                if prompt == "no": return t.Deny("not so")
                return {**call, "args": {"prompt": await Desk().arun(prompt)}}
            def after(t, result):
                if result["name"] in ("echo", "desk"): return t.Replace(result["value"] + "!")
        """,
        "hooks/stop.py": """
            from lib.desk import Desk
            def done(t, reply): return Desk()("enough") if t.turn == 2 else t.USE_DEFAULT
        """,
    }
    box.edit(hooks)
    events = box.run(do(("ask__echo", {"prompt": "a"}), ("ask__echo", {"prompt": "no"})))
    first, second = (event for event in events if event.get("role") == "tool")
    assert first["result"] == "re: re: a!" and "denied: not so" in second["error"]["message"]
    assert events[-1]["text"] == "re: enough"
    below = {"id0": [done("Desk"), done("Echo")], None: [done("Desk")]}
    assert tree(box, events[0]["run"]) == ("Ada", "completed", below)


def test_a_child_has_the_runs_model_and_asks_for_approval_above(box, server, node):
    hook = "def before(t, call):\n if call['name'] == 'jot': return t.Ask('sure?')"
    box.edit({"hooks/tools.py": hook})
    message = do(("ask__desk", {"prompt": do(("jot", {"text": "a"}))}))
    with node.spawn("run", "-s", box.name, "--model", "big", message) as client:
        eventually(lambda: statuses(box) == ["waiting"] * 2)
        node.cli("runs", "approve", node.json("runs", "list", "-s", box.name)[-1]["run"])
        text = client.stdout.read().decode()
    assert text.count("waits for approval") == 1 and "    │ ? jot waits for approval" in text
    assert client.returncode == 0 and {request["model"] for request in server.requests} == {"big"}


def test_the_example_runs_and_its_eval_passes():
    example = ROOT / "examples/agents-from-code"
    config = (example / "config.toml").read_text().replace("replies", f"{example}/replies")
    with Node(config) as node:
        events = node.lines("run", "--harness", example, "--provider", "demo", "What do they say?")
        (result,) = (event["result"] for event in events if event.get("role") == "tool")
        assert result["faults"] == [{"fault": "two days late", "team": "delivery"}]
        children = node.json("runs", "show", events[0]["run"])["children"]
        assert [(child["agent"], child["message"]) for child in children] == [
            ("Translator", "Chegou com dois dias de atraso."),
            ("Critic", "- A fine kettle.\n- It arrived two days late."),
        ]
        report = node.cli("harness", "eval", "--provider", "demo", example).stdout.decode()
        assert "1 passed" in report and "cripted" in report
        node.cli("harness", "check", example)
