"""Commands and their output, through compute_exec and through `exec`."""

import json
import subprocess

import host
import pytest
from node import eventually

KEPT = 32 << 10


@pytest.fixture(params=["compute_exec", "exec"])
def run(request, box):
    """Runs a script, and gives its status, exit code and output."""

    def by_tool(script, timeout=120):
        return box.ok("compute_exec", command=script, timeout=timeout)

    def by_exec(script, timeout=120):
        flags = ("--json", "-s", box.name, "--timeout", str(timeout))
        return json.loads(
            box.node.cli("exec", *flags, "--", "bash", "-c", script, check=False).stdout
        )

    def either(*args, **options):
        result = (by_exec if request.param == "exec" else by_tool)(*args, **options)
        return result["status"], result["exit_code"], result["stdout"]

    yield either
    box.sh("kill -9 -1; rm -f go done; true")


@pytest.fixture(params=["compute_exec", "exec"])
def client(request, box):
    """Starts a script, and gives the client's process."""

    def start(script):
        if request.param == "exec":
            return box.node.spawn("exec", "-s", box.name, "--", "bash", "-c", script)
        return box.node.spawn(
            "call", "-s", box.name, "compute_exec", json.dumps({"command": script})
        )

    return start


def test_a_call_ends_with_its_shell_and_background_jobs_live_on(node, run):
    assert run("sleep 940 & echo launched") == ("exited", 0, "launched\n")
    eventually(lambda: host.running(node, "sleep 940"))


def test_a_background_job_may_keep_printing(run):
    job = "until [ -e go ]; do sleep 0.02; done; seq 500000 && seq 500000 >&2 && touch done"
    assert run(f"({job}) &") == ("exited", 0, "")
    assert run("touch go; until [ -e done ]; do sleep 0.02; done", timeout=30) == ("exited", 0, "")


def test_a_job_that_never_stops_printing_does_not_hold_the_call(node, run):
    assert run("yes chatter >&2 & echo out") == ("exited", 0, "out\n")
    eventually(lambda: host.running(node, "yes chatter"))


def test_a_time_out_ends_every_descendant_and_nothing_else(node, run):
    run("sleep 940 &")
    script = "echo begun; (setsid sleep 941 &); (trap '' TERM; sleep 942) | cat"
    assert run(script, timeout=1) == ("timeout", 124, "begun\n")
    assert [host.running(node, f"sleep {n}") for n in (940, 941, 942)] == [True, False, False]


def test_killing_the_client_ends_every_descendant_and_nothing_else(node, box, client):
    box.sh("sleep 950 &")
    with client("(setsid sleep 951 &); trap '' TERM HUP; sleep 952; true") as caller:
        eventually(lambda: host.running(node, "sleep 951") and host.running(node, "sleep 952"))
        caller.kill()
    eventually(lambda: not host.running(node, "sleep 951") and not host.running(node, "sleep 952"))
    assert host.running(node, "sleep 950")


def test_a_command_may_read_its_own_output_pipe(run):
    script = "cat /dev/stdout >/dev/null & sleep 0.005; seq 300000; sleep 0.005; kill $!; exit 3"
    for _ in range(20):
        assert run(script, timeout=20)[:2] == ("exited", 3)


def test_stdin_is_dev_null(run):
    assert run("cat; read -r x; echo $?; readlink /proc/$$/fd/0")[2] == "1\n/dev/null\n"


def test_no_pager_or_editor_waits(run):
    script = """cd $(mktemp -d); git init -q; git commit -q --allow-empty -m first
    git --paginate log --format=%s; git commit --allow-empty 2>/dev/null; echo $?"""
    assert run(script) == ("exited", 0, "first\n1\n")


def test_a_heredoc_without_a_final_newline_runs_as_written(run):
    text = "$HOME `id` 'a' \"b\" \\n !! año\n"
    assert run(f"cat <<'END'\n{text}END")[2] == text


def test_a_signal_is_told_from_an_exit(run):
    assert run("kill -TERM $$")[:2] == ("signaled", 143)
    assert run("exit 143")[:2] == ("exited", 143)


def test_orphans_leave_no_zombies_and_take_no_status(run):
    assert run("for i in {1..50}; do (true &); done; exit 7")[1] == 7
    eventually(lambda: run("cat /proc/[0-9]*/stat 2>/dev/null | grep -c ') Z '")[2] == "0\n")


def test_a_character_split_across_writes_is_whole(run):
    assert run(r"printf '\xe2\x82'; sleep 0.05; printf '\xac'")[2] == "€"


