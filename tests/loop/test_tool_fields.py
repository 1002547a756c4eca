"""tool_timeout, exclude_tools and tool_notes in a declaration."""

import json
import time

import pytest
from loop.chat_server import answer, shell, use
from loop.test_runs import finish, start
from node import Node, eventually, write_tree

CONFIG = """
    [node]
    tool_timeout = 1.5
    packages_dir = "packages"
    [providers.mock]
    api = "openai-chat"
    base_url = "{url}"
"""
NAP = '''
    import time

    def slow_nap(seconds: float) -> str:
        """Sleep."""
        from tools.compute import compute_exec

        compute_exec("touch began")
        time.sleep(seconds)
        return "rested"
'''
PACKAGE = {"slow/INDEX.md": "# Slow\n", "slow/slow_nap.py": NAP}
OWN = {
    "tools/own.py": """
        import subprocess

        def nap(seconds: float) -> str:
            subprocess.run(["sleep", str(seconds)])
            return "rested"
    """
}
TOOLS = ["system:compute", "system:slow", "own"]
SLEEPERS = "cat /proc/[0-9]*/comm | grep -c '^sleep$' || true"


@pytest.fixture(scope="module")
def node(server):
    made = Node(CONFIG.format(url=server.url))
    write_tree(made.dir / "packages", PACKAGE)
    with made:
        yield made


def outcomes(events):
    results = [event for event in events if event.get("role") == "tool"]
    return [event["result"] if event["ok"] else event["error"]["kind"] for event in results]


def test_every_kind_of_tool_is_ended_at_the_limit_and_the_run_goes_on(chat):
    command = {"command": "echo so far; setsid sleep 600 & sleep 600"}
    calls = [
        ("compute_exec", command),
        ("compute_shell", command),
        ("compute_python", {"code": "import time; print('so far'); time.sleep(600)"}),
        ("own__nap", {"seconds": 600}),
        ("slow_nap", {"seconds": 600}),
    ]
    for limit in 0.4, 3, 20:  # On a busy machine, even `echo` may not fit into a short one.
        chat.declare(OWN, tools=TOOLS, tool_timeout=limit)
        end = chat.run(use(*calls), use(("own__nap", {"seconds": 0})), answer("done"))
        assert end["status"] == "completed"
        told = chat.server.results()[:5]
        assert all(text.startswith("Error (timeout): ") and f"{limit} s" in text for text in told)
        has_output = all("stdout so far:\nso far\n" in text for text in told[:2])
        if has_output and outcomes(chat.events)[-1] == "rested":
            break
    assert has_output and outcomes(chat.events) == ["timeout"] * 5 + ["rested"]
    eventually(lambda: chat.box.sh(SLEEPERS) == "0\n")


def test_the_limit_may_be_longer_than_the_nodes_and_a_shorter_argument_holds(chat):
    chat.declare(OWN, tools=TOOLS, tool_timeout=60)
    naps = [(name, {"seconds": 1.6}) for name in ("own__nap", "slow_nap")]
    chat.run(use(*naps, ("compute_exec", {"command": "sleep 600", "timeout": 0.1})), answer("ok"))
    own, package, command = outcomes(chat.events)
    assert (own, package, command["status"]) == ("rested", "rested", "timeout")


