"""The file tree. Whatever a test tries to reach or change is its own."""

import ctypes
import os
import stat
import subprocess

import pytest
from node import Node

CLONE_NEWNS = 0x20000
MASKED = "acpi asound interrupts kcore keys sched_debug latency_stats scsi timer_list timer_stats"


def mounts(box):
    """The topmost mount at each path: its flags, type, and the options of its file system."""
    rows = [line.split() for line in box.sh("cat /proc/self/mountinfo").splitlines()]
    return {row[4]: (set(row[5].split(",")), row[-3], row[-1]) for row in rows}


def refusal(box, command, user="root"):
    result = box.ok("compute_exec", command=command, user=user)
    assert result["exit_code"] != 0, result
    return result["stderr"]


@pytest.fixture
def shared(node, request):
    directory = node.dir / f"shared-{request.node.originalname}"
    directory.mkdir(exist_ok=True)
    (directory / "canary").write_text("untouched")
    return directory


def test_files_of_the_host_and_of_other_sandboxes_are_absent(node, box, sandbox, shared):
    sandbox().sh(
        "touch /tmp/other /etc/other /usr/other /dev/shm/other /home/user/other", user="root"
    )
    paths = f"{shared} /..{shared} {node.state} /{{tmp,etc,usr,dev/shm,home/user}}/other"
    assert box.sh(f"ls -d {paths} 2>/dev/null; true", user="root") == ""
    assert not os.path.exists("/usr/other")


def test_dev_has_only_the_harmless_devices_and_they_work(box):
    listed = "fd full null ptmx pts random shm stderr stdin stdout tty urandom zero"
    assert box.sh("ls -A /dev").split() == listed.split()
    assert box.sh("ls /dev/pts") == "ptmx\n"
    assert box.sh("for d in zero random urandom null; do head -c3 /dev/$d; done | wc -c") == "9\n"
    assert "No space left" in refusal(box, "echo x > /dev/full")


@pytest.mark.parametrize("user", ["user", "root"])
def test_the_standard_streams_open_by_name(box, user):
    script = "cat /dev/stdin > /dev/stdout; echo e > /dev/stderr; cat <(echo sub)"
    result = box.ok("compute_exec", command=script, stdin="in\n", user=user)
    assert (result["stdout"], result["stderr"]) == ("in\nsub\n", "e\n")
    flags = ("-s", box.name, "-i", "--user", user)
    done = box.node.cli("exec", *flags, "--", "bash", "-c", script, stdin=b"in\n")
    assert (done.stdout, done.stderr) == (b"in\nsub\n", b"e\n")


def test_root_cannot_make_a_device(box):
    assert "not permitted" in refusal(box, "mknod /dev/second-null c 1 3")


def test_proc_is_masked(box):
    table = mounts(box)
    present = [name for name in MASKED.split() if os.path.exists(f"/proc/{name}")]
    assert present
    assert [name for name in present if f"/proc/{name}" not in table] == []
    look = "if [ -d $n ]; then ls -A $n; else head -c1 $n; fi"
    assert box.sh(f"cd /proc; for n in {' '.join(present)}; do {look}; done", user="root") == ""
    for name in ("bus", "fs", "irq", "sys", "sysrq-trigger"):
        assert not os.path.exists(f"/proc/{name}") or "ro" in table[f"/proc/{name}"][0]


def test_every_mount_is_nosuid_and_nodev_and_every_tmpfs_is_bounded(sandbox, shared):
    table = mounts(sandbox("--mount", f"{shared}:/mnt/a", "--mount", f"{shared}:/mnt/b:rw"))
    assert {"/", "/usr", "/tmp", "/home/user", "/mnt/a", "/mnt/b", "/dev/shm"} <= set(table)
    for path, (flags, kind, options) in table.items():
        assert kind != "tmpfs" or "size=" in options, path
        if path.removeprefix("/proc/") in MASKED.split():
            continue  # Empty, or /dev/null.
        assert "nosuid" in flags, path
        assert "nodev" in flags or path in ("/dev", "/dev/pts"), path