@pytest.mark.parametrize("size", [(128 << 10) - 1, 128 << 10, (128 << 10) + 1, 1 << 20])
def test_a_command_of_any_length_up_to_the_limit_runs_as_written(box, size):
    start, end = "echo $# $0; wc -mc <<'END'\n", "\nEND"
    room = size - len(start + end)
    text = "$1€" * (room // 5) + "x" * (room % 5)
    assert box.sh(start + text + end).split() == ["0", "bash", str(len(text) + 1), str(room + 1)]


@pytest.mark.parametrize(
    "command, success, cause",
    [("true", True, "ok"), ("exit 3", False, "nonzero_exit"), ("kill $$", False, "signal")],
)
def test_a_result_says_whether_and_why_it_succeeded(box, command, success, cause):
    for target in "", "sandbox":
        result = box.ok("compute_exec", command=command, target=target)
        assert result["success"] is success and result["cause"] == cause


def test_a_command_may_start_with_a_dash(box):
    result = box.ok("compute_exec", command="--version; echo next")
    assert result["stdout"] == "next\n"
    assert "--version: command not found" in result["stderr"]


@pytest.mark.parametrize(
    "arguments, kind, said",
    [
        (lambda: {"command": "#" * ((1 << 20) + 1)}, "invalid_arguments", "1 MiB"),
        (lambda: {"stdin": "x" * ((16 << 20) + 1)}, "invalid_arguments", "16 MiB"),
        (lambda: {"command": "a\0b"}, "invalid_arguments", "NUL"),
        (lambda: {"env": {"A=B": "c"}}, "invalid_arguments", '"A=B"'),
        (lambda: {"env": {"A": "x" * (128 << 10)}}, "invalid_arguments", "128 KiB"),
        (lambda: {"env": {"A": 1}}, "invalid_arguments", '"env.A" must be string'),
        (lambda: {"timeout": 0}, "invalid_arguments", '"timeout" must be above 0'),
        (lambda: {"user": "bin"}, "invalid_arguments", '"user" must be one of'),
        (lambda: {"timout": 1}, "invalid_arguments", 'Did you mean "timeout"'),
        (lambda: {"cwd": "año"}, "failed", "/home/user/año: No such file"),
    ],
)
def test_a_call_that_cannot_run_says_why(box, arguments, kind, said):
    error = box.error("compute_exec", **{"command": "true", **arguments()})
    assert error["kind"] == kind
    assert said in error["message"]


def test_directory_variables_and_input_arrive_untouched(box):
    box.sh("mkdir -p 'a $b'")
    options = {"cwd": "~/a $b", "env": {"V": "$(id) 'ñ'\n"}, "stdin": "x\r\ny"}
    assert box.sh('pwd; printf %s "$V"; cat', **options) == "/home/user/a $b\n$(id) 'ñ'\nx\r\ny"


@pytest.mark.parametrize("shift", range(4))
def test_long_output_is_cut_between_characters(box, shift):
    text = "x" * shift + "😀" * 20000 + "y" * shift
    result = box.ok("compute_exec", command="cat", stdin=text)
    head, _, tail = result["stdout"].split("\n")
    assert text.startswith(head) and text.endswith(tail)
    assert len((head + tail).encode()) + result["omitted_bytes"] == len(text.encode())


def test_invalid_bytes_are_replaced_in_text_and_raw_through_exec(box):
    script = r"printf 'a\xff\0b'; printf '\xc3' >&2"
    result = box.ok("compute_exec", command=script)
    assert (result["stdout"], result["stderr"]) == ("a\ufffd\ufffdb", "\ufffd")
    done = box.exec("bash", "-c", script)
    assert (done.stdout, done.stderr) == (b"a\xff\0b", b"\xc3")
    missing = box.exec(b"gone\xfe", check=False)
    assert missing.returncode == 127
    assert "gone\ufffd" in missing.stderr.decode()


def test_500_mb_leave_the_supervisors_memory_flat(node, box):
    script = "echo first; head -c 500000000 /dev/zero | tr '\\0' x; echo last; exit 6"
    host.forget_peak_memory(node)
    before = host.peak_memory(node)
    result = box.ok("compute_exec", command=script)
    assert (result["exit_code"], result["omitted_bytes"]) == (6, 500_000_011 - KEPT)
    assert result["stdout"].startswith("first\nxx") and result["stdout"].endswith("xxlast\n")
    with node.spawn("exec", "-s", box.name, "--", "bash", "-c", script) as caller:
        assert subprocess.check_output(["wc", "-c"], stdin=caller.stdout) == b"500000011\n"
    assert caller.returncode == 6
    assert host.peak_memory(node) - before < 16 << 20


def test_a_reader_that_stalls_holds_up_nobody_else(node, sandbox):
    box = sandbox()
    with node.spawn("exec", "-s", box.name, "--", "yes", "unread") as stalled:
        assert stalled.stdout.read(7) == b"unread\n"
        assert box.sh("echo same sandbox") == "same sandbox\n"
        assert node.cli("exec", "--", "echo", "another").stdout == b"another\n"
        node.cli("sandbox", "stop", box.name)
        assert not host.running(node, "yes unread")
        stalled.kill()


def test_the_supervisor_keeps_no_descriptor_of_a_finished_call(node, sandbox):
    box = sandbox()
    box.sh("true")
    eventually(lambda: node.json("status")["ending_sandboxes"] == 0)
    before = host.descriptors(node)
    for _ in range(25):
        box.sh("sleep 0.01 &")
        box.sh("python3 -c 'from tools.compute import compute_exec as c; c(\"true\")'")
        box.ok("compute_exec", command="sleep 9", timeout=0.001)
        box.exec("missing", check=False)
        node.cli("exec", "-i", "--", "cat", stdin=b"x")
    eventually(lambda: host.descriptors(node) <= before + 1)