def test_hooks_approvals_and_sub_agents_do_not_use_up_the_limit(chat, node):
    program = """
        from splox import agent
        common = dict(model="m", provider="mock", tools=["system:compute"])
        agent("Ada", **common, tool_timeout=1, agents=[agent("Bob", **common, tool_timeout=60)])
    """
    slow_hook = """
        import time

        def before(t, call):
            if "risky" in str(call):
                time.sleep(1.1)
                return t.Ask("sure?")
    """
    chat.box.edit({"programs/splox/main.py": program, "hooks/tools.py": slow_hook})
    calls = use(("bob", {"prompt": "go"}), ("compute_exec", {"command": "sleep 600 # risky"}))
    client, run = start(chat, calls, shell("sleep 1.1"), answer("slept"), answer("done"))
    eventually(lambda: len(chat.server.requests) == 3)
    eventually(lambda: node.json("runs", "show", run)["approvals"])
    time.sleep(1.1)
    began = time.monotonic()
    node.cli("runs", "approve", run)
    assert outcomes(finish(client)) == ["slept", "timeout"]
    assert time.monotonic() - began > 0.95  # The whole limit was left. A slow machine only adds.
    assert json.loads(chat.server.requests[2]["messages"][-1]["content"])["exit_code"] == 0


def test_a_pause_does_not_use_up_the_limit_of_a_tool_outside_the_sandbox(chat, node):
    chat.declare(tools=TOOLS[:2], tool_timeout=1.5)
    began = time.monotonic()
    client, _ = start(chat, use(("slow_nap", {"seconds": 600})), answer("done"))
    eventually(lambda: "began" in chat.box.sh("ls") or client.poll() is not None)
    node.cli("sandbox", "pause", chat.box.name)
    time.sleep(2)
    node.cli("sandbox", "resume", chat.box.name)
    assert outcomes(finish(client)) == ["timeout"]
    assert time.monotonic() - began > 3.2  # The limit and the pause. A slow machine only adds.


def test_an_excluded_tool_is_neither_offered_nor_run_and_notes_are_added(chat):
    def offered():
        functions = [tool["function"] for tool in chat.server.requests[0]["tools"]]
        return {function["name"]: function["description"] for function in functions}

    chat.run(answer("done"))
    expected = offered()
    notes = {"compute_grep": "Search first, é.", "absent": "Unused."}
    chat.declare(exclude_tools=["compute_write_file", "absent"], tool_notes=notes)
    end = chat.run(use(("compute_write_file", {"path": "f", "content": ""})), answer("done"))
    del expected["compute_write_file"]
    expected["compute_grep"] += "\n\nSearch first, é."
    assert end["status"] == "completed" and offered() == expected
    assert (
        outcomes(chat.events) == ["unknown_tool"]
        and chat.box.sh("ls") == "harness\nskills\ntools\n"
    )


def test_a_check_warns_of_names_that_match_nothing_and_refuses_bad_values(chat, node):
    program = """\
        from splox import agent
        common = dict(model="m", provider="mock", tools=["system:compute"])
        bob = agent("Bob", **common, thinking={"provider": "bedrock", "model": None})
        agent("Ada", **common, agents=[bob],
            exclude_tools=["compute_exec", "compute_exce"],
            tool_notes={"bob": "Ask him.", "search": "Search first."})
        agent("Cy", **common, thinking=False,
            tool_timeout=0,
            tool_notes={"compute_exec": 1},
            exclude_tools="compute_exec")
        agent("Di", **common, thinking={"max_tokens": 5})
        agent("Ed", **common, thinking={"temperature": -1})
    """
    chat.box.edit({"programs/splox/main.py": program})
    done = node.cli("harness", "check", "--json", chat.box.harness, check=False)
    expected = [
        (3, "warning", "Bedrock and Azure"),
        (5, "warning", '"compute_exce", which is none of its tools. Did you mean "compute_exec"?'),
        (6, "warning", 'tool_notes has "search"'),
        (8, "error", "tool_timeout must be seconds"),
        (9, "error", "tool_notes must be a dict"),
        (10, "error", "exclude_tools must be a list"),
        (11, "error", "any of prompt, provider, model, max_output_tokens"),
        (12, "error", "thinking['temperature'] must be a number from 0"),
    ]
    problems = json.loads(done.stdout)["problems"]
    assert [(p["line"], p["severity"]) for p in problems] == [each[:2] for each in expected]
    for problem, (_, _, text) in zip(problems, expected):
        assert text in problem["message"]
