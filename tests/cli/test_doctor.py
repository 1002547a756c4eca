"""Each broken host is made in namespaces of the test's own."""

import json
import shutil
import subprocess
from pathlib import Path

import host
import pytest
from node import Node, eventually
from unprivileged import UnprivilegedNode

LIMITS = {"open-file limit", "process limit", "memory limit", "CPU limit", "named sandbox"}


def examine(node, *wrapper):
    """The checks by their status and name."""
    plain, node.command = node.command, [*wrapper, *node.command]
    done = node.cli("doctor", "--json", check=False)
    node.command = plain
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    found = {"ok": {}, "warning": {}, "problem": {}}
    for check in report["checks"]:
        found[check["status"]][check["check"]] = check
        assert (check["fix"] is None) == (check["status"] == "ok")
    assert (report["ok"], done.returncode) == ((False, 1) if found["problem"] else (True, 0))
    return found


def after_mounts(script):
    return "unshare", "--mount", "sh", "-ec", f'{script}\nexec "$@"', "-"


def test_on_a_sound_host_the_limits_are_tried_and_nothing_is_left():
    with Node(serve=False) as node:
        found = examine(node)
        assert not found["problem"] and LIMITS | {"sandbox", "filter"} <= found["ok"].keys()
        assert not node.answers() and not host.cgroups(node)
        assert not host.query(node, "SELECT * FROM sandboxes")


def test_without_root_what_is_missing_is_a_warning_and_a_running_node_stays():
    with UnprivilegedNode() as node:
        report = node.cli("doctor").stdout.decode()
        assert node.answers()
    lines = [" ".join(line.split()) for line in report.splitlines()]
    assert "ok process limit 16 held against 32 processes" in lines
    [at] = [n for n, line in enumerate(lines) if line.startswith("warning memory limit missing")]
    assert lines[at + 1].startswith("Fix: ") and lines[-1].startswith("0 problems, ")


def test_a_bad_config_and_an_open_state_directory_are_both_named():
    with Node("[sandbox]\nmemmory = 1", serve=False) as node:
        node.state.mkdir()
        node.state.chmod(0o777)
        problems = examine(node)["problem"]
        assert problems.keys() == {"config", "state directory"}
        assert "memmory" in problems["config"]["detail"]
        assert f"chmod go-w {node.state}" in problems["state directory"]["fix"]


def test_an_old_kernel_and_missing_programs_and_loop_devices_are_named():
    hide = """
        for program in $(PATH=$PATH:/usr/local/bin:/usr/bin:/usr/sbin which -a git mkfs.ext4); do
            mount --bind /dev/null $program
        done
        mount --bind -o nodev /dev/loop-control /dev/loop-control
    """
    with Node(serve=False) as node:
        found = examine(node, *after_mounts(hide), "setarch", "--uname-2.6")
    problems = found["problem"]
    assert problems.keys() == {"kernel", "mkfs.ext4", "loop devices", "named sandbox"}
    assert "6.1" in problems["kernel"]["fix"] and "e2fsprogs" in problems["mkfs.ext4"]["fix"]
    assert "modprobe loop" in problems["loop devices"]["fix"]
    assert "package git" in found["warning"]["git"]["fix"] and "sandbox" in found["ok"]


@pytest.mark.parametrize("kind", [Node, UnprivilegedNode])
def test_a_masked_proc_is_named(kind):
    with kind(serve=False) as node:
        problems = examine(node, *after_mounts("mount --bind /dev/null /proc/version"))["problem"]
    assert problems.keys() == {"/proc", "sandbox"}
    assert "systempaths=unconfined" in problems["/proc"]["fix"]


def test_cgroups_that_root_cannot_write_are_named():
    lock = "findmnt -rno TARGET -t cgroup,cgroup2 | xargs -n1 mount -o remount,bind,ro"
    with Node(serve=False) as node:
        problems = examine(node, *after_mounts(lock))["problem"]
    assert "writable cgroup" in problems["node"]["fix"]


