"""compute_shell with `op`."""

import host
import pytest
from node import Node, eventually

PATIENT = 120  # A call that failed to see a program wait would outlast the limit of Node.cli.


class Terminal:
    def __init__(self, box, command="", **more):
        self.box = box
        self.opened = self.ask("open", command=command, **more)
        self.id = self.opened["session_id"]

    def ask(self, op, **more):
        named = {} if op == "open" else {"session_id": self.id}
        return self.box.ok("compute_shell", op=op, **{"timeout_seconds": PATIENT, **named, **more})

    def type(self, chars, **more):
        return self.ask("write", chars=chars, **more)["output"]


def listed(box):
    return {each["session_id"]: each for each in box.ok("compute_shell", op="list")["sessions"]}


@pytest.mark.parametrize("shell", ["", "bash", "sh"])
def test_a_shell_has_a_terminal_and_keeps_its_state(box, shell):
    terminal = Terminal(box, shell, workdir="/tmp")
    assert terminal.opened["status"] == "alive" and terminal.opened["output"].endswith("$ ")
    terminal.type("export KEPT=año; cd ../usr\n")
    shown = terminal.type('echo "$KEPT:$OLDPWD:$PWD:$(id -un):$TERM:$(stty size)"; tty\n')
    assert "año:/tmp:/usr:user:xterm:50 200\r\n/dev/pts/" in shown


def test_a_write_waits_through_a_silence_for_the_next_prompt(box):
    assert "42\r\n" in Terminal(box).type("sleep 1.3; echo $((6 * 7))\n")


def test_later_writes_reach_the_program_that_was_started(box):
    terminal = Terminal(box)
    assert terminal.type("python3 -q\n").endswith(">>> ")
    assert "1267650600228229401496703205376\r\n" in terminal.type("2 ** 100\n")
    assert terminal.type("import getpass; print(getpass.getpass()[::-1])\n").endswith("Password: ")
    hidden = terminal.type("secret\n")
    assert "terces" in hidden and "secret" not in hidden


def test_control_characters_act_as_keys(node, box):
    terminal = Terminal(box)
    assert terminal.ask("write", chars="sleep 971\n", timeout_seconds=0.1)["status"] == "alive"
    eventually(lambda: host.running(node, "sleep 971"))
    terminal.type("\x03")
    assert not host.running(node, "sleep 971") and "=130\r\n" in terminal.type("echo =$?\n")
    counter = Terminal(box, "wc -l; exit 4")
    counter.type("a\nb\n")
    ended = counter.ask("write", chars="\x04")
    assert (ended["status"], ended["exit_code"], ended["output"]) == ("closed", 4, "2\r\n")
    error = box.error("compute_shell", op="write", session_id=counter.id, chars="x")
    assert "closed, so nothing was typed" in error["message"]


def test_an_interrupt_overtakes_input_that_is_not_read(node, box):
    terminal = Terminal(box, "exec sleep 972", timeout_seconds=0)
    terminal.type("unread\n" * 50000, timeout_seconds=0.2)
    assert terminal.ask("write", chars="\x03")["exit_code"] == 130


def test_read_consumes_the_output_and_peek_does_not(box):
    script = r"printf 'one \xe2\x82'; until [ -e more ]; do sleep 0.02; done; printf '\xac two'"
    terminal = Terminal(box, script, timeout_seconds=0)
    assert (terminal.opened["output"] or terminal.ask("read")["output"]) == "one "
    box.sh("touch more")
    eventually(lambda: terminal.ask("peek")["status"] == "closed")
    assert listed(box)[terminal.id]["unread"] is True
    assert terminal.ask("peek")["output"] == "one € two"
    assert [terminal.ask("read")["output"] for _ in range(2)] == ["€ two", ""]
    assert terminal.ask("peek")["output"] == "one € two" and terminal.id not in listed(box)


def test_long_output_keeps_both_ends_and_long_input_arrives_whole(box):
    flood = Terminal(box, "seq 100000").opened
    assert flood["output"].startswith("1\r\n2\r\n") and flood["output"].endswith("\n100000\r\n")
    assert flood["omitted_bytes"] == 688895 - 32768
    terminal = Terminal(box, "stty -echo; wc -c")
    error = box.error("compute_shell", op="write", session_id=terminal.id, chars="x" * 4096 + "\n")
    assert "4,095 bytes" in error["message"]
    assert terminal.type(("x" * 4095 + "\n") * 50 + "\x04") == "204800\r\n"


def test_kill_ends_all_that_the_terminal_started_and_no_other(node, box):
    other, terminal = Terminal(box), Terminal(box, "bash")
    terminal.type("sleep 973 & (setsid sleep 974 &)\n")
    eventually(lambda: host.running(node, "sleep 973") and host.running(node, "sleep 974"))
    assert (listed(box)[terminal.id]["command"], listed(box)[terminal.id]["status"]) == (
        "bash",
        "alive",
    )
    killed = terminal.ask("kill")
    assert (killed["session_id"], killed["status"], killed["target"]) == (terminal.id, "closed", "")
    assert not host.running(node, "sleep 973") and not host.running(node, "sleep 974")
    assert terminal.id not in listed(box) and other.id in listed(box)
    assert terminal.ask("kill")["status"] == "closed"


def test_closed_terminals_do_not_pile_up_and_no_id_returns(sandbox):
    box = sandbox()
    ids = [Terminal(box, "true").id for _ in range(12)]
    assert len(set(ids)) == 12
    eventually(lambda: box.sh("cat /proc/[0-9]*/comm 2>&1 | grep -c splox-session") == "9\n")
    assert "no terminal" in box.error("compute_shell", op="read", session_id=ids[0])["message"]


@pytest.mark.parametrize(
    "arguments, said",
    [
        ({}, '"command"'),
        ({"op": "read"}, '"session_id" is required'),
        ({"op": "read", "session_id": "../shell-main"}, "no terminal"),
        ({"op": "write", "session_id": "sh-1", "command": "ls"}, 'use "chars"'),
        ({"session_id": "sh-1", "command": "ls"}, '"session_id" is only for'),
        ({"workdir": "/tmp", "command": "ls"}, '"workdir" is only for'),
        ({"op": "open", "workdir": "nowhere"}, "/home/user/nowhere"),
        ({"op": "open", "command": "a\0b"}, "NUL"),
    ],
)
def test_a_bad_call_is_explained(box, arguments, said):
    assert said in box.error("compute_shell", **arguments)["message"]


def test_a_terminal_outlives_the_supervisor_and_is_hung_up_at_a_stop():
    with Node() as node:
        box = node.sandbox()
        terminal = Terminal(box)
        terminal.type("kept=5; trap 'echo clean > left' EXIT\n")
        node.kill()
        node.start()
        assert "25\r\n" in terminal.type("echo $((kept * kept))\n")
        node.cli("sandbox", "stop", box.name)
        node.cli("sandbox", "start", box.name)
        assert box.sh("cat left") == "clean\n" and listed(box) == {}
