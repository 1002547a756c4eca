"""compute_shell keeps its state through whatever a command does."""

import json
import uuid

import pytest
from node import eventually


@pytest.fixture
def shell(box):
    name = uuid.uuid4().hex
    return lambda command, **more: box.ok("compute_shell", command=command, shell=name, **more)


def sleeps(box):
    return sorted(box.sh("ps -C sleep -o args= || true").splitlines())


def test_directory_variables_functions_and_aliases_persist(shell, box):
    first = shell("cd /tmp; plain=1; export shared=2; declare -A m=([k]=3); f() { echo 4; }")
    assert (first["exit_code"], first["status"], first["restarted"]) == (0, "exited", False)
    shell("alias five='echo 5'")
    command = "echo $PWD $plain $(printenv shared) ${m[k]} $(f); five"
    assert shell(command)["stdout"] == "/tmp 1 2 3 4\n5\n"
    assert box.ok("compute_shell", command="echo $PWD$plain")["stdout"] == "/home/user\n"


@pytest.mark.parametrize(
    "command, code",
    [
        ("PS1=x; unset PROMPT_COMMAND", 0),
        ("PROMPT_COMMAND='echo noise; false'; PS1='$(echo more)'", 0),
        ("exec >/dev/null 2>&1 <&-", 0),
        ("(exit 4)", 4),
        ('echo "never closed', 2),
        ("for i in 1; do", 2),
        ("cat <<END\nno end", 0),
        ("cat; read -r line", 1),
        ("printf() { :; }; alias command=false export=false; PATH=", 0),
        ("set -C; set -u; echo $unset", 1),
        ("break; return 3", 3),
        ("echo 'wow!' \"hi!x\"", 0),
        ("no-such-program", 127),
    ],
)
def test_the_status_travels_apart_and_the_state_survives(shell, command, code):
    shell("keep=5")
    assert shell(command)["exit_code"] == code
    after = shell("echo $keep; echo e >&2")
    assert (after["stdout"], after["stderr"], after["restarted"]) == ("5\n", "e\n", False)


@pytest.mark.parametrize(
    "command, code, status",
    [
        ("set -eu; echo last; (exit 3); echo no", 3, "exited"),
        ("echo last; tail -f /dev/null & exit 9", 9, "exited"),
        ("exec echo last", 0, "exited"),
        ("echo last; kill -9 $$", 137, "signaled"),
    ],
)
def test_a_shell_that_ends_gives_its_status_and_restarts(shell, command, code, status):
    shell("keep=5")
    ended = shell(command)
    assert (ended["exit_code"], ended["status"], ended["stdout"]) == (code, status, "last\n")
    assert "new one" in ended["message"]
    again = shell("echo ${keep-gone}")
    assert (again["stdout"], again["restarted"]) == ("gone\n", True)
    assert not shell("true")["restarted"]


@pytest.mark.parametrize(
    "command",
    [
        "sleep 41",
        "(setsid sleep 42 &); (trap '' INT TERM; sleep 43) | cat",
        "f() { while :; do :; done; }; f",
        "while :; do x=$(sleep 44); done",
        "sleep 45 & wait",
    ],
)
def test_a_timeout_ends_the_command_and_nothing_else(sandbox, command):
    box = sandbox()
    box.ok("compute_shell", command="keep=5; sleep 40 &")
    result = box.ok("compute_shell", command=f"echo begun; {command}; touch after", timeout=1)
    assert (result["status"], result["exit_code"], result["stdout"]) == ("timeout", 124, "begun\n")
    assert sleeps(box) == ["sleep 40"]
    assert box.ok("compute_shell", command="echo $keep; ls")["stdout"] == "5\ntools\n"


def test_a_shell_that_cannot_be_interrupted_is_replaced(shell):
    result = shell("trap '' 63; while :; do :; done", timeout=0.5)
    assert result["status"] == "timeout" and "new one" in result["message"]
    assert shell("true")["restarted"]


def test_a_caller_that_leaves_ends_its_command(sandbox, node):
    box = sandbox()
    arguments = json.dumps({"command": "keep=5; sleep 46; touch after"})
    with node.spawn("call", "-s", box.name, "compute_shell", arguments) as client:
        eventually(lambda: sleeps(box))
        client.kill()
    assert box.ok("compute_shell", command="echo $keep; ls")["stdout"] == "5\ntools\n"
    assert sleeps(box) == []


def test_background_output_neither_blocks_nor_shows_in_later_calls(shell):
    shell("(until test -e go; do sleep 0.01; done; seq 300000; touch done) &")
    command = "touch go; until test -e done; do sleep 0.01; done; echo mine"
    assert shell(command)["stdout"] == "mine\n"


def test_long_commands_and_long_output(shell):
    result = shell(f"x={'a' * 1_000_000}; echo ${{#x}}; printf '\\0\\xff'; seq 100000")
    assert result["stdout"].startswith("1000000\n\ufffd\ufffd1\n")
    assert result["stdout"].endswith("\n100000\n") and result["omitted_bytes"] > 500_000


def test_commands_get_clean_signals_and_three_descriptors(shell):
    assert shell("grep -E '^Sig(Blk|Ign)' /proc/self/status")["stdout"].count("0" * 16) == 2
    assert shell("ls /proc/self/fd")["stdout"] == "0\n1\n2\n3\n"  # The last is ls's own.


def test_a_shell_works_without_bash(sandbox):
    box = sandbox()
    box.sh("rm /bin/bash", user="root")
    for command in ("keep=5", 'echo "never closed', "sleep 47"):
        box.ok("compute_shell", command=command, timeout=1)
    assert box.ok("compute_shell", command="echo $keep")["stdout"] == "5\n"


def test_running_out_of_memory_is_named(sandbox):
    box = sandbox("--memory", "64M")
    result = box.ok("compute_shell", command="keep=5; python3 -c 'b\"m\" * (200 << 20)'")
    assert result["status"] == "oom" and "64 MiB" in result["message"]
    assert box.ok("compute_shell", command="(exit 137)")["status"] == "exited"


def test_a_name_is_not_a_path(box):
    assert box.error("compute_shell", command="true", shell="../x")["kind"] == "invalid_arguments"
