"""`exec -t`, as typed on a real terminal."""

import fcntl
import os
import resource
import signal
import termios
from functools import partial

import pytest
from node import eventually
from terminal import Terminal

SHELL = ("env", "PS1=ready> ", "bash", "--norc")


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
        signal.signal(number, signal.SIG_DFL)


class Console(Terminal):
    def __init__(self, node, *words):
        start = partial(
            node.spawn, "exec", *words, start_new_session=True, preexec_fn=take_terminal
        )
        super().__init__(start, size=(31, 97))

    def ends_restored(self):
        status = self.process.wait(30)
        assert self.is_restored()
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
        each.close()


def test_the_program_has_its_own_terminal_of_our_size_and_kind(console):
    script = 'echo $(stty size) $TERM "[$PAGER$EDITOR]" $(stat -Lc "%U %d" /dev/stdin) . > /dev/tty'
    session = console("sh", "-c", script)
    *facts, device = session.until(" .\r\n").split()
    assert facts == ["31", "97", "vt220", "[]", "user"]
    assert int(device) != os.fstat(session.device).st_dev
    assert session.ends_restored() == 0


def test_a_resize_reaches_the_program(console):
    session = console("sh", "-c", "trap 'stty size' WINCH; echo on; while :; do sleep 0.05; done")
    session.until("on")
    for rows in (40, 12):
        termios.tcsetwinsize(session.screen, (rows, 50))
        session.until(f"{rows} 50")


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
        session.until(answer)
    assert session.ends_restored() == 5


@pytest.mark.parametrize("name, status", [("TERM", 129), ("HUP", 129), ("QUIT", -3)])
def test_a_signal_ends_the_session_and_restores_the_terminal(console, name, status):
    session = console(*SHELL)
    session.until("ready> ")
    assert not session.is_restored()
    session.process.send_signal(signal.Signals[f"SIG{name}"])
    assert session.ends_restored() == status


def test_a_program_that_ignores_the_hang_up_is_left_and_ended(console, box):
    session = console("sh", "-c", "trap '' HUP; echo on; exec sleep 601")
    session.until("on")
    session.process.terminate()
    assert session.ends_restored() == 129
    eventually(lambda: box.exec("pgrep", "-f", "sleep 601", check=False).returncode == 1)


def test_every_failure_restores_the_terminal(console, sandbox):
    assert console("true", flags=("-s", "nobody")).ends_restored() == 125
    assert console("no-such-program").ends_restored() == 127
    assert console("cat", flags=("--timeout", "0.1")).ends_restored() == 124
    doomed = sandbox()
    session = console(*SHELL, flags=("-s", doomed.name))
    session.until("ready> ")
    doomed.node.cli("sandbox", "rm", doomed.name)
    assert session.ends_restored() != 0


def test_a_client_that_dies_takes_the_program_along(console, box):
    session = console("sh", "-c", "echo on; exec tail -f /dev/null")
    session.until("on")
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
