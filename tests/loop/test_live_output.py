"""A command's output reaches those who follow a run while the command still runs."""

import json

import pytest
from loop.chat_server import answer, shell, use
from node import Node
from supervisor.checkpoints.agents import create, provider

SECRET = "sesame-0123456789"
HOLD = "until rm release 2>/dev/null; do sleep 0.02; done"
PYTHON_HOLD = f"import os; _ = os.system({HOLD!r})"


@pytest.fixture(scope="module")
def node(server):
    config = '[secrets.PIN]\nenv = "PIN"\n' + provider(server)
    with Node(config, env={"PIN": SECRET}) as running:
        yield running


@pytest.fixture(scope="module")
def box(node):
    return create(node, "dev", "--secret", "PIN")


def follow(server, box, reply, awaited, *flags):
    """All lines of a run whose command is released only once `awaited` has been shown."""
    server.expect(reply, answer("done"))
    lines = []
    with box.node.spawn("run", "-s", box.name, *flags, "go", text=True) as client:
        for line in client.stdout:
            lines.append(line)
            if awaited in line:
                box.exec("touch", "release")
                return lines + client.stdout.readlines()
    raise AssertionError(lines)


def pieces(lines):
    return [event for event in map(json.loads, lines) if event["type"] == "output.delta"]


def text_of(deltas, stream):
    return "".join(delta["text"] for delta in deltas if delta["stream"] == stream)


@pytest.mark.parametrize(
    "tool, arguments",
    [
        ("compute_exec", {"command": f"echo $((6 * 7))x; {HOLD}; echo later"}),
        ("compute_shell", {"command": f"echo $((6 * 7))x; {HOLD}; echo later"}),
        ("compute_python", {"code": f"print(f'{{6 * 7}}x')\n{PYTHON_HOLD}\nprint('later')"}),
    ],
)
def test_output_comes_before_the_result_and_is_not_stored(server, box, tool, arguments):
    lines = follow(server, box, use((tool, arguments)), "42x", "--json")
    deltas = pieces(lines)
    assert text_of(deltas, "stdout") == "42x\nlater\n" and "42x\\nlater" in server.results()[0]
    assert [delta["piece"] for delta in deltas] == list(range(len(deltas)))
    assert [delta["last"] for delta in deltas] == [False] * (len(deltas) - 1) + [True]
    stored = box.node.json("runs", "show", deltas[0]["run"])["events"]
    assert "output.delta" not in {event["type"] for event in stored}


def test_run_prints_each_line_once_as_a_terminal_would_leave_it(server, box):
    command = rf"printf '1%%\r\033[1m10''0%%\033[0m\n\033]0;t\a\n'; {HOLD}; echo la''ter"
    shown = "".join(follow(server, box, shell(command), "┆ 100%"))
    assert (shown.count("100%"), shown.count("later")) == (1, 1) and "\x1b" not in shown


def test_a_secret_that_is_split_between_pieces_is_redacted(server, box):
    command = f"echo $((6 * 7))x; printf %s ${{PIN%-*}}; {HOLD}; echo -${{PIN#*-}}; echo é >&2"
    deltas = pieces(follow(server, box, shell(command), "42x", "--json"))
    assert (text_of(deltas, "stdout"), text_of(deltas, "stderr")) == ("42x\n[secret PIN]\n", "é\n")


def test_a_flood_is_thinned_out_and_says_so(server, box):
    lines = follow(server, box, shell(f"seq 2000000; {HOLD}"), "┆ 2000000")
    assert len(lines) < 200_000 and any("some output is not shown" in line for line in lines)


def test_nothing_is_shown_that_a_hook_could_hide(server, node):
    box = create(node, "hooked")
    hook = "def after(t, result):\n    return 'hidden'\n"
    box.ok("compute_write_file", path="harness/programs/splox/hooks/tools.py", content=hook)
    server.expect(shell("echo $((6 * 7))x; sleep 1.5"), answer("done"))
    assert "42x" not in json.dumps(box.run("go")) and server.results() == ["hidden"]