def without_user_namespaces(node):
    """Its commands run in a user namespace in which no further one may be made."""
    forbid = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"'
    inner = ["unshare", "--map-root-user", "sh", "-ec", forbid, "-"]
    node.command = [*node.as_user, *inner, node.command[-1]]


def test_user_namespaces_that_are_switched_off_are_named():
    with UnprivilegedNode(serve=False) as node:
        without_user_namespaces(node)
        problems = examine(node)["problem"]
    assert problems.keys() == {"user namespaces", "sandbox"}
    assert "sysctl user.max_user_namespaces=" in problems["user namespaces"]["fix"]


def test_ubuntus_apparmor_rule_gets_a_profile_for_this_copy_alone():
    """Other kernels lack the sysctl, so a file stands in for it."""
    pretend = """
        mount -t tmpfs tmpfs /proc/sys/kernel
        echo 1 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns
    """
    with UnprivilegedNode(serve=False) as node:
        without_user_namespaces(node)
        fix = examine(node, *after_mounts(pretend))["problem"]["AppArmor"]["fix"]
        assert f'"{node.dir}/programs/splox-supervisor"' in fix
    assert "userns," in fix and "sysctl" not in fix


def test_a_create_that_cannot_make_its_disk_leaves_no_record():
    hide = """
        for program in $(PATH=$PATH:/usr/sbin which -a mkfs.xfs mkfs.ext4); do
            mount --bind /dev/null $program
        done
    """
    with Node(serve=False) as node:
        plain, node.command = node.command, [*after_mounts(hide), *node.command]
        node.start()
        node.command = plain
        assert "mkfs" in node.refusal("sandbox", "create", "first")
        assert not host.query(node, "SELECT * FROM sandboxes")


def test_the_node_starts_despite_bad_records_and_they_are_named():
    def restart_after(*changes):
        node.cli("shutdown", "--stop-sandboxes")
        node.process.wait()
        for change in changes:
            host.query(node, *change)
        node.start()

    def report():
        checks = json.loads(node.cli("doctor", "--json", check=False).stdout)["checks"]
        return " ".join(each["detail"] for each in checks if each["check"] == "sandbox record")

    with Node() as node:
        sound, garbled, stuck = (node.sandbox() for _ in range(3))
        [[spec]] = host.query(node, "SELECT spec FROM sandboxes WHERE name = ?", garbled.name)
        garbled.sh("echo kept > file")
        # A directory in the place of its socket cannot be removed as a file can.
        [[stuck_id]] = host.query(node, "SELECT id FROM sandboxes WHERE name = ?", stuck.name)
        node.cli("sandbox", "stop", stuck.name)
        obstacle = node.state / f"jails/{stuck_id}.sock/file"
        obstacle.parent.mkdir()
        obstacle.touch()
        set_spec = "UPDATE sandboxes SET spec = ?, wanted = 'running' WHERE name = ?"
        restart_after(
            (set_spec, b"\xff" * 16, garbled.name),
            ("UPDATE sandboxes SET whole = 0 WHERE name = ?", stuck.name),
        )
        assert sound.sh("echo works") == "works\n"
        named = report()
        assert garbled.name in named and stuck.name in named and sound.name not in named

        shutil.rmtree(obstacle.parent, ignore_errors=True)
        restart_after((set_spec, spec, garbled.name))
        assert not report() and garbled.sh("cat file") == "kept\n"


def test_a_sandbox_with_a_bad_record_is_stopped_and_keeps_its_name_and_every_image(tmp_path):
    (tmp_path / "file").touch()
    subprocess.run(["tar", "-C", tmp_path, "-cf", tmp_path / "image.tar", "file"], check=True)
    with Node() as node:
        node.cli("image", "import", "kept", tmp_path / "image.tar")
        box = node.sandbox()
        pid = box.info()["pid"]
        node.kill()
        host.query(node, "UPDATE sandboxes SET spec = ?", b"\xff" * 16)
        node.start()
        eventually(lambda: not Path(f"/proc/{pid}/root").exists())
        assert "record cannot be read" in node.refusal("sandbox", "create", box.name)
        assert box.name in node.refusal("image", "rm", "kept")
