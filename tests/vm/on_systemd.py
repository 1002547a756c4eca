"""The node on cgroup v2, below systemd. Only scripts/test-vm collects this file."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from node import BINARY, Node, eventually, write_tree
from unprivileged import UID, UnprivilegedNode

CGROUPS = Path("/sys/fs/cgroup")


def cgroup_of(pid):
    return CGROUPS / Path(f"/proc/{pid}/cgroup").read_text().strip().removeprefix("0::/")


def all_cgroups():
    """Without those of systemd's own services."""
    paths = (directory for directory, _, _ in os.walk(CGROUPS))
    return {path for path in paths if "splox" in path or "/run-" in path or "/given" in path}


@pytest.fixture(autouse=True)
def leaves_no_cgroup():
    before = all_cgroups()
    yield
    eventually(lambda: all_cgroups() <= before)


@pytest.mark.parametrize("serve", [True, False], ids=["serve", "auto-start"])
def test_a_node_from_a_shell_gets_a_scope_and_the_next_adopts_its_sandbox(serve):
    with Node(serve=serve) as node:
        box = node.sandbox("--memory", "64M")
        box.sh("echo kept > /dev/shm/note")
        status = node.json("status")
        first = cgroup_of(status["pid"]).parent.parent
        assert (status["cgroup_version"], first.suffix) == (2, ".scope")
        assert (first / "pids.max").read_text() == "max\n"
        assert (cgroup_of("self") / "cgroup.subtree_control").read_text() == ""

        node.cli("shutdown")
        if serve:
            assert node.process.wait(60) == 0
            node.start()
        assert box.sh("cat /dev/shm/note /proc/self/cgroup") == "kept\n0::/\n"
        assert cgroup_of(node.json("status")["pid"]).parent.parent != first
        assert box.ok("compute_exec", command="tail /dev/zero")["status"] == "oom"
        assert box.sh("cat /dev/shm/note") == "kept\n"
        node.cli("sandbox", "stop", box.name)
        eventually(lambda: not first.exists())


def test_a_node_leaves_a_cgroup_of_its_own_as_it_found_it():
    given = CGROUPS / "given"
    given.mkdir()
    with Node(serve=False) as node:
        for _ in range(2):
            enter = f'echo 0 > {given}/cgroup.procs && exec "$0" serve'
            serving = subprocess.Popen(["sh", "-c", enter, BINARY], env=node.env)
            eventually(node.answers)
            assert given in cgroup_of(serving.pid).parents
            node.cli("exec", "--", "true")
            node.cli("shutdown")
            assert serving.wait(60) == 0
    given.rmdir()


def test_a_service_without_the_cpu_controller_says_how_to_get_it():
    with Node(serve=False) as node:
        settings = [f"--setenv={name}={value}" for name, value in node.env.items()]
        subprocess.run(["systemd-run", *settings, BINARY, "serve"], check=True)
        eventually(node.answers)
        node.cli("exec", "--", "true")
        assert b"Delegate=yes" in node.cli("exec", "--cpus", "1", "--", "true", check=False).stderr


def test_limits_hold_when_systemd_reloads():
    with Node() as node:
        box = node.sandbox("--memory", "64M", "--pids", "20", "--cpus", "0.2")
        subprocess.run(["systemctl", "daemon-reload"], check=True)
        assert box.ok("compute_exec", command="tail /dev/zero")["status"] == "oom"
        box.sh("timeout 2 sh -c 'while :; do :; done' || true")
        [limit] = [
            path for path in CGROUPS.rglob("cpu.max") if path.read_text() == "20000 100000\n"
        ]
        counts = dict(map(str.split, limit.with_name("cpu.stat").read_text().splitlines()))
        assert int(counts["nr_throttled"]) > 0
        forks = box.exec(
            "sh", "-c", "for n in $(seq 40); do sleep 60 >&- 2>&- & done; wait", check=False
        )
        assert b"Cannot fork" in forks.stderr


def test_root_of_a_sandbox_owns_usr_and_changes_only_its_copy():
    with Node() as node:
        change = "stat -c %U /usr/bin/env && rm /usr/bin/env && touch /usr/bin/new"
        assert node.cli("exec", "--user", "root", "--", "sh", "-c", change).stdout == b"root\n"
        assert Path("/usr/bin/env").exists() and not Path("/usr/bin/new").exists()


def test_a_harness_on_tmpfs_works_if_all_may_read_it_and_is_otherwise_refused():
    with Node() as node, tempfile.TemporaryDirectory(dir="/dev/shm") as harness:
        write_tree(Path(harness), {"tools/sums.py": "def add(a: int, b: int):\n    return a + b\n"})
        private = node.cli("exec", "--harness", harness, "--", "true", check=False)
        assert b"no idmapped mounts" in private.stderr
        os.chmod(harness, 0o755)
        assert node.sandbox("--harness", harness).ok("sums__add", a=1, b=2) == 3
        writable = node.cli("exec", "--harness", f"{harness}:rw", "--", "true", check=False)
        assert b"no idmapped mounts" in writable.stderr


@pytest.fixture
def session():
    """The environment of a user who has a service manager, as after a login."""
    subprocess.run(["useradd", "--uid", str(UID), "ordinary"], check=True)
    subprocess.run(["systemctl", "start", f"user@{UID}.service"], check=True)
    yield {"XDG_RUNTIME_DIR": f"/run/user/{UID}"}
    subprocess.run(["systemctl", "stop", f"user-{UID}.slice"], check=True)
    subprocess.run(["userdel", "ordinary"], check=True)


def test_a_users_node_gets_delegated_limits_and_the_next_adopts_its_sandbox(session):
    with UnprivilegedNode(env=session) as node:
        lacks = [each["lacks"] for each in node.json("status")["shortfalls"]]
        assert lacks == ["separate ids", "disk quota"]
        report = node.cli("doctor", check=False).stdout.decode()
        assert "0 problems" in report and len(re.findall(r"ok +\w+ limit", report)) == 3, report
        box = node.sandbox("--memory", "64M")
        node.kill()
        node.start()
        assert box.ok("compute_exec", command="tail /dev/zero")["status"] == "oom"
        node.cli("sandbox", "stop", box.name)

        node.kill()
        del node.env["XDG_RUNTIME_DIR"]
        node.start()
        assert (
            b"cannot enforce --memory" in node.cli("sandbox", "start", box.name, check=False).stderr
        )
