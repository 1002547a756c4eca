"""A script's call of a tool goes on when the run that started the script ends."""

import json

import pytest
from loop.from_code.desk import CONFIG
from loop.obedient import do, obey
from node import Node, eventually, write_tree

WAIT = "until [ -e {} ]; do sleep 0.02; done"
HOLD = "touch begun; " + WAIT.format("go")
HARNESS = {
    "programs/splox/main.py": """
        from splox import agent
        agent("Ada", model="m", provider="mock", tools=["system:compute"])
    """,
    "programs/splox/hooks/tools.py": """
        def before(t, call):
            if call["args"].get("command") == "echo risky":
                return t.Ask("Is it safe?")

        def after(t, result):
            if result["name"] == "own__hold":
                return t.Replace(result["value"] + ", judged")
    """,
    "tools/own.py": f"""
        import subprocess

        def hold() -> str:
            subprocess.run({HOLD!r}, shell=True)
            return "held"
    """,
}
PACKAGE = {
    "slow/INDEX.md": "# Slow\n",
    "slow/slow_hold.py": f'''
        def slow_hold() -> str:
            """Wait, and then use the agent's sandbox again."""
            from tools.compute import compute_exec

            compute_exec({HOLD!r})
            return compute_exec("printf served")["stdout"]
    ''',
}


@pytest.fixture(scope="module")
def node(server):
    made = Node(CONFIG.format(url=server.url, more='packages_dir = "packages"'))
    write_tree(made.dir / "packages", PACKAGE)
    with made:
        yield made


@pytest.fixture(scope="module")
def shared(node):
    return node.sandbox(harness=HARNESS)


@pytest.fixture
def box(shared, server):
    server.expect(obey, obey)
    shared.exec("rm", "-f", "begun", "go", "end", "log")
    return shared


def start(box, call):
    """A run whose script makes the call. The run goes on until there is a file `end`."""
    code = f"from splox.node import *\ntry: print({call})\nexcept ToolError as error: print(error)"
    command = 'setsid python3 -c "$CODE" &> log & ' + WAIT.format("end")
    message = do(("compute_exec", {"command": command, "env": {"CODE": code}}))
    client = box.node.spawn("run", "-s", box.name, "--json", message)
    return client, json.loads(client.stdout.readline())["run"]


def finish(box, client):
    box.exec("touch", "end")
    with client:
        assert json.loads(client.stdout.readlines()[-1])["status"] == "completed"


def has_begun(box):
    return box.exec("test", "-e", "begun", check=False).returncode == 0


def printed(box):
    def line():
        text = box.exec("cat", "log", check=False).stdout.decode()
        return text.endswith("\n") and text.strip()

    return eventually(line)


@pytest.mark.parametrize(
    "call, result",
    [
        (f"call('compute_exec', command={HOLD + '; printf ran'!r})['stdout']", "ran"),
        ("call('own__hold')", "held, judged"),
        ("call('slow_hold')", "served"),
    ],
    ids=["native", "own", "package"],
)
def test_a_call_in_progress_returns_its_result(box, call, result):
    client, _ = start(box, call)
    eventually(lambda: has_begun(box))
    finish(box, client)
    box.exec("touch", "go")
    assert printed(box) == result


def test_the_tool_host_ends_with_the_last_call(box):
    box.edit({"tools/where.py": "import os\ndef pid(): return os.getpid()"})
    client, _ = start(box, "call('where__pid'), call('own__hold')")
    eventually(lambda: has_begun(box))
    finish(box, client)
    box.exec("touch", "go")
    pid = printed(box).split()[0]
    assert pid.isdigit()
    eventually(lambda: box.exec("test", "-e", f"/proc/{pid}", check=False).returncode == 1)


def test_a_call_that_waits_for_an_approval_still_needs_one(box, node):
    def asking():
        runs = node.json("runs", "list", "-s", box.name)
        return [run["run"] for run in runs if run["approvals"]]

    client, run = start(box, "call('compute_exec', command='echo risky')['stdout']")
    assert eventually(asking) == [run]
    finish(box, client)
    [standing] = eventually(asking)
    assert standing != run
    node.cli("runs", "approve", standing)
    assert printed(box) == "risky"


def test_cancelling_the_run_cancels_the_call(box, node):
    # A job is not among the processes that end with the run's command.
    job = "call('compute_exec', background=True, command={!r})".format(
        "python3 -c \"from splox.node import call; call('own__hold')\" 2>&1 | tail -1 > result"
    )
    client, run = start(box, job)
    with client:
        eventually(lambda: has_begun(box))
        node.cli("runs", "cancel", run)
    eventually(lambda: b"ended (cancelled)" in box.exec("cat", "result").stdout)


def test_the_node_shuts_down_while_such_a_call_is_in_progress(box, node):
    client, _ = start(box, "call('slow_hold')")
    eventually(lambda: has_begun(box))
    finish(box, client)
    node.cli("shutdown")
    assert node.process.wait(60) == 0
    node.start()
    assert "shut down" in printed(box) or "hung up" in printed(box)
