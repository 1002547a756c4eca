"""`exec -t`, as typed on a real terminal."""

import fcntl
import os
import resource
import select
import signal
import termios

import pytest
from node import eventually

SHELL = ("env", "PS1=ready> ", "bash", "--norc")


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


class Console:
    def __init__(self, node, *words):
        self.master, self.device = os.openpty()
        termios.tcsetwinsize(self.master, (31, 97))
        self.before = termios.tcgetattr(self.device)
        self.unread = b""
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.device)
        self.process = node.spawn(
            "exec", *words, start_new_session=True, preexec_fn=take_terminal, **streams
        )

    def type(self, text):
        os.write(self.master, text.encode())

    def expect(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.master], [], [], 30)[0], self.unread
            self.unread += os.read(self.master, 1 << 16)
        seen, self.unread = self.unread.split(text.encode(), 1)
        return seen

    def ends_restored(self):
        status = self.process.wait(30)
        assert termios.tcgetattr(self.device) == self.before
        return status


@pytest.fixture
def console(box):
    made = []
    box.node.env["TERM"] = "vt220"

    def make(*argv, flags=("-s", box.name)):
        made.append(Console(box.node, "-it", *flags, "--", *argv))
        return made[-1]

    yield make
    for each in made:
        each.process.kill()
        each.process.wait()
        os.close(each.master)
        os.close(each.device)


def test_the_program_has_its_own_terminal_of_our_size_and_kind(console):
    script = 'echo $(stty size) $TERM "[$PAGER$EDITOR]" $(stat -Lc "%U %d" /dev/stdin) . > /dev/tty'
    session = console("sh", "-c", script)
    *facts, device = session.expect(" .\r\n").split()
    assert facts == [b"31", b"97", b"vt220", b"[]", b"user"]
    assert int(device) != os.fstat(session.device).st_dev
    assert session.ends_restored() == 0


def test_a_resize_reaches_the_program(console):
    session = console("sh", "-c", "trap 'stty size' WINCH; echo on; while :; do sleep 0.05; done")
    session.expect("on")
    for rows in (40, 12):
        termios.tcsetwinsize(session.master, (rows, 50))
        session.expect(f"{rows} 50")


def test_keys_stop_resume_and_interrupt_a_job_and_spare_the_shell(console):
    session = console(*SHELL)
    for keys, answer in [
        ("", "ready> "),
        ("sh -c 'echo $((6 * 7)); exec tr a-z A-Z'\r", "42"),
        ("\x1a", "Stopped"),
        ("", "ready> "),
        ("fg\r", "A-Z'"),
        ("again\r", "AGAIN"),
        ("\x03", "ready> "),
        ("echo status $?; exit 5\r", "status 130"),
    ]:
        session.type(keys)
        session.expect(answer)
    assert session.ends_restored() == 5


@pytest.mark.parametrize("name, status", [("TERM", 129), ("HUP", 129), ("QUIT", -3)])
def test_a_signal_ends_the_session_and_restores_the_terminal(console, name, status):
    session = console(*SHELL)
    session.expect("ready> ")
    assert termios.tcgetattr(session.device) != session.before
    session.process.send_signal(signal.Signals[f"SIG{name}"])
    assert session.ends_restored() == status


def test_every_failure_restores_the_terminal(console, sandbox):
    assert console("true", flags=("-s", "nobody")).ends_restored() == 125
    assert console("no-such-program").ends_restored() == 127
    assert console("cat", flags=("--timeout", "0.1")).ends_restored() == 124
    doomed = sandbox()
    session = console(*SHELL, flags=("-s", doomed.name))
    session.expect("ready> ")
    doomed.node.cli("sandbox", "rm", doomed.name)
    assert session.ends_restored() != 0


def test_a_client_that_dies_takes_the_program_along(console, box):
    session = console("sh", "-c", "echo on; exec tail -f /dev/null")
    session.expect("on")
    session.process.kill()
    eventually(lambda: box.exec("pgrep", "-x", "tail", check=False).returncode == 1)


def test_all_output_arrives_whatever_stays_in_the_background(box):
    script = "trap '' HUP; sleep 60 & seq 100000"
    done = box.node.cli("exec", "-t", "-s", box.name, "--", "sh", "-c", script)
    assert done.stdout == b"".join(b"%d\r\n" % n for n in range(1, 100001))


def test_the_end_of_piped_input_ends_every_reader(box):
    flags = ("exec", "-it", "-s", box.name, "--")
    assert b"7\r\n" in box.node.cli(*flags, "sh", "-c", "wc -c; cat", stdin=b"no line").stdout
    assert b"42\r\n" in box.node.cli(*flags, *SHELL, stdin=b"echo $((6 * 7))\n").stdout
