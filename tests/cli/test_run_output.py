"""`run` as a person and a script see it."""

import json
import os
import signal
import subprocess

import pytest
from node import BINARY, Node, eventually

HARNESS = {
    "programs/splox/main.py": """
        from splox import agent
        agent("Assistant", model="m", provider="demo", tools=["system:compute"])
    """,
    "hooks/tools.py": """
        def before(t, call):
            return t.Deny("not that one") if "rm" in call["args"]["command"] else t.USE_DEFAULT
    """,
}


def shell(command):
    return {"calls": [{"name": "compute_exec", "arguments": {"command": command}}]}


SCRIPTS = {
    "demo": [shell(r"printf '\033[2J%s\n' $((6 * 7))"), shell("rm x"), {"text": "All done."}],
    "slow": [shell("sleep 60"), {"text": "Too late."}],
}


@pytest.fixture(scope="module")
def node():
    node = Node("".join(f'[providers.{s}]\napi = "script"\nfile = "{s}.json"\n' for s in SCRIPTS))
    for name, replies in SCRIPTS.items():
        (node.dir / f"{name}.json").write_text(json.dumps(replies))
    with node:
        yield node


@pytest.fixture(scope="module")
def box(node):
    return node.sandbox(harness=HARNESS)


def on_terminal(box, **env):
    screen, terminal = os.openpty()
    argv = [BINARY, "run", "-s", box.name, "go"]
    subprocess.run(argv, env={**box.node.env, **env}, stdout=terminal, check=True)
    shown = b""
    while b"--chat" not in shown:
        shown += os.read(screen, 1 << 16)
    os.close(terminal)
    os.close(screen)
    return shown


def test_a_run_is_readable(node, box):
    text = node.cli("run", "--harness", box.harness, "--chat", "c7", "go").stdout.decode()
    for part in (
        "Scripted model",
        "→ compute_exec rm x",
        "\\u001b[2J42",
        "← denied",
        "not that one",
    ):
        assert part in text
    assert text.count("All done.") == 1 and "\x1b" not in text
    assert text.splitlines()[-1].startswith("Run completed · 3 iterations")
    assert text.endswith("--chat c7\n")


def test_colour_needs_a_terminal_and_honours_no_color(box):
    assert b"\x1b[" in on_terminal(box)
    assert b"\x1b[" not in on_terminal(box, NO_COLOR="1")


def test_a_message_comes_from_standard_input(node, box):
    done = node.cli("run", "-s", box.name, "--json", "-", stdin="\ufeffaño\r\ndos\r\n".encode())
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert (events[0]["type"], events[-1]["type"]) == ("run.started", "run.finished")
    assert [e["text"] for e in events if e.get("role") == "user"] == ["año\ndos"]


@pytest.mark.parametrize(
    "flags", [["-s", "nobody"], ["--agent", "nobody"], ["--provider", "nobody"]]
)
def test_a_run_that_cannot_start_has_both_ends_and_a_reason(node, box, flags):
    done = node.cli("run", "-s", box.name, *flags, "--json", "go", check=False)
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, events[0]["type"], events[-1]["status"]) == (
        1,
        "run.started",
        "failed",
    )
    assert "nobody" in events[-1]["error"]["message"] and b"nobody" in done.stderr


def test_ctrl_c_cancels_the_run(node, box):
    def sleeping():
        return box.exec("pgrep", "-x", "sleep", check=False).returncode == 0

    process = node.spawn(
        *("run", "-s", box.name, "--provider", "slow", "--json", "go"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    eventually(sleeping)
    process.send_signal(signal.SIGINT)
    last = json.loads(process.communicate(timeout=30)[0].splitlines()[-1])
    assert (process.returncode, last["status"]) == (1, "cancelled")
    eventually(lambda: not sleeping())
