import contextlib
import os
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from node import eventually
from stepping import Stepper

FORK_UNTIL_REFUSED = """
import os, signal
children = []
try:
    while len(children) < 100:
        children.append(os.fork() or signal.pause())
except BlockingIOError:
    pass
for child in children:
    os.kill(child, signal.SIGKILL)
    os.waitpid(child, 0)
print(len(children))
"""

KEEP_THE_TABLE_FULL = """
import os, signal, time
while True:
    try:
        os.fork() or signal.pause()
    except BlockingIOError:
        time.sleep(0.001)
"""


def setting(box, *names):
    """From the sandbox's cgroups, by the setting's names on v2 and v1."""
    pid = box.node.json("sandbox", "inspect", box.name)["pid"]
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                return Path(f"/sys/fs/cgroup/{controllers}{path}/{name}").read_text().split()[0]
    raise AssertionError(f"no cgroup has {names}")


def test_a_sandbox_that_asks_for_nothing_has_limits(box):
    assert setting(box, "memory.max", "memory.limit_in_bytes") == str(2 << 30)
    assert setting(box, "pids.max") == "1024"
    assert 9 << 30 < int(box.sh("df -B1 --output=size ~ | tail -1")) <= 10 << 30
    assert int(box.sh("df -B1 --output=size /dev/shm | tail -1")) == 512 << 20


def test_the_cpu_limit_reaches_the_cgroup(sandbox):
    assert setting(sandbox("--cpus", "1.5"), "cpu.max", "cpu.cfs_quota_us") == "150000"


def test_passing_the_memory_limit_is_oom_and_the_next_call_works(sandbox):
    box = sandbox("--memory", "48M")
    result = box.ok("compute_exec", command="python3 -c 'b\"x\" * (200 << 20)'")
    assert result["status"] == "oom"
    assert "48 MiB" in str(result)
    after = box.ok("compute_exec", command="exit 137")
    assert (after["status"], after["exit_code"]) == ("exited", 137)


def test_the_process_limit_holds_and_the_next_call_works(sandbox):
    box = sandbox("--pids", "24")
    assert 12 < int(box.exec("python3", "-c", FORK_UNTIL_REFUSED).stdout) < 24
    assert box.sh("echo next") == "next\n"


@pytest.mark.parametrize("named", [True, False])
def test_the_disk_is_one_quota_for_the_whole_tree(node, sandbox, named):
    target = ("-s", sandbox("--disk", "32M").name) if named else ("--disk", "32M")
    script = """head -c 40M /dev/zero > ~/big; wc -c < ~/big
    head -c 4M /dev/zero > /var/tmp/more || echo full
    rm ~/big && echo ok > /tmp/small && cat /tmp/small"""
    done = node.cli("exec", *target, "--", "sh", "-c", script)
    size, *rest = done.stdout.split()
    assert 16 << 20 < int(size) <= 32 << 20
    assert rest == [b"full", b"ok"]
    assert b"No space left" in done.stderr


def run_in(box, tool, command, **options):
    """The result of a shell command, through any of the tools that run one."""
    if tool == "compute_job":
        job = box.ok("compute_exec", command=command, background=True)["job"]
        return box.ok(tool, job=job, action="wait")
    if tool == "compute_python":
        code = f"import subprocess\nsubprocess.run(['bash', '-c', {command!r}], check=True)"
        return box.ok(tool, code=code, **options)
    if tool == "exec":
        flags = [f"--timeout={options['timeout']}"] if options else []
        done = box.node.cli(
            "exec", "-s", box.name, *flags, "--", "bash", "-c", command, check=False
        )
        return {"message": done.stderr.decode().partition("splox-node: ")[2]}
    return box.ok(tool, command=command, **options)


TOOLS = ["compute_exec", "compute_job", "compute_shell", "compute_python", "exec"]
BREACHES = {
    "memory limit of 64 MiB": "tail /dev/zero",
    "process limit of 24": f"python3 -c '{FORK_UNTIL_REFUSED}exit(1)'",
    "disk limit of 16 MiB": "head -c 20M /dev/zero > big || (rm big; false)",
    "/dev/shm is full at 16 MiB": "head -c 20M /dev/zero > /dev/shm/big",
    "limit on open files": "python3 -c 'import os\nwhile True: os.dup(0)'",
}


@pytest.mark.parametrize("tool", TOOLS)
def test_each_limit_is_reported_as_itself(sandbox, tool):
    box = sandbox("--memory", "64M", "--pids", "24", "--disk", "16M")
    for limit, command in BREACHES.items():
        message = run_in(box, tool, command)["message"]
        assert [named for named in BREACHES if named in message] == [limit]
        box.sh("rm -f /dev/shm/big")
    assert not run_in(box, tool, "echo plain >&2; false").get("message")


@pytest.mark.parametrize("tool", ["compute_exec", "compute_shell", "exec"])
def test_a_time_out_names_the_cpu_limit_only_if_that_slowed_the_command(sandbox, box, tool):
    spin = "sh -c 'while :; do :; done'"
    assert (
        "CPU limit of 0.2." in run_in(sandbox("--cpus", "0.2"), tool, spin, timeout=0.4)["message"]
    )
    assert "CPU" not in run_in(box, tool, spin, timeout=0.1)["message"]


