"""`exec` as a member of a pipeline: its streams, signals and exit status."""

import json
import os
import random
import signal
import subprocess

import pytest
from node import BINARY, eventually

DATA = random.Random(1).randbytes(3 << 20)


def spawn(box, script, *flags, **options):
    return box.node.spawn("exec", "-s", box.name, *flags, "--", "sh", "-c", script, **options)


def is_running(box, name):
    return box.exec("pgrep", "-x", name, check=False).returncode == 0


@pytest.mark.parametrize(
    "words, status, said",
    [
        (["--", "sh", "-c", "exit 7"], 7, b""),
        (["--timeout", "0.1", "--", "sleep", "30"], 124, b"splox-node: "),
        (["-s", "nobody", "--", "true"], 125, b"nobody"),
        (["--", "/etc/passwd"], 126, b"/etc/passwd"),
        (["--", "no-such-program"], 127, b"no-such-program"),
    ],
)
def test_the_exit_status_tells_what_happened(node, words, status, said):
    done = node.cli("exec", *words, check=False)
    assert done.returncode == status and said in done.stderr
    assert b"remote exception" not in done.stderr


def test_options_reach_the_program(node):
    flags = ["--user", "root", "--cwd", "/tmp", "--env", "A=b c"]
    done = node.cli("exec", *flags, "--", "sh", "-c", 'echo "$(id -u) $PWD $A"')
    assert done.stdout == b"0 /tmp b c\n"


def test_input_passes_from_a_pipe_a_file_or_nothing(box, tmp_path):
    assert box.node.cli("exec", "-i", "-s", box.name, "--", "cat", stdin=DATA).stdout == DATA
    (tmp_path / "data").write_bytes(DATA)
    with open(tmp_path / "data", "rb") as file:
        assert spawn(box, "cat", "-i", stdin=file).communicate()[0] == DATA
    assert spawn(box, "cat", "-i").communicate()[0] == b""
    assert box.exec("cat", stdin=b"not asked for").stdout == b""


def test_a_terminal_is_read_and_left_blocking(box):
    keyboard, terminal = os.openpty()
    process = spawn(box, "head -n 2", "-i", stdin=terminal)
    os.write(keyboard, b"one\n")
    assert os.get_blocking(terminal)
    os.write(keyboard, b"two\n")
    assert process.communicate(timeout=30)[0] == b"one\ntwo\n"
    assert os.get_blocking(terminal)
    os.close(keyboard)
    os.close(terminal)


def test_a_non_blocking_output_loses_nothing(box):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    process = spawn(box, "head -c 5000000 /dev/zero", stdout=writer)
    os.close(writer)
    with open(reader, "rb") as output:
        assert len(output.read()) == 5000000
    assert process.wait() == 0


def test_a_program_may_leave_endless_input_unread(box):
    with open("/dev/zero", "rb") as zeros:
        process = spawn(box, "head -c 3; exit 4", "-i", stdin=zeros)
    assert (process.communicate(timeout=30)[0], process.returncode) == (b"\0\0\0", 4)


def test_a_slow_reader_holds_the_program_back(box):
    process = spawn(box, "timeout 1 head -c 200M /dev/zero; echo $? > held", stderr=subprocess.PIPE)
    assert eventually(lambda: box.exec("cat", "held", check=False).stdout) == b"124\n"
    assert len(process.communicate()[0]) < 32 << 20


def test_a_slow_program_holds_the_input_back(box, tmp_path):
    with open(tmp_path / "sparse", "w+b") as file:
        file.truncate(1 << 30)
        assert spawn(box, "head -c 1 >/dev/null; sleep 1", "-i", stdin=file).wait() == 0
        assert 0 < os.lseek(file.fileno(), 0, os.SEEK_CUR) < 32 << 20


def test_a_closed_output_ends_the_program_quietly(box):
    process = spawn(box, "exec yes", stderr=subprocess.PIPE)
    assert process.stdout.read(2) == b"y\n"
    process.stdout.close()
    assert (process.wait(30), process.stderr.read()) == (141, b"")
    eventually(lambda: not is_running(box, "yes"))


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_output_that_cannot_be_written_is_a_failure(node, redirection):
    argv = ["sh", "-c", f'"$0" exec -- echo hi {redirection}', BINARY]
    done = subprocess.run(argv, env=node.env, capture_output=True)
    assert done.returncode == 125 and b"cannot write" in done.stderr


def default_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.mark.parametrize("name", ["INT", "TERM", "HUP"])
def test_a_signal_is_passed_on(box, name):
    script = f"trap 'echo got; exit 9' {name}; echo ready; while :; do sleep 0.05; done"
    process = spawn(box, script, preexec_fn=default_signals)
    assert process.stdout.readline() == b"ready\n"
    process.send_signal(signal.Signals[f"SIG{name}"])
    assert (process.communicate(timeout=30)[0], process.returncode) == (b"got\n", 9)


def test_a_second_signal_gives_up_and_the_program_ends(box):
    script = "trap 'echo got' TERM; echo ready; while :; do sleep 0.05; done"
    process = spawn(box, script)
    for expected in (b"ready\n", b"got\n"):
        assert process.stdout.readline() == expected
        process.terminate()
    assert process.wait(30) == 143
    eventually(lambda: not is_running(box, "sh"))


def test_json_gives_one_object(node):
    done = node.cli(
        "--json", "exec", "sh", "-c", r"printf 'a\377'; echo e >&2; exit 3", check=False
    )
    assert done.returncode == 3
    assert json.loads(done.stdout) == {
        "exit_code": 3,
        "status": "exited",
        "message": None,
        "stdout": "a\ufffd",
        "stderr": "e\n",
        "omitted_bytes": 0,
    }
