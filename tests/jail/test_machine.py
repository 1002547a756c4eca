"""A sandbox is an ordinary machine, and says what it refuses on purpose."""

import pytest
from node import Node

SPLICE = """python3 -c "
import os
source, (out, into) = os.open('/etc/passwd', os.O_RDONLY), os.pipe()
os.splice(source, into, 4); os.sendfile(into, source, None, 3); os.splice(out, 1, 7)"
"""
STUCK = """import os, socket, threading
ours, theirs = socket.socketpair()
threading.Timer(0.2, os.write, [2, b"stuck\\n"]).start()
os.splice(ours.fileno(), 1, 10)"""
CALL_32 = """printf 'int main() { __asm__("int $0x80" : : "a"(20)); }' | cc -xc - && ./a.out"""


def test_sys_shows_the_processors_and_the_sandboxs_own_limits_read_only(sandbox):
    box = sandbox("--memory", "300M", "--pids", "77")
    limit = box.sh("cd /sys/fs/cgroup; cat memory.max || cat memory/memory.limit_in_bytes")
    assert int(limit) == 300 << 20
    libuv = tuple(map(int, box.sh("node -p process.versions.uv").split(".")))
    if libuv >= (1, 45) or "memory.max" not in box.sh("ls /sys/fs/cgroup"):  # Older ones read v1.
        assert int(box.sh("node -p 'v8.getHeapStatistics().heap_size_limit >> 20'")) < 400
    assert (
        box.sh("lscpu | grep -c '^CPU(s)'; ls /sys; find /sys/fs/cgroup -mindepth 2 -type d")
        == "1\ndevices\nfs\nkernel\n"
    )
    assert box.sh("find /sys -writable ! -type l", user="root") == ""


def test_splice_and_sendfile_work_and_cannot_hold_up_the_supervisor(node, box):
    assert box.sh(SPLICE) == box.exec("sh", "-c", SPLICE).stdout.decode() == "root:x:"
    with node.spawn("exec", "-s", box.name, "--", "python3", "-c", STUCK, stderr=-1) as stuck:
        assert stuck.stderr.readline() == b"stuck\n"
        assert box.sh("pkill -f 'ours, theirs'; echo served") == "served\n"


def test_set_id_bits_are_refused_only_for_files_in_a_writable_host_mount(sandbox, tmp_path):
    box = sandbox("--mount", f"{tmp_path}:/m:rw")
    script = """git init -q --shared /tmp/x; git init -q --shared /m/x
        touch f; chmod 6755 f; stat -c %a f /m/x/.git"""
    assert box.sh(script) == "6755\n2775\n"
    for attempt in "touch /m/f; chmod 4755 /m/f", "cp -p ~/f /m/g", "ln -s /m/f l; chmod g+s l":
        assert "set-uid or set-gid" in box.ok("compute_exec", command=attempt)["message"]
    assert not [
        path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_mode & 0o6000
    ]


def test_directories_keep_their_inode_numbers(sandbox):
    box = sandbox("--memory", "64M")
    script = """stat -c %i /opt /usr/share; mkdir /opt/d
        head -c 200M /dev/zero | tee /opt/d/f >/dev/null; find /usr/share >/dev/null"""
    assert box.sh(script, user="root") == box.sh("stat -c %i /opt /usr/share")


def test_a_search_of_the_process_list_does_not_find_its_own_shell(box):
    assert (
        box.sh("pgrep -f no-such-server || echo none; pkill -f other-server; echo alive")
        == "none\nalive\n"
    )


@pytest.mark.parametrize("broken", ["echo $(", "echo `", "echo ${", "echo $((", 'echo "$(if'])
def test_a_shell_survives_what_is_left_unclosed(box, broken):
    box.ok("compute_shell", command="KEPT=yes")
    assert box.ok("compute_shell", command=broken)["exit_code"] != 0
    for _ in range(3):
        assert box.ok("compute_shell", command="echo $KEPT")["stdout"] == "yes\n"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (CALL_32, "only 64-bit programs"),
        ("touch f; sudo chown 70000 f", "up to 65535"),
        ("unshare -Ur true", "--nested"),
        ("bwrap --ro-bind / / true", "--nested"),
        ("sudo mknod d c 1 3", "neither devices"),
        ("curl -sS http://example.test", "--allow"),
        ("pip download --no-deps example", "--allow"),
    ],
)
def test_what_is_refused_on_purpose_names_the_way_out(box, command, words):
    result = box.ok("compute_exec", command=command, timeout=60)
    assert result["exit_code"] != 0 and words in result["message"], result


def test_nested_allows_bubblewrap_and_leaves_the_limits_in_force(node, sandbox, tmp_path):
    box = sandbox("--nested", "--mount", f"{tmp_path}:/m")
    inner = "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --tmpfs /tmp sh -c 'echo $$'"
    assert box.sh(inner) == "2\n"
    for attempt in (
        "mount -o remount,bind,rw /m",
        "umount /m",
        "mount -t cgroup2 x /opt && echo 1 > /opt/memory.max",
    ):
        assert (
            box.ok("compute_exec", command=f"unshare -UrmC sh -c '{attempt}'", user="root")[
                "exit_code"
            ]
            != 0
        )
    assert "Use a volume" in node.refusal(
        "exec", "--nested", "--mount", f"{tmp_path}:/m:rw", "--", "true"
    )


def test_the_config_can_make_ptrace_need_an_option():
    with Node("[node]\nptrace_needs_debugging = true") as node:
        trace = "--", "strace", "-o", "/dev/null", "true"
        assert "--debugging" in node.refusal("exec", *trace)
        node.cli("exec", "--debugging", *trace)
