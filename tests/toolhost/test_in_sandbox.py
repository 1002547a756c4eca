"""The projection, own tools and hooks, through a real node."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from node import Node

COUNTER = """
    calls = []
    def count() -> int:
        calls.append(1)
        return len(calls)
"""
GUARD = """
    def before(t, call):
        if "secret" in call["args"].get("command", ""):
            return t.Deny("keep it quiet")
"""
ECHO = "from tools.compute import compute_exec as run; print(run('echo {}')['stdout'], end='')"


@pytest.mark.parametrize("prefix", ["", "cd /tmp;", "cd harness;", "cd harness; PYTHONPATH=src"])
def test_the_projection_calls_the_node_from_anywhere(sandbox, prefix):
    box = sandbox(harness={"tools/__init__.py": ""})
    assert box.sh(f"{prefix} python3 -", stdin=ECHO.format("inner")) == "inner\n"


def test_the_projection_matches_the_nodes_listing(node, box):
    servers = json.loads(box.sh("cat tools/catalog.json"))["servers"]
    names = [name for server in servers for name in server["tools"]]
    assert names == [tool["name"] for tool in node.json("tools", "-s", box.name)]
    assert "compute_exec" in box.sh("cat tools/compute/INDEX.md")


def test_edits_on_the_host_are_live_and_other_files_keep_their_state(sandbox):
    tool = "from lib import words\ndef say() -> str: return words.WORD"
    box = sandbox(harness={"tools/c.py": COUNTER, "tools/t.py": tool, "lib/words.py": "WORD = 'a'"})
    assert (box.ok("t__say"), box.ok("c__count")) == ("a", 1)
    box.edit({"lib/words.py": "WORD = 'b'"})
    assert (box.ok("t__say"), box.ok("c__count")) == ("b", 2)
    box.edit({"tools/t.py": "def say(word: str) -> str: return word", "tools/new/c.py": COUNTER})
    assert box.error("t__say")["kind"] == "invalid_arguments"
    assert (box.ok("t__say", word="c"), box.ok("new__c__count"), box.ok("c__count")) == ("c", 1, 3)


@pytest.mark.parametrize(
    "ending, kind",
    [("os._exit(5)", "crashed"), ("while True: pass", "timeout"), ("raise SystemExit", "failed")],
)
def test_a_tool_that_never_returns_runs_once_and_the_next_call_works(sandbox, ending, kind):
    tool = f"""
        import os
        def end() -> None:
            with open("tally", "a") as tally:
                tally.write("x")
            {ending}
    """
    box = sandbox(harness={"tools/t.py": tool, "tools/c.py": COUNTER})
    assert box.error("t__end", "--timeout", "1")["kind"] == kind
    assert box.ok("c__count") == 1
    assert box.sh("cat tally") == "x"


@pytest.mark.parametrize(
    "source, kind",
    [("import os; os._exit(1)", "crashed"), ("while True: pass", "timeout"), ("def (", "failed")],
)
def test_a_file_that_fails_at_import_leaves_the_others_working(source, kind):
    with Node("node.tool_timeout = 3") as node:
        box = node.sandbox(harness={"tools/bad.py": source, "tools/good.py": COUNTER})
        assert "good__count" in [tool["name"] for tool in node.json("tools", "-s", box.name)]
        assert box.error("bad__f", "--timeout", "1")["kind"] == kind
        assert box.ok("good__count") == 1


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_nested_calls_pass_the_hook_at_any_depth(sandbox, kind):
    tool = f"""
        from tools.compute import compute_exec
        {kind} python(code: str) -> dict:
            return compute_exec("python3 -", stdin=code)
    """
    box = sandbox(harness={"tools/t.py": tool, "hooks/tools.py": GUARD})
    assert box.ok("t__python", code=ECHO.format("deep"))["stdout"] == "deep\n"
    assert "denied: keep it quiet" in box.ok("t__python", code=ECHO.format("secret"))["stderr"]


def test_calls_run_side_by_side_in_one_host(sandbox):
    tool = "import threading\n_all = threading.Barrier(4)\ndef meet(): return _all.wait(30)"
    box = sandbox(harness={"tools/t.py": tool})
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: box.ok("t__meet"), range(4))) == [0, 1, 2, 3]


def test_hooks_rewrite_replace_and_call_tools(sandbox):
    hooks = """
        from tools.compute import compute_exec
        def before(t, call):
            compute_exec("cat >> audit", stdin=call["args"]["command"])
            return {**call, "args": {"command": call["args"]["command"] + "; echo more"}}
        def after(t, result):
            return t.Replace(result["value"]["stdout"].upper())
    """
    box = sandbox(harness={"hooks/tools.py": hooks})
    assert box.ok("compute_exec", command="echo one") == "ONE\nMORE\n"
    assert box.exec("cat", "audit").stdout == b"echo one"


@pytest.mark.parametrize("source", ["def (", "import os; os._exit(1)", "before = lambda t, c: 1"])
def test_a_broken_hook_denies_until_it_is_repaired(sandbox, source):
    box = sandbox(harness={"hooks/tools.py": source})
    assert box.error("compute_exec", command="touch ran")["kind"] == "denied"
    box.edit({"hooks/tools.py": GUARD})
    assert box.sh("ls ran || echo never") == "never\n"


def test_a_result_as_large_as_the_limit_allows_arrives(sandbox):
    box = sandbox(harness={"tools/t.py": "def text(size: int) -> str: return 'x' * size"})
    assert len(box.ok("t__text", size=29 << 20)) == 29 << 20
    assert "30 MiB" in box.error("t__text", size=31 << 20)["message"]
