"""What a named sandbox keeps when the supervisor, or the machine, starts again."""

import os
import signal

import host
from node import Node, eventually


def test_a_job_and_all_its_output_outlast_the_supervisor(tmp_path):
    with Node() as node:
        box = node.sandbox("--mount", f"{tmp_path}:/mnt/host:rw")
        command = "echo before; until [ -e go ]; do sleep 0.01; done; seq 3000; exit 7"
        job = box.ok("compute_exec", command=command, background=True)
        relay = "until [ -e /mnt/host/killed ]; do sleep 0.01; done; touch ~/go"
        box.ok("compute_shell", command=f"cd /tmp; KEPT=yes; ({relay}) >/dev/null 2>&1 &")
        node.kill()
        (tmp_path / "killed").touch()
        eventually(lambda: not any("until" in line for line in host.processes(node).values()))
        node.start()
        ended = box.ok("compute_job", action="wait", job=job["job"])
        assert ended["exit_code"] == 7
        assert ended["output"].split() == ["before", *map(str, range(1, 3001))]
        assert "yes /tmp" in box.ok("compute_shell", command="echo $KEPT $PWD")["stdout"]


def test_after_a_reboot_each_sandbox_is_as_it_was_left():
    with Node() as node:
        running, stopped, idle = node.sandbox(), node.sandbox(), node.sandbox("--idle", "1h")
        for box in (running, stopped, idle):
            box.sh("echo kept > file")
        node.cli("sandbox", "stop", stopped.name)
        pids = [box.info()["pid"] for box in (running, idle)]
        node.kill()
        for pid in pids:
            os.kill(pid, signal.SIGKILL)
        eventually(lambda: not host.processes(node))
        node.start()
        eventually(lambda: running.info()["state"] == "running")
        assert (stopped.info()["state"], stopped.info()["asleep"]) == ("stopped", False)
        assert idle.info()["asleep"]
        assert running.sh("cat file") == idle.sh("cat file") == "kept\n"


def test_sandboxes_stopped_with_the_node_start_with_their_next_call():
    with Node() as node:
        box = node.sandbox()
        box.sh("echo kept > file")
        node.cli("shutdown", "--stop-sandboxes")
        node.process.wait()
        node.start()
        assert box.info()["asleep"] and box.sh("cat file") == "kept\n"
