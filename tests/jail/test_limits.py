import contextlib
from pathlib import Path

import pytest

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
