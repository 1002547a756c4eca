"""An agent as somebody else's tool."""

import json

import pytest
from loop.chat_server import answer, shell, use
from node import eventually

PROGRAM = """
from splox import agent
common = dict(model="m", provider="mock", tools=["system:compute"])
helper = agent({name!r}, system_prompt="You help.", **{fields!r}, **common)
agent("Ada", agents=[helper], **common)
"""


def declare(chat, name="Helper", files=None, **fields):
    program = PROGRAM.format(name=name, fields=fields)
    chat.box.edit({"programs/splox/main.py": program, **(files or {})})


def offered(request):
    return {tool["function"]["name"]: tool["function"] for tool in request["tools"]}


@pytest.mark.parametrize(
    "name, tool",
    [
        ("Executor", "executor"),
        ("  Deep--Research.v2 ", "deep_research_v2"),
        ("3D_ _Émile's!", "tool_3d_miles"),
        ("9" + "x" * 80, "tool_9" + "x" * 58),
    ],
)
def test_its_name_is_sanitised_and_its_description_has_a_default(chat, name, tool):
    declare(chat, name)
    chat.run(answer("done"))
    assert offered(chat.server.requests[0])[tool]["description"] == f"Call the {name} agent"
    code = f"import splox; print(splox.agent({name!r})._declaration.tool_name())"
    assert chat.box.sh("python3", stdin=code) == f"{tool}\n"


def test_a_name_that_is_taken_or_comes_out_empty_fails_the_run(chat):
    declare(chat, "Compute Exec")
    assert '"compute_exec"' in chat.failure()
    declare(chat, "助手")
    assert "letter or digit" in chat.failure()


def test_it_is_a_child_run_with_a_fresh_history_in_the_same_sandbox(chat, node):
    declare(chat, description="Hand it work.")
    replies = use(("helper", {"prompt": "dig"})), shell("touch dug"), answer("dug"), answer("done")
    end = chat.run(*replies, message="private")
    first, child, _, last = chat.server.requests
    assert offered(first)["helper"]["description"] == "Hand it work."
    assert [m["content"] for m in child["messages"]] == ["You help.", "dig"]
    assert "helper" not in offered(child) and last["messages"][-1]["content"] == "dug"
    chat.box.sh("test -e dug")
    shown = node.json("runs", "show", chat.seen("agent.started")[0]["child"])
    assert (shown["parent"], shown["agent"], shown["status"]) == (end["run"], "Helper", "completed")


def test_several_work_at_the_same_time(chat):
    declare(chat)
    meet = "touch ~/{}; until test -e ~/a -a -e ~/b; do sleep 0.01; done"

    def by_prompt(handler):
        last = handler.body["messages"][-1]
        (shell(meet.format(next(names))) if last["role"] == "user" else answer("met"))(handler)

    names = iter("ab")
    both = use(("helper", {"prompt": "one"}), ("helper", {"prompt": "two"}))
    chat.run(both, *[by_prompt] * 4, answer("done"))
    assert [result["result"] for result in chat.seen("tool")] == ["met", "met"]


def test_its_call_passes_the_hook_and_its_failure_is_a_result(chat):
    hook = "def before(t, call):\n if call['args'].get('prompt') == 'no': return t.Deny('not so')"
    declare(chat, files={"hooks/tools.py": hook}, max_iterations=1)
    calls = use(("helper", {"prompt": "no"}), ("helper", {}), ("helper", {"prompt": "go"}))
    assert chat.run(calls, shell("true"), answer("done"))["status"] == "completed"
    errors = {result["id"]: result["error"] for result in chat.seen("tool")}
    assert [errors[f"id{n}"]["kind"] for n in range(3)] == ["denied", "invalid_arguments", "failed"]
    assert "max_iterations" in errors["id2"]["message"]


def test_nesting_has_a_limit(chat):
    program = """
        from splox import agent
        below = []
        for n in range(6):
            below = [agent(f"L{n}", model="m", provider="mock", agents=below)]
    """
    chat.box.edit({"programs/splox/main.py": program})
    down = [use((f"l{n}", {"prompt": "deeper"})) for n in range(4, -1, -1)]
    assert chat.run(*down, *[answer("up")] * 5)["status"] == "completed"
    assert "at most 4 deep" in chat.server.requests[5]["messages"][-1]["content"]


def test_it_is_cancelled_with_its_parent(chat, node):
    declare(chat)
    chat.server.expect(use(("helper", {"prompt": "wait"})), shell("sleep 600"))
    with node.spawn("run", "-s", chat.box.name, "--json", "go") as client:
        run = json.loads(client.stdout.readline())["run"]
        eventually(lambda: chat.box.sh("pgrep -x sleep || true"))
        node.cli("runs", "cancel", run)
        client.stdout.read()
    listed = node.json("runs", "list", "-s", chat.box.name)
    assert [(r["agent"], r["status"]) for r in listed] == [
        ("Helper", "cancelled"),
        ("Ada", "cancelled"),
    ]
    eventually(lambda: not chat.box.sh("pgrep -x sleep || true"))
