"""`splox-node chat`, at a terminal and from a pipe."""

import json
import re
import shlex
import signal
import subprocess
from functools import partial

import pytest
from loop.chat_server import answer, delta, hang, refuse, shell, stream
from node import BINARY, eventually
from terminal import Terminal

ASK = {"hooks/tools.py": "def before(t, call):\n return t.Ask('sure?')"}
PROMPT = "\x1b[?2004h> "
UP, LEFT, BACKSPACE, CTRL_C, CTRL_D = "\x1b[A", "\x1b[D", "\x7f", "\x03", "\x04"


class ChatTerminal(Terminal):
    def __init__(self, node, *arguments):
        argv = ["setsid", "--ctty", "env", "--default-signal", BINARY, "chat", *arguments]
        env = {**node.env, "TERM": "xterm", "NO_COLOR": "1"}
        super().__init__(partial(subprocess.Popen, argv, env=env))
        self.questions = set()

    def next_question(self):
        """Waits for a question about another call, since each question may be drawn many times."""
        known = len(self.questions)
        while len(self.questions) == known:
            self.questions.update(
                re.findall(r"Allow \S+ \(.*?\)", self.until("a reason to deny] "))
            )

    def turn(self, keys):
        self.type(keys)
        return self.until(PROMPT)


@pytest.fixture
def terminal(chat, node):
    opened = []

    def start(*replies, where=("-s", chat.box.name)):
        chat.server.expect(*replies)
        opened.append(ChatTerminal(node, *where))
        opened[-1].until(PROMPT)
        return opened[-1]

    yield start
    for each in opened:
        each.close()
    assert not chat.server.faults


def asked(chat):
    return [m["content"] for m in chat.server.requests[-1]["messages"] if m["role"] == "user"]


def test_turns_share_one_ephemeral_sandbox_and_one_chat(chat, terminal):
    replies = shell("echo $((6 * 7)) > n"), answer("Saved."), shell("cat n"), answer("Read.")
    user = terminal(*replies, where=("--harness", chat.box.harness))
    first, second = user.turn("save\r"), user.turn("read\r")
    assert "Ada" in first and "Saved." in first
    assert "→ compute_exec cat n" in second and "    42" in second and "Ada" not in second
    assert asked(chat) == ["save", "read"]


def test_ctrl_d_restores_the_terminal_and_prints_a_command_that_continues(chat, node, terminal):
    user = terminal(answer("One."), answer("Two."))
    user.turn("first\r")
    user.type(CTRL_D)
    user.until("to continue this chat:\r\n")
    command = shlex.split(user.until("\r\n"))
    assert user.process.wait(60) == 0
    assert user.is_restored()
    node.cli(*command[1:], stdin=b"second")
    assert asked(chat) == ["first", "second"]


@pytest.mark.parametrize(
    "keys, message",
    [
        (f"añ日本語{BACKSPACE}{LEFT}{LEFT}o 🙂\r", "año 🙂日本"),
        ("one\\\rtwo\r", "one\ntwo"),
        ("one\x1b\rtwo\r", "one\ntwo"),
        ("see \x1b[200~é\r\tb\r\n\r\nc\n\nd\x1b[201~!\r", "see é\n\tb\n\nc\n\nd!"),
    ],
)
def test_a_message_arrives_as_edited_and_can_be_recalled(chat, terminal, keys, message):
    user = terminal(answer("One."), answer("Two."))
    user.turn(keys)
    user.turn(UP + "\r")
    assert asked(chat) == [message, message]


def test_ctrl_c_at_the_prompt_drops_the_message(chat, terminal):
    user = terminal(answer("One."))
    user.turn(f"never{LEFT}{CTRL_C}")
    user.turn(f"nor\\\rthis{CTRL_C}")
    user.turn("  \r")
    user.turn("kept\r")
    assert asked(chat) == ["kept"]


def test_text_streams_and_a_cancelled_or_failed_turn_leaves_the_chat_open(chat, terminal):
    user = terminal(stream(delta(content="Half"), hang), refuse(400, "no way"), answer("Whole."))
    user.type("one\r")
    user.until("Half")
    assert "Run cancelled" in user.turn(CTRL_C)
    assert chat.server.hung_up.wait(60)
    assert "no way" in user.turn("two\r")
    assert "Whole." in user.turn("three\r")
    assert " ".join(asked(chat)).split() == ["one", "two", "three"]


def test_parked_calls_are_decided_in_place_or_from_elsewhere(chat, node, terminal):
    chat.declare(ASK)
    user = terminal(shell(*[f"touch made{i}" for i in range(5)]), answer("Done."))
    user.type("go\ry\r")  # Typed ahead, so it approves nothing.
    for reply in ("\r", "Y\r", "not today\r"):
        user.next_question()
        user.type(reply)
    user.next_question()
    node.cli("runs", "approve", node.json("runs", "list")[0]["run"])
    user.next_question()
    assert "Run cancelled" in user.turn(CTRL_C)
    assert "Done." in user.turn("again\r")
    made = [name for name in chat.box.exec("ls").stdout.split() if name.startswith(b"made")]
    assert made == [b"made1", b"made3"]
    assert "not today" in chat.server.results()[2]


def test_losing_the_sandbox_ends_the_chat(chat, node, terminal):
    user = terminal()
    node.cli("sandbox", "rm", chat.box.name)
    user.type("anyone?\r")
    assert user.process.wait(60) == 1


def test_each_piped_line_is_a_turn_and_a_failed_one_shows_in_the_status(chat, node):
    chat.server.expect(answer("One."), refuse(400), answer("Three."))
    lines = "\ufeffaño\r\n\r\ntwo\nthree".encode()
    done = node.cli("chat", "-s", chat.box.name, "--json", stdin=lines, check=False)
    ends = [e for e in map(json.loads, done.stdout.splitlines()) if e["type"] == "run.finished"]
    assert [end["status"] for end in ends] == ["completed", "failed", "completed"]
    assert (done.returncode, len({end["chat"] for end in ends})) == (1, 1)
    assert "\n".join(asked(chat)).split("\n")[0] == "año"


def test_a_piped_line_approves_nothing_and_ctrl_c_ends_the_chat(chat, node):
    chat.declare(ASK)
    chat.server.expect(shell("touch made"))
    with node.spawn("chat", "-s", chat.box.name, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"go\ny\n")
        process.stdin.flush()
        eventually(lambda: b"waits for approval" in process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 1
    assert b"made" not in chat.box.exec("ls").stdout and len(chat.server.requests) == 1


def test_what_no_turn_could_survive_is_refused_at_once(chat, node):
    for arguments, stdin, status, reason in [
        (("-s", "absent"), b"", 1, b"absent"),
        ((), b"", 1, b"--harness"),
        (("-s", chat.box.name, "--token-budget", "x"), b"", 2, b"--token-budget"),
        (("-s", chat.box.name), b"x" * (9 << 20), 1, b"8 MiB"),
    ]:
        done = node.cli("chat", *arguments, stdin=stdin, check=False)
        assert done.returncode == status and reason in done.stderr, done.stderr
