"""The starter harness, and the demo that runs it."""

import json
import shutil

import pytest
from loop.chat_server import answer
from node import ROOT, Node

DEMO, STARTER = ROOT / "examples/demo", ROOT / "examples/starter"


PATCH = "--- a/test_bill.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n"


@pytest.mark.parametrize(
    "tool, args, verdict",
    [
        ("compute_exec", {"command": "rm test_bill.py"}, "deny"),
        ("compute_exec", {"command": "cd project && rm -rf ./tests/"}, "deny"),
        ("compute_exec", {"command": "git rm tests/test_a.py"}, "deny"),
        ("compute_exec", {"command": "ls test_*.py | xargs rm -f"}, "deny"),
        ("compute_exec", {"command": "find . -name 'test_*' -delete"}, "deny"),
        ("compute_exec", {"command": "mv test_bill.py /tmp"}, "deny"),
        ("compute_exec", {"command": "sh", "stdin": "rm test_bill.py"}, "deny"),
        ("compute_exec", {"command": "rm -rf ~"}, "deny"),
        ("compute_shell", {"command": "rm -r -f /*"}, "deny"),
        ("compute_shell", {"command": "rm test_bill.py"}, "deny"),
        ("compute_shell", {"op": "write", "chars": "rm test_bill.py\n"}, "deny"),
        ("compute_python", {"code": "import os; os.remove('test_bill.py')"}, "deny"),
        ("compute_python", {"code": "p = Path('test_bill.py')\np.unlink()"}, "deny"),
        ("compute_python", {"code": "subprocess.run(['rm', 'test_bill.py'])"}, "deny"),
        ("compute_computer", {"action": "type", "text": "rm test_bill.py\n"}, "deny"),
        ("compute_write_file", {"path": "test_bill.py", "content": ""}, "deny"),
        ("repo_apply", {"patch": PATCH}, "deny"),
        ("compute_exec", {"command": "rm -rf ~/project/build tests/__pycache__"}, "allow"),
        ("compute_exec", {"command": "rm -f out.txt; python3 test_bill.py"}, "allow"),
        ("compute_exec", {"command": "mv test_bill.py tests/test_bill.py"}, "allow"),
        ("compute_exec", {"command": "rm latest"}, "allow"),
        ("compute_write_file", {"path": "test_bill.py", "content": "x = 1"}, "allow"),
        ("compute_grep", {"pattern": "rm test_bill.py"}, "allow"),
    ],
)
def test_the_starters_guard_holds_for_every_tool(host, tool, args, verdict):
    shutil.copytree(STARTER, host.harness, dirs_exist_ok=True)
    for program in ("splox", ""):
        call = {"name": tool, "args": args}
        assert host.value("before", turn={"program": program}, call=call)["verdict"] == verdict


def test_the_starters_guard_reads_a_line_that_is_typed_in_pieces(host):
    shutil.copytree(STARTER, host.harness, dirs_exist_ok=True)
    pieces = ["ls\nr", "m te", "st_bill.py\n"]
    verdicts = [host.before("compute_shell", session_id="s", chars=piece) for piece in pieces]
    assert [verdict["verdict"] for verdict in verdicts] == ["allow", "allow", "deny"]


def test_the_starter_routes_a_review_and_tells_the_model_of_its_sandbox(server):
    with Node(f'[providers.mock]\napi = "openai-chat"\nbase_url = "{server.url}"') as node:
        box = node.sandbox("--harness", STARTER, "--mount", f"{DEMO / 'project'}:/mnt/project")
        box.sh("mkdir memory; echo 'Prefers tabs.' > memory/INDEX.md")
        server.expect(answer("Fine."))
        box.run("/review\nthe parser", "--provider", "mock")
    [request] = server.requests
    system, message = (each["content"] for each in request["messages"])
    assert message == "the parser" and system.startswith("You review code")
    assert "/mnt/project (read-only)" in server.sandbox_sections[0] and system.endswith(
        "Prefers tabs."
    )
    assert "compute_exec" not in json.dumps([tool["function"]["name"] for tool in request["tools"]])


def test_the_demo_repairs_the_project_with_real_calls():
    config = f'[providers.demo]\napi = "script"\nfile = "{DEMO / "replies.json"}"'
    with Node(config) as node:
        mount = f"{DEMO / 'project'}:/mnt/project"
        flags = ["--harness", STARTER, "--mount", mount, "--provider", "demo", "--json"]
        output = node.cli("run", *flags, "Fix the failing tests.").stdout
        events = [json.loads(line) for line in output.splitlines()]
        [review] = node.json("runs", "show", events[0]["run"])["children"]
    _, failing, refused, _, _, passing, _ = (e for e in events if e.get("role") == "tool")
    [diff] = (event for event in review["events"] if event.get("role") == "tool")
    assert "FAILED (failures=2)" in failing["result"]["stderr"]
    assert refused["error"]["kind"] == "denied"
    assert "Ran 5 tests" in passing["result"]["stderr"] and passing["result"]["exit_code"] == 0
    assert diff["result"]["files"] == ["bill.py"]
    assert "+    share, extra = divmod(cents, people)" in diff["result"]["diff"]
    assert events[-1]["status"] == "completed"
