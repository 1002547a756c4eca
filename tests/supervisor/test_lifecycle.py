"""A supervisor's start and end, its socket and its store."""

import contextlib
import grp
import json
import os
import select
import shutil
import signal
import subprocess
from pathlib import Path

import host
import pytest
from node import BINARY, Node, eventually

SCRIPTED = '[providers.demo]\napi = "script"\nfile = "replies.json"'
AGENT = "from splox import agent\nagent('A', provider='demo', model='m', tools=['system:compute'])"


def start_run(node, box, command):
    """A client whose run is in the middle of that command."""
    call = {"name": "compute_exec", "arguments": {"command": command}}
    (node.dir / "replies.json").write_text(json.dumps([{"calls": [call]}, {"text": "done"}]))
    client = node.spawn("run", "-s", box.name, "--json", "--chat", "c", "go")
    eventually(lambda: host.running(node, command))
    return client


def last_event(client):
    return json.loads(client.communicate(timeout=30)[0].splitlines()[-1])


def test_ten_killed_supervisors_lose_no_sandbox_and_leak_nothing():
    with Node() as node:
        box, stopped = node.sandbox(harness={}), node.sandbox()
        node.cli("sandbox", "stop", stopped.name)
        box.sh("sleep 990 &")
        pid = node.json("sandbox", "inspect", box.name)["pid"]
        for count in range(1, 11):
            assert box.sh("echo >> lines; wc -l < lines") == f"{count}\n"
            busy = [
                node.spawn("exec", *at, "--", "sleep", n)
                for at, n in (((), "991"), (("-s", box.name), "992"))
            ]
            eventually(lambda: host.running(node, "sleep 991") and host.running(node, "sleep 992"))
            node.kill()
            assert [client.wait(20) for client in busy] == [125, 125]
            eventually(lambda: not {"sleep 991", "sleep 992"} & set(host.processes(node).values()))
            node.start()
        assert [(s["state"], s["pid"]) for s in node.json("sandbox", "list")][0] == ("running", pid)
        assert host.running(node, "sleep 990")
        node.cli("sandbox", "start", stopped.name)
        eventually(lambda: len(host.cgroups(node)) == 2 + 4)
        ids = [each["id"] for each in node.json("sandbox", "list")]
        assert len(host.loop_devices(node.dir.name, *ids)) in (2, 3)  # The third is a pool.

        node.cli("shutdown", "--stop-sandboxes")
        assert (host.processes(node), host.cgroups(node)) == ({}, set())
        eventually(lambda: host.loop_devices(node.dir.name, *ids) == [])
        assert str(node.dir) not in Path("/proc/self/mountinfo").read_text()


def test_a_half_made_sandbox_is_swept_by_the_next_supervisor():
    with Node("[node]\npool = 0") as node:
        node.sandbox().sh("sleep 993 &")
        node.kill()
        host.query(node, "UPDATE sandboxes SET whole = 0")
        node.start()
        assert node.json("sandbox", "list") == host.query(node, "SELECT * FROM sandboxes") == []
        assert (host.processes(node), host.cgroups(node)) == ({}, set())


def hold_launcher(node, client):
    """Stops the launcher of the sandbox that the client asks for. None if it was too quick."""
    while client.poll() is None:
        for pid in host.read(f"/proc/{node.process.pid}/task/{node.process.pid}/children").split():
            with contextlib.suppress(ProcessLookupError):
                launcher = os.pidfd_open(int(pid))
                if host.read(f"/proc/{pid}/comm") == "splox-jail\n":
                    signal.pidfd_send_signal(launcher, signal.SIGSTOP)
                    return launcher
                os.close(launcher)


def test_a_launch_that_outlasts_its_supervisor_leaves_no_process():
    def outlasted():
        node.cli("sandbox", "stop", box.name)
        with node.spawn("sandbox", "start", box.name) as client:
            if (launcher := hold_launcher(node, client)) is None:
                return False
            node.kill()
        node.start()
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(launcher, signal.SIGCONT)
        assert select.select([launcher], [], [], 20)[0]
        os.close(launcher)
        return node.json("sandbox", "inspect", box.name)["state"] == "stopped"

    with Node("[node]\npool = 0") as node:
        box = node.sandbox()
        eventually(outlasted, 60)
        eventually(lambda: host.processes(node) == {})
        node.cli("sandbox", "start", box.name)


