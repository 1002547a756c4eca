"""Each call has arguments that could do no harm if the filter let it through."""

import ctypes
import json
import os
import platform
import signal
import socket
import stat
import termios

import pytest
from node import Node

PROBE = """
import ctypes, errno, json, sys
libc = ctypes.CDLL(None, use_errno=True)
def answer(*call):
    failed = libc.syscall(*map(ctypes.c_long, (*call, 0, 0, 0, 0, 0, 0)[:7])) < 0
    return errno.errorcode[ctypes.get_errno()] if failed else "ok"
print(json.dumps([answer(*call) for call in json.loads(sys.argv[1])]))
"""

BAD = -1  # No descriptor, address, process or set of flags.
HIGH = 1 << 32  # The kernel ignores this in an int argument.
X32 = 0x40000000
CLONE_SIGHAND = 0x800  # Invalid for clone without CLONE_VM.
NOT_FOR_UNSHARE = 0x1000
NAMESPACES = [0x20000, 0x2000000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000]
CLONE_NEWTIME = 0x80

REFUSED = """setns mount umount2 pivot_root open_tree move_mount fsopen fsconfig fsmount
    fspick mount_setattr open_by_handle_at bpf perf_event_open userfaultfd add_key request_key
    keyctl init_module finit_module delete_module kexec_load kexec_file_load reboot swapon swapoff
    acct syslog settimeofday clock_settime sethostname setdomainname"""
UNLISTED = """clone3 io_uring_setup io_uring_enter io_uring_register quotactl
    kcmp fanotify_init pidfd_getfd move_pages"""
DEBUGGING = [
    ("ptrace", BAD, BAD),
    ("process_vm_readv", *[BAD] * 6),
    ("process_vm_writev", *[BAD] * 6),
]

resolve = ctypes.CDLL("libseccomp.so.2").seccomp_syscall_resolve_name


def answers(box, calls):
    """The errno of each call, as root. Calls that this architecture lacks are left out."""
    known = [call for call in calls if resolve(call[0].encode()) >= 0]
    return dict(zip(known, probe(box, [[resolve(n.encode()), *rest] for n, *rest in known])))


def probe(box, numbered):
    argv = ["python3", "-I", "-c", PROBE, json.dumps(numbered)]
    return json.loads(box.node.cli("exec", "-s", box.name, "--user", "root", "--", *argv).stdout)


def expect(box, calls, *allowed):
    got = answers(box, calls)
    assert got
    assert {call: answer for call, answer in got.items() if answer not in allowed} == {}


def with_mode(mode):
    return [
        *[(name, BAD, mode) for name in ("chmod", "fchmod", "creat", "mknod")],
        *[(name, BAD, BAD, mode) for name in ("fchmodat", "mknodat")],
        *[("open", BAD, flag | os.O_RDWR, mode) for flag in (os.O_CREAT, os.O_TMPFILE)],
        *[("openat", BAD, BAD, flag | os.O_RDWR, mode) for flag in (os.O_CREAT, os.O_TMPFILE)],
    ]


@pytest.fixture(scope="module")
def boxes(node, box):
    shared = node.dir / "shared"
    shared.mkdir()
    writable = ("--mount", f"{shared}:/mnt/shared:rw")
    return {
        "plain": box,
        "debugging": node.sandbox("--debugging"),
        "writable": node.sandbox(*writable),
        "debugging+writable": node.sandbox("--debugging", *writable),
    }


@pytest.fixture(params=["plain", "debugging", "writable", "debugging+writable"])
def kind(request):
    return request.param


def test_unlisted_calls_look_absent(boxes, kind):
    expect(boxes[kind], [(name, *[BAD] * 6) for name in UNLISTED.split()], "ENOSYS")


def test_privileged_calls_are_refused(boxes, kind):
    expect(boxes[kind], [(name, *[BAD] * 6) for name in REFUSED.split()], "EPERM")


def test_only_namespace_flags_are_refused_to_clone_and_unshare(boxes, kind):
    calls = [("clone", CLONE_SIGHAND | flag) for flag in NAMESPACES]
    calls += [("unshare", NOT_FOR_UNSHARE | flag) for flag in [*NAMESPACES, CLONE_NEWTIME]]
    expect(boxes[kind], calls, "EPERM")
    expect(boxes[kind], [("clone", CLONE_SIGHAND), ("unshare", NOT_FOR_UNSHARE)], "EINVAL")


def test_tracing_is_allowed(boxes, kind):
    expect(boxes[kind], DEBUGGING, "ESRCH", "EINVAL")


def test_a_node_can_keep_tracing_for_the_debugging_flag():
    with Node("[node]\nptrace_needs_debugging = true") as strict:
        expect(strict.sandbox(), DEBUGGING, "EPERM")
        expect(strict.sandbox("--debugging"), DEBUGGING, "ESRCH", "EINVAL")


def test_only_the_usual_socket_families_exist(boxes, kind):
    usual = [socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK]
    others = [family for family in range(47) if family not in usual] + [HIGH | socket.AF_VSOCK]
    # With a bad type, a call that reached the kernel gets EINVAL.
    calls = [(name, family, BAD) for name in ("socket", "socketpair") for family in others]
    calls += [("socket", socket.AF_NETLINK, BAD, protocol) for protocol in range(1, 23)]
    expect(boxes[kind], calls, "EAFNOSUPPORT")
    expect(boxes[kind], [("socket", family, BAD) for family in usual], "EINVAL")


def test_typing_into_a_terminal_is_refused_whatever_the_upper_bits(boxes, kind):
    requests = [r | high for r in (termios.TIOCSTI, termios.TIOCLINUX) for high in (0, HIGH)]
    expect(boxes[kind], [("ioctl", BAD, request) for request in requests], "EPERM")
    expect(boxes[kind], [("ioctl", BAD, termios.TIOCGWINSZ)], "EBADF")


def test_set_id_modes_are_refused_exactly_where_a_mount_is_writable(boxes, kind):
    passed = ["EFAULT", "EBADF"]
    set_id = with_mode(stat.S_ISUID) + with_mode(stat.S_ISGID)
    # The helper that judges these calls finds no file for a bad descriptor.
    expect(boxes[kind], set_id, *(["EPERM", "ENOENT"] if "writable" in kind else passed))
    expect(boxes[kind], with_mode(0o1777), *passed)
    expect(boxes[kind], [("openat2", BAD, BAD, BAD)], "ENOSYS" if "writable" in kind else "EINVAL")


def test_calls_of_other_abis_are_refused(box):
    getpid = resolve(b"getpid")
    assert probe(box, [[getpid]]) == ["ok"]
    if platform.machine() != "x86_64":
        return
    x32 = box.exec("python3", "-c", PROBE, json.dumps([[getpid | X32]]), check=False)
    assert x32.returncode == 128 + signal.SIGSYS
    i386_getpid = """
import ctypes, mmap
code = mmap.mmap(-1, 4096, prot=7)
code.write(bytes.fromhex("b814000000 cd80 c3"))  # mov eax, 20; int 0x80; ret
print(ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(code)))())
"""
    done = box.exec("python3", "-c", i386_getpid, check=False)
    # A kernel without 32-bit support answers with SIGSEGV.
    assert done.returncode - 128 in (signal.SIGSYS, signal.SIGSEGV)
