import json
import textwrap
from xml.etree import ElementTree

import pytest
from loop.chat_server import answer, hang, shell, use
from node import ROOT, Node, eventually, write_tree
from supervisor.checkpoints.agents import provider

SERVER = "7b0c1f5e-0000-4000-8000-00000000000b"
MCP = f"[mcp.{SERVER}]\nurl = 'http://127.0.0.1:9/mcp?key=hidden'\n"
PROGRAM = {
    "programs/splox/main.py": "import splox\n"
    "splox.agent('A', model='m', provider='mock', tools=['system:harness', 'system:compute'])"
}
FILES = """
    from pathlib import Path

    def _visit():
        assert not Path("visited").exists()
        Path("visited").write_text("yes")

    def first(): _visit()
    async def second(): _visit()
"""
AGENT = """
    from pathlib import Path
    from splox.evals import run

    def writes():
        "It writes a file."
        result = run("write it")
        assert (result.status, result.text) == ("completed", "done")
        assert [(c.name, c.args, c.result["exit_code"]) for c in result.calls] == [
            ("compute_exec", {"command": "echo 42 > out"}, 0)
        ]
        assert Path("out").read_text() == "42\\n"
        assert run("and?", chat=result.chat).text == "more"
"""
BAD = """
    import os, time
    def fails(): assert 1 == 2, 'a <b> & "c" \\x1b[31m \\uffff é'
    def says_no(): return False
    def raises(): 1 / 0
    def dies(): os._exit(3)
    def hangs(): time.sleep(99)
"""


@pytest.fixture(scope="module")
def node(server):
    with Node(textwrap.dedent(provider(server)) + MCP) as running:
        yield running


def names(node):
    return [box["name"] for box in node.json("sandbox", "list")]


def evaluate(node, folder, files, *flags):
    write_tree(folder, {**PROGRAM, **files})
    return node.cli("harness", "eval", folder, *flags, check=False)


def test_each_case_has_a_fresh_fork_of_the_sandbox_as_it_is(node, sandbox):
    seen = "def sees(): assert open('mine').read() == 'x'"
    box = sandbox(harness={**PROGRAM, "evals/files.py": FILES, "evals/sub/disk.py": seen})
    box.sh("printf x > mine")
    listed = [case["name"] for case in box.ok("harness_list_evals")["cases"]]
    assert listed == ["files::first", "files::second", "sub/disk::sees"]
    report = box.ok("harness_eval", jobs=2)
    assert [(case["name"], case["status"]) for case in report["cases"]] == [
        (n, "passed") for n in listed
    ]
    assert "visited" not in box.sh("ls")
    assert box.ok("harness_eval", only="disk")["passed"] == 1
    assert node.json("harness", "eval", "-s", box.name)["passed"] == 3
    assert "There are: files::first" in box.error("harness_eval", only="x y")["message"]
    eventually(lambda: names(node) == [box.name])


@pytest.mark.parametrize("way", ["DIR", "--harness-copy"])
def test_a_case_runs_agents(node, server, tmp_path, way):
    replies = [shell("echo 42 > out"), answer("done"), answer("more")]
    if way == "DIR":
        server.expect(*replies)
        done = evaluate(node, tmp_path, {"evals/agent.py": AGENT}, "--json", "--model", "other")
        report = json.loads(done.stdout)
        assert (done.returncode, server.requests[0]["model"]) == (0, "other"), report
    else:
        write_tree(tmp_path, {**PROGRAM, "evals/agent.py": AGENT})
        server.expect(use(("harness_eval", {})), *replies, answer("checked"))
        node.cli("run", way, tmp_path, "check yourself")
        report = json.loads(server.results()[0])
    [case] = report["cases"]
    assert (case["status"], case["tokens"], len(case["runs"])) == ("passed", 321, 2), case
    assert b"echo 42" in node.cli("runs", "show", case["runs"][0]).stdout


