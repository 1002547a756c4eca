"""Namespaces, ids, capabilities, and what a command inherits."""

import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from node import Node

NAMESPACES = ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"]
# CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, SETPCAP, NET_BIND_SERVICE, NET_RAW and
# SYS_CHROOT.
ROOT_CAPABILITIES = sum(1 << bit for bit in (0, 1, 3, 4, 5, 6, 7, 8, 10, 13, 18))


def fields(status):
    return {k: v.strip() for k, v in (line.split(":", 1) for line in status.splitlines())}


def status_of(box, user):
    return fields(box.sh("cat /proc/self/status", user=user))


@pytest.fixture(scope="module")
def other(node):
    return node.sandbox()


def test_every_namespace_is_the_sandboxs_own(node, box, other):
    links = [f"/proc/self/ns/{name}" for name in NAMESPACES]
    seen = [os.readlink(link) for link in links]
    for done in (
        box.exec("readlink", *links),
        other.exec("readlink", *links),
        node.cli("exec", "--", "readlink", *links),
    ):
        seen += done.stdout.decode().split()
    assert len(set(seen)) == 4 * len(NAMESPACES)


def test_each_sandbox_maps_a_range_of_its_own_and_never_host_root(node, box, other):
    firsts = []
    for each in (box, other):
        info = node.json("sandbox", "inspect", each.name)
        first = info["first_host_id"]
        for name in ("uid_map", "gid_map"):
            assert Path(f"/proc/{info['pid']}/{name}").read_text().split() == [
                "0",
                str(first),
                "65536",
            ]
        outside = fields(Path(f"/proc/{info['pid']}/status").read_text())
        assert outside["Uid"].split() == outside["Gid"].split() == [str(first)] * 4
        assert outside["Groups"] == ""
        firsts.append(first)
    assert min(firsts) >= 65536
    assert abs(firsts[0] - firsts[1]) >= 65536


@pytest.mark.parametrize("user, uid, held", [("user", 1000, 0), ("root", 0, ROOT_CAPABILITIES)])
def test_commands_hold_only_the_listed_capabilities(box, user, uid, held):
    status = status_of(box, user)
    assert status["Uid"].split() == status["Gid"].split() == [str(uid)] * 4
    assert status["Groups"] == ""
    sets = {name: int(status[f"Cap{name}"], 16) for name in ("Prm", "Eff", "Inh", "Amb", "Bnd")}
    assert sets == {"Prm": held, "Eff": held, "Inh": 0, "Amb": 0, "Bnd": ROOT_CAPABILITIES}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_further_user_namespaces_are_forbidden(box):
    assert box.sh("cat /proc/sys/user/max_user_namespaces") == "0\n"


def test_a_process_of_the_host_is_invisible(box):
    with subprocess.Popen(["cat", "-", "process-canary"], stdin=subprocess.PIPE) as canary:
        seen = box.sh("cat /proc/[0-9]*/cmdline 2>/dev/null; true", user="root")
        canary.kill()
    assert "/bin/bash" in seen
    assert "process-canary" not in seen


def test_a_listener_of_the_host_is_out_of_reach_and_loopback_works(box):
    name = f"\0splox-canary-{os.getpid()}"
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(name)
        abstract.listen()
        script = f"""
import errno, socket
print(len(open("/proc/net/route").readlines()[1:]))
print(errno.errorcode[socket.socket().connect_ex({tcp.getsockname()})])
print(errno.errorcode[socket.socket(socket.AF_UNIX).connect_ex({name!r})])
own = socket.create_server({tcp.getsockname()})
print(socket.socket().connect_ex(own.getsockname()))
"""
        printed = box.exec("python3", "-c", script).stdout.decode().split()
    assert printed == ["0", "ECONNREFUSED", "ECONNREFUSED", "0"]


def test_the_cgroup_path_and_host_name_say_nothing_of_the_host(box):
    assert {line.split(":")[2] for line in box.sh("cat /proc/self/cgroup").split()} == {"/"}
    assert box.sh("uname -n") == "sandbox\n"


@pytest.mark.parametrize("flags", [(), ("--debugging",)])
def test_pid_1_and_the_worker_cannot_be_inspected_even_by_root(sandbox, flags):
    script = """
    for pid in 1 $PPID; do
      for file in environ mem maps; do head -c1 /proc/$pid/$file && echo $pid/$file; done
      for link in exe cwd root fd/3; do readlink /proc/$pid/$link; done
    done 2>/dev/null; echo checked"""
    box = sandbox(*flags)
    for user in ("user", "root", "user"):
        assert box.sh(script, user=user) == "checked\n"


def test_pid_1_ignores_signals_from_inside(box):
    box.sh("kill -TERM 1; kill -STOP 1; kill -KILL 1", user="root")
    assert box.exec("echo", "alive").stdout == b"alive\n"


def test_a_command_gets_three_descriptors(box):
    listing = "ls /proc/$$/fd; true"
    assert box.sh(listing).split() == ["0", "1", "2"]
    assert box.sh(listing, stdin="x", user="root").split() == ["0", "1", "2"]
    assert box.exec("sh", "-c", listing).stdout.split() == [b"0", b"1", b"2"]


def test_a_command_leads_a_session_without_a_terminal(box):
    pid, _, _, _, group, session, terminal = box.sh("cat /proc/$$/stat; true").split()[:7]
    assert (group, session, terminal) == (pid, pid, "0")


def test_there_are_no_core_dumps_and_no_address_space_limit(box):
    assert box.sh("ulimit -Hc; ulimit -v; umask").split() == ["0", "unlimited", "0022"]


def test_nothing_of_the_nodes_signals_environment_or_descriptors_is_inherited(monkeypatch):
    ignored = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGCHLD)
    canary = os.memfd_create("descriptor-canary")

    def like_nohup():
        for number in ignored:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1, signal.SIGALRM])

    with Node(env={"CANARY": "environment-canary"}, serve=False) as node:
        node.start(preexec_fn=like_nohup, pass_fds=[canary])
        os.close(canary)
        box = node.sandbox()
        for target in (["-s", box.name], []):
            status = fields(
                node.cli("exec", *target, "--", "cat", "/proc/self/status").stdout.decode()
            )
            assert (int(status["SigIgn"], 16), int(status["SigBlk"], 16)) == (0, 0)
            assert b"canary" not in node.cli("exec", *target, "--", "env").stdout
        assert box.sh("seq 999999 | head -1; echo ${PIPESTATUS[0]}") == "1\n141\n"
        init = Path(f"/proc/{node.json('sandbox', 'inspect', box.name)['pid']}")
        assert (init / "environ").read_bytes() == b""
        assert not any("canary" in os.readlink(fd) for fd in (init / "fd").iterdir())
        node.process.send_signal(signal.SIGHUP)
        assert box.sh("echo still here") == "still here\n"


def test_the_locale_loads_from_one_file_and_the_shell_has_its_usual_names(box):
    assert box.sh("grep -o '/usr/lib/locale/.*' /proc/$$/maps | sort -u; :") == (
        "/usr/lib/locale/locale-archive\n"
    )
    assert box.sh("a=é; echo ${#a} $0 $#; printenv SHELL") == "1 bash 0\n/bin/bash\n"