@pytest.mark.parametrize("tool", ["compute_exec", "compute_shell", "compute_python"])
def test_output_is_cut_and_the_rest_counted(box, tool):
    result = run_in(box, tool, "head -c 5000000 /dev/zero | tr '\\0' x")
    assert 30_000 < len(result["stdout"]) < 34_000
    assert 0 <= result["omitted_bytes"] + len(result["stdout"]) - 5_000_000 < 100


def test_a_file_tool_names_the_disk_limit(sandbox):
    error = sandbox("--disk", "16M").error(
        "compute_write_file", path="big", content="x" * (15 << 20)
    )
    assert "disk limit of 16 MiB" in error["message"]


def test_open_files_have_a_limit_that_not_even_root_can_pass(box):
    most = min(65536, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    script = "ulimit -Sn; ulimit -Hn; ! ulimit -n $(($(ulimit -Hn) + 1))"
    assert box.sh(script, user="root").split() == [str(min(16384, most)), str(most)]


def init_pid(box):
    return box.node.json("sandbox", "inspect", box.name)["pid"]


@pytest.mark.alone
def test_pid_1_survives_when_many_small_processes_use_up_the_memory(sandbox):
    box = sandbox("--memory", "16M")
    pid = init_pid(box)
    reply = box.call("compute_exec", command="for n in $(seq 300); do sleep 60 & done", timeout=20)
    assert "memory limit of 16 MiB" in str(reply)
    eventually(lambda: "'exited'" in str(box.call("compute_exec", command="kill -9 -1; true")))
    assert (box.sh("echo next"), init_pid(box)) == ("next\n", pid)


def test_pid_1_keeps_its_low_oom_score_at_each_step_of_starting_a_worker(sandbox):
    box = sandbox()
    process = Path(f"/proc/{init_pid(box)}")
    children = process / f"task/{process.name}/children"
    own = int((process / "oom_score_adj").read_text())
    known, init = set(children.read_text().split()), Stepper(int(process.name))
    with ThreadPoolExecutor(1) as pool:
        # Each command leaves a process behind, so that the next needs a new worker.
        command = "cat /proc/self/oom_score_adj; sleep 60 &"
        scores = pool.submit(lambda: [int(box.sh(command)) for _ in range(4)])
        while set(children.read_text().split()) <= known:
            init.step()
            assert int((process / "oom_score_adj").read_text()) == own
        init.release()
        assert scores.result() == [min(own + 500, 1000)] * 4


def test_a_worker_has_a_capability_that_root_lacks_so_that_no_command_can_trace_it(box):
    masks = box.sh("grep -h CapPrm /proc/$PPID/status /proc/$$/status", user="root").split()[1::2]
    worker, command = (int(mask, 16) for mask in masks)
    assert worker ^ command == worker & 1 << 35 != 0  # CAP_WAKE_ALARM


def test_pid_1_survives_a_full_process_table_and_a_call_can_empty_it(sandbox):
    box = sandbox("--pids", "24")
    pid = init_pid(box)
    box.sh(f"python3 -c '{KEEP_THE_TABLE_FULL}' >/dev/null 2>&1 &")
    eventually(lambda: int(setting(box, "pids.current")) >= 24)
    box.sh("kill -9 -1")
    assert (box.sh("seq 3 | sort -r | head -1"), init_pid(box)) == ("3\n", pid)


def test_a_busy_sandbox_gets_no_more_of_a_core_than_its_neighbour(node, sandbox):
    def used():
        reports = [node.json("sandbox", "inspect", box.name) for box in boxes]
        return [report["usage"]["cpu_microseconds"] for report in reports]

    boxes = [sandbox(), sandbox()]
    spin = f"taskset -c {min(os.sched_getaffinity(0))} sh -c 'while :; do :; done' &"
    for box, loops in zip(boxes, (12, 1)):
        box.sh(spin * loops)
    before = used()
    eventually(lambda: sum(used()) - sum(before) > 600_000)
    busy, neighbour = (now - then for now, then in zip(used(), before))
    assert neighbour > busy / 3


def test_files_in_memory_cannot_take_so_much_of_it_that_pid_1_dies(node):
    fill = "head -c 60M /dev/zero > big; rm big && echo alive"
    done = node.cli("exec", "--memory", "32M", "--disk", "64M", "--", "sh", "-c", fill)
    assert done.stdout == b"alive\n"
    assert b"disk limit of 24 MiB" in done.stderr and b"more --memory" in done.stderr


@pytest.mark.parametrize("job", [True, False])
def test_calls_cannot_use_up_the_room_that_is_kept_for_ending_processes(sandbox, job):
    box = sandbox("--pids", "12")
    start = "sleep 60" if job else "exec sh -c 'sleep 60 &'"
    replies = [box.call("compute_exec", command=start, background=job) for _ in range(32)]
    assert "process limit of 12" in str(replies[-1])
    assert sum("process limit" not in str(reply) for reply in replies) <= 13
    box.sh("kill -9 -1")
    assert box.sh("echo next | cat") == "next\n"