def test_a_set_uid_program_gains_nothing(box):
    box.sh("cp /usr/bin/id /opt/id && chmod 4755 /opt/id", user="root")
    assert box.sh("/opt/id -u") == "1000\n"


def test_read_only_mounts_hold_against_root(sandbox, shared):
    box = sandbox("--mount", f"{shared}:/mnt/d", "--mount", f"{shared}/canary:/mnt/f", harness={})
    for path in ("/mnt/d/canary", "/mnt/f", "harness/new", "tools/new", "/run/splox/python/new"):
        assert "Read-only file system" in refusal(box, f"echo changed > {path}")
    assert box.sh("cat /mnt/d/canary /mnt/f") == "untoucheduntouched"


def test_a_writable_mount_shows_its_owner_as_user_and_takes_no_set_id_bit(sandbox, shared):
    os.chown(shared, 4321, 4322)
    box = sandbox("--mount", f"{shared}:~/work:rw")
    assert box.sh("echo hi > work/new; stat -c %U:%G work") == "user:user\n"
    for user in ("user", "root"):
        assert "not permitted" in refusal(box, "chmod u+s work/new", user)
    made = (shared / "new").stat()
    assert (made.st_uid, made.st_gid, stat.S_IMODE(made.st_mode)) == (4321, 4322, 0o644)


def test_submounts_are_read_only_and_local_settings_are_masked(tmp_path):
    """The node runs in a private mount namespace, over a /usr that has canaries."""
    for name in ("top/usr/local/etc", "top/usr/local/var", "top/usr/local/share", "sub", "a/b"):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "canary").write_text("untouched")
    (tmp_path / "a").chmod(0o755)

    def plant():
        assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
        for arguments in (
            ["--make-rprivate", "/"],
            ["--bind", tmp_path / "sub", tmp_path / "a/b"],
            ["-t", "overlay", "-o", f"lowerdir={tmp_path}/top/usr:/usr", "overlay", "/usr"],
        ):
            subprocess.run(["mount", *arguments], check=True)

    with Node(serve=False) as node:
        node.start(preexec_fn=plant)
        box = node.sandbox("--mount", f"{tmp_path}/a:/mnt/a")
        assert box.sh("cat /usr/local/share/canary") == "untouched"
        assert box.sh("find /usr/local/etc /usr/local/var -mindepth 1", user="root") == ""
        assert "/mnt/a/b" in mounts(box)
        assert "Read-only file system" in refusal(box, "echo changed > /mnt/a/b/canary")


@pytest.mark.parametrize("prefix", ["", "../../../../../../..", "/proc/self/root"])
def test_a_link_where_a_mount_point_belongs_leads_nowhere_on_the_host(
    node, sandbox, shared, prefix
):
    outside = shared / "outside"
    outside.mkdir(exist_ok=True)
    box = sandbox("--mount", f"{shared}/canary:/opt/way/in/file")
    box.sh(
        f"mv /opt/way /opt/old && mkdir -p {outside} && ln -s {prefix}{outside} /opt/way",
        user="root",
    )
    node.cli("sandbox", "stop", box.name)
    started = node.cli("sandbox", "start", box.name, check=False)
    assert list(outside.iterdir()) == []
    if prefix.startswith("/proc"):
        assert started.returncode == 1
        assert b"/opt/way" in started.stderr
    else:
        assert box.sh(f"cat {outside}/in/file") == "untouched"


def test_ordinary_programs_find_what_they_expect(box):
    assert box.sh("getent hosts localhost sandbox | wc -l; id -un") == "2\nuser\n"
    script = "import multiprocessing as m, os; m.Lock(); print(os.ttyname(os.openpty()[1]))"
    assert box.exec("python3", "-c", script).stdout == b"/dev/pts/0\n"
    as_root = """python3 -c 'import os; os.rename("/usr/share/base-files", "/usr/share/moved")'
    cd /srv; touch f; tar -c --owner=777 --group=888 f | tar -x -C /opt; stat -c %u:%g /opt/f"""
    assert box.sh("set -e; " + as_root, user="root") == "777:888\n"