@pytest.mark.parametrize("how", ["shutdown", "sigterm"])
def test_a_shutdown_interrupts_work_and_leaves_named_sandboxes_running(how):
    with Node(SCRIPTED) as node:
        box = node.sandbox(harness={"programs/splox/main.py": AGENT})
        box.sh("sleep 994 &")
        run, ephemeral = start_run(node, box, "sleep 995"), node.spawn("exec", "--", "sleep", "996")
        eventually(lambda: host.running(node, "sleep 996"))
        node.cli("shutdown") if how == "shutdown" else node.process.terminate()
        assert node.process.wait(30) == 0
        assert last_event(run)["error"] == {"message": "the node shut down"}
        assert ephemeral.wait(20) == 125
        assert len(host.cgroups(node)) == 1
        eventually(
            lambda: [c for c in host.processes(node).values() if "sleep" in c] == ["sleep 994"]
        )


def test_a_run_cut_off_by_a_killed_supervisor_is_stored_as_interrupted():
    with Node(SCRIPTED) as node:
        box = node.sandbox(harness={"programs/splox/main.py": AGENT})
        client = start_run(node, box, "sleep 997")
        node.kill()
        assert last_event(client)["status"] == "interrupted"
        node.start()
        assert host.query(node, "SELECT status FROM runs") == [("interrupted",)]
        end = json.loads(host.query(node, "SELECT json FROM events ORDER BY seq")[-1][0])
        assert (end["type"], end["status"], end["iterations"]) == ("run.finished", "interrupted", 1)
        (node.dir / "replies.json").write_text('[{"text": "again"}]')
        assert box.run("go on", "--chat", "c")[-1]["text"] == "again"


def test_a_store_that_refuses_writes_does_not_keep_a_sandbox_from_stopping():
    with Node(SCRIPTED) as node:
        box = node.sandbox(harness={"programs/splox/main.py": AGENT})
        client = start_run(node, box, "sleep 998")
        refuse = "BEFORE INSERT ON events BEGIN SELECT RAISE(FAIL, 'disk is full'); END"
        host.query(node, f"CREATE TRIGGER refuse {refuse}")
        node.cli("sandbox", "stop", box.name)
        assert last_event(client)["type"] == "run.finished"
        assert "disk is full" in node.log()
        host.query(node, "DROP TRIGGER refuse")
        node.cli("sandbox", "start", box.name)
        assert box.sh("echo back") == "back\n"


def test_a_store_of_a_newer_format_is_refused_and_left_alone():
    with Node(serve=False) as node:
        node.state.mkdir(0o711)
        host.query(node, "PRAGMA user_version = 999")
        assert b"format 999, from a newer splox-node" in node.cli("serve", check=False).stderr
        assert host.query(node, "SELECT * FROM sqlite_master") == []


def test_a_state_directory_that_others_may_write_to_is_refused():
    with Node(serve=False) as node:
        node.state.mkdir()
        node.state.chmod(0o777)
        assert b"others may write" in node.cli("serve", check=False).stderr


def test_a_second_node_is_refused_and_the_first_goes_on(node):
    second = node.cli("serve", check=False)
    assert second.returncode != 0
    assert b"another node already serves" in second.stderr
    assert node.json("status")["pid"] == node.process.pid


@pytest.mark.parametrize("configured", [False, True])
def test_the_socket_admits_only_its_owner_and_the_configured_group(configured):
    group = grp.getgrnam("daemon")
    with Node(f'[node]\ngroup = "{group.gr_name}"' if configured else "") as node:
        node.dir.chmod(0o711)
        program = shutil.copy(BINARY, node.dir)

        def admitted(gid, *others):
            identity = {"user": 54321, "group": gid, "extra_groups": others}
            done = subprocess.run(
                [program, "status"], env=node.env, capture_output=True, **identity
            )
            return done.returncode == 0

        assert (node.state / "node.sock").stat().st_mode & 0o777 == (0o660 if configured else 0o600)
        for _ in range(2):
            assert [admitted(group.gr_gid), admitted(54321, group.gr_gid)] == [configured] * 2
            assert not admitted(54321)
            os.chmod(node.state / "node.sock", 0o666)
        assert "refused the connection of uid:54321" in node.log()
