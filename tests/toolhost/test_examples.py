"""The starter harness, and the demo that runs it."""

import json
import shutil

import pytest
from node import ROOT, Node

DEMO, STARTER = ROOT / "examples/demo", ROOT / "examples/starter"


@pytest.mark.parametrize(
    "command, verdict",
    [
        ("rm test_bill.py", "deny"),
        ("cd project && rm -rf ./tests/", "deny"),
        ("git rm tests/test_a.py", "deny"),
        ("rm -rf ~", "deny"),
        ("rm -r -f /*", "deny"),
        ("rm -rf ~/project/build tests/__pycache__", "allow"),
        ("rm -f out.txt; python3 test_bill.py", "allow"),
        ("rm latest", "allow"),
    ],
)
def test_the_starters_hook_refuses_only_what_it_says(host, command, verdict):
    shutil.copytree(STARTER, host.harness, dirs_exist_ok=True)
    assert host.before(command=command)["verdict"] == verdict


def test_the_demo_repairs_the_project_with_real_calls():
    config = f'[providers.demo]\napi = "script"\nfile = "{DEMO / "replies.json"}"'
    with Node(config) as node:
        mount = f"{DEMO / 'project'}:/mnt/project"
        flags = ["--harness", STARTER, "--mount", mount, "--provider", "demo", "--json"]
        output = node.cli("run", *flags, "Fix the failing tests.").stdout
    events = [json.loads(line) for line in output.splitlines()]
    _, failing, refused, _, _, passing, diff = (e for e in events if e.get("role") == "tool")
    assert "FAILED (failures=2)" in failing["result"]["stderr"]
    assert refused["error"]["kind"] == "denied"
    assert "Ran 5 tests" in passing["result"]["stderr"] and passing["result"]["exit_code"] == 0
    assert diff["result"]["files"] == ["bill.py"]
    assert "+    share, extra = divmod(cents, people)" in diff["result"]["diff"]
    assert events[-1]["status"] == "completed"