def test_failures_reach_the_table_the_junit_file_and_the_exit_status(node, tmp_path):
    files = {
        "evals/bad.py": BAD,
        "evals/broken.py": "def f(:",
        "evals/good.py": "\ufeffdef ok(): pass\r\n",
    }
    flags = ["--junit", tmp_path / "out.xml", "--timeout", "3", "--jobs", "3"]
    done = evaluate(node, tmp_path / "h", files, *flags)
    table = done.stdout.decode()
    assert done.returncode == 1 and "\x1b" not in table
    assert {
        line.split()[0]: line.split()[1] for line in table.partition("\n\n")[0].splitlines()[1:]
    } == {
        "bad::fails": "failed",
        "bad::says_no": "failed",
        "bad::raises": "error",
        "bad::dies": "error",
        "bad::hangs": "error",
        "broken::": "error",
        "good::ok": "passed",
    }
    for words in (
        'bad.py", line 3',
        "within 3 s",
        "status 3",
        "SyntaxError",
        "1 passed, 2 failed, 4 errors",
    ):
        assert words in table
    suite = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["7", "2", "4"]
    assert (suite[0].get("classname"), suite[0].get("name")) == ("evals/bad", "fails")
    assert 'a <b> & "c" \\u001b[31m' in suite[0].find("failure").get("message")
    assert b"evals/broken.py:1" in node.cli("harness", "check", tmp_path / "h", check=False).stdout


def test_bad_usage_runs_nothing(node, tmp_path):
    assert b"has no evals" in evaluate(node, tmp_path, {}).stderr
    files = {"evals/files.py": FILES}
    assert evaluate(node, tmp_path, files, "--only", "nothing").returncode == 2
    refused = evaluate(node, tmp_path, files, "--junit", tmp_path / "no/where.xml")
    assert b"cannot write" in refused.stderr and not refused.stdout
    assert node.cli("harness", "eval", check=False).returncode == 2


def test_only_a_case_starts_runs_and_none_starts_evals(sandbox):
    nested = """
        from tools.harness import harness_eval
        def nests(): assert False, harness_eval()["cases"][0]["message"]
    """
    box = sandbox(harness={**PROGRAM, "evals/nested.py": nested})
    assert "an eval cannot run evals" in box.ok("harness_eval")["cases"][0]["message"]
    outside = box.ok("compute_exec", command="python3 -c 'from splox.evals import run; run(\"x\")'")
    assert "is for the cases of" in outside["stderr"]


@pytest.mark.parametrize("victim", ["client", "supervisor"])
def test_no_fork_outlives_its_case(node, sandbox, server, victim):
    box = sandbox(harness={**PROGRAM, "evals/agent.py": AGENT})
    server.expect(hang)
    client = node.spawn("harness", "eval", "-s", box.name)
    assert server.hanging.wait(20) and len(names(node)) == 2
    if victim == "supervisor":
        node.kill()
        node.start()
    client.kill()
    client.communicate()
    assert server.hung_up.wait(20)
    eventually(lambda: names(node) == [box.name])


def test_packages_and_servers_are_listed_without_their_addresses(sandbox):
    program = f"import splox; splox.agent('B', tools=['{SERVER}#echo', 'system:repo'])"
    box = sandbox(harness={"programs/p/main.py": program})
    listed = box.ok("harness_mcp_servers")
    servers = {server.pop("mcp_server_id"): server for server in listed}
    assert list(servers)[-1] == SERVER and "system:sms" not in servers
    assert servers[SERVER] == {
        "name": SERVER,
        "kind": "user",
        "transport": "http",
        "agents": ["p/B"],
    }
    assert servers["system:harness"] == {"name": "Harness", "kind": "system", "agents": []}
    assert servers["system:repo"]["agents"] == ["p/B"]


def test_a_packages_tools_are_listed_also_without_a_harness(sandbox):
    box = sandbox()
    assert len(box.ok("harness_mcp_servers")) > 1
    tools = box.ok("harness_mcp_tools", mcp_server_id="system:harness")["tools"]
    assert [tool["name"].removeprefix("harness_") for tool in tools] == [
        *("eval", "hook_trace", "list_evals", "mcp_servers", "mcp_tools")
    ]
    assert tools[-1]["input_schema"]["required"] == ["mcp_server_id"] and tools[-1]["description"]
    for unusable, words in ("system:sms", "not set up"), ("wiki", "This sandbox has: system:"):
        assert words in box.error("harness_mcp_tools", mcp_server_id=unusable)["message"]
    for old in "harness_run_evals", "harness_trace_hooks", "harness_list_mcp_servers":
        assert box.error(old)["kind"] == "unknown_tool"


def test_the_starters_eval_passes_with_its_script(tmp_path):
    replies = ROOT / "examples/starter/evals/replies.json"
    with Node(f"[providers.demo]\napi = 'script'\nfile = '{replies}'") as node:
        node.cli("harness", "init", tmp_path / "h")
        table = node.cli("harness", "eval", tmp_path / "h", "--provider", "demo").stdout
    assert table.endswith(b"2 passed, 0 failed, 0 errors (with scripted replies, not a model's)\n")
