"""What status, sandbox, tools and call print."""

import json

TOOLS = {
    "tools/broken.py": "def (",
    "tools/t.py": r'''
        def echo(value: int) -> int:
            """Clears \x1b[2J the screen."""
            return value
    ''',
}


def test_status_names_the_supervisor(node):
    assert node.json("status")["pid"] == node.process.pid
    assert str(node.state) in node.cli("status").stdout.decode()


def test_a_sandbox_is_reported_through_its_life(node):
    created = node.json("sandbox", "create", "life", "--memory", "256M", "--env", "A=b")
    assert (created["name"], created["state"]) == ("life", "running")
    assert (created["spec"]["memory_bytes"], created["spec"]["env"]) == (256 << 20, {"A": "b"})
    assert "256 MiB" in node.cli("sandbox", "inspect", "life").stdout.decode()

    assert node.json("sandbox", "stop", "life") == {"name": "life", "state": "stopped"}
    assert [(s["name"], s["state"]) for s in node.json("sandbox", "list")] == [("life", "stopped")]
    node.cli("sandbox", "start", "life")
    assert node.cli("sandbox", "list").stdout.splitlines()[1].split()[:2] == [b"life", b"running"]

    node.cli("sandbox", "rm", "life")
    done = node.cli("sandbox", "inspect", "life", check=False)
    assert done.returncode == 1 and b"life" in done.stderr


def test_tools_lists_what_works_and_reports_what_does_not(node, sandbox):
    box = sandbox(harness=TOOLS)
    done = node.cli("tools", "-s", box.name)
    assert b"Clears \\u001b[2J" in done.stdout and b"broken" in done.stderr
    tools = {tool["name"]: tool for tool in node.json("tools", "-s", box.name)}
    assert tools["t__echo"]["input_schema"]["required"] == ["value"]


def test_call_reads_a_file_as_editors_save_it(node, sandbox):
    box = sandbox(harness=TOOLS)
    saved = b'\xef\xbb\xbf{\r\n  "value": 9007199254740993\r\n}\r\n'
    done = node.cli("call", "-s", box.name, "t__echo", "-", stdin=saved)
    assert json.loads(done.stdout) == {"ok": True, "result": 9007199254740993}


def test_a_failed_call_exits_1_with_its_kind(node, sandbox):
    box = sandbox()
    for words in (["compute_exec"], ["compute_exec", "{not json"]):
        done = node.cli("call", "-s", box.name, *words, check=False)
        assert (done.returncode, json.loads(done.stdout)["error"]["kind"]) == (
            1,
            "invalid_arguments",
        )
