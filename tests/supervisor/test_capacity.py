"""When the node refuses new work: at its capacity, with a full store, and while it drains."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import host
from node import BINARY, Node, eventually

SCRIPTED = '[providers.demo]\napi = "script"\nfile = "replies.json"\n'
HARNESS = {
    "programs/splox/main.py": """
        from splox import agent
        agent("Ada", model="m", provider="demo", tools=["system:compute"])
    """
}


def start_waiting_run(node, box):
    """It ends once the sandbox has the file `go`."""
    wait = {
        "name": "compute_exec",
        "arguments": {"command": "until [ -e go ]; do sleep 0.02; done"},
    }
    (node.dir / "replies.json").write_text(json.dumps([{"calls": [wait]}, {"text": "done"}]))
    run = node.spawn("run", "-s", box.name, "go")
    eventually(lambda: node.json("status")["runs"] == 1)
    return run


def test_no_more_sandboxes_run_than_the_capacity_however_they_are_asked_for():
    with Node("[capacity]\nsandboxes = 3") as node, ThreadPoolExecutor(8) as pool:
        tries = list(
            pool.map(lambda n: node.cli("sandbox", "create", f"s{n}", check=False), range(8))
        )
        assert sorted(done.returncode for done in tries) == [0] * 3 + [1] * 5
        assert "3 of 3 sandboxes" in node.refusal("exec", "--", "true")
        assert "[capacity]" in node.json("status")["capacity"]["refusal"]
        first = node.json("sandbox", "list")[0]["name"]
        node.cli("sandbox", "create", first, "--if-absent")
        node.cli("sandbox", "stop", first)
        node.sandbox()
        assert "at its capacity" in node.refusal("sandbox", "start", first)


def test_memory_and_disk_are_counted_as_promised():
    with Node('[capacity]\nmemory = "1G"\ndisk = "3G"') as node:
        box = node.sandbox("--memory", "768M", "--disk", "2G")
        assert "768 MiB of 1 GiB of memory" in node.refusal(
            "exec", "--memory", "512M", "--", "true"
        )
        node.cli("exec", "--memory", "256M", "--", "true")
        node.cli("sandbox", "stop", box.name)
        assert "2 GiB of 3 GiB of disk" in node.refusal(
            "sandbox", "create", "more", "--memory", "64M", "--disk", "2G"
        )


def test_a_run_beyond_the_capacity_is_refused_until_one_ends():
    with Node(SCRIPTED + "[capacity]\nruns = 1") as node:
        box = node.sandbox(harness=HARNESS)
        with start_waiting_run(node, box) as run:
            assert "1 of 1 agent runs" in node.refusal("run", "-s", box.name, "more")
            box.sh("touch go")
            assert run.wait(20) == 0
        end = box.run("more")[-1]
        assert end["status"] == "completed", end


def test_a_drain_refuses_new_work_and_waits_for_the_old():
    with Node(SCRIPTED) as node:
        box, stopped = node.sandbox(harness=HARNESS), node.sandbox()
        node.cli("sandbox", "stop", stopped.name)
        with start_waiting_run(node, box) as run, node.spawn("drain") as drain:
            eventually(lambda: node.json("status")["capacity"]["draining"])
            for command in (
                ["exec", "--", "true"],
                ["sandbox", "create", "new"],
                ["sandbox", "start", stopped.name],
                ["run", "-s", box.name, "more"],
            ):
                assert "draining" in node.refusal(*command)
            assert drain.poll() is None
            box.sh("touch go")
            assert (run.wait(20), drain.wait(20)) == (0, 0)
        node.cli("drain", "--cancel")
        node.cli("exec", "--", "true")


# In a mount namespace of its own, with the state directory on a small file system.
FULL_STORE = """
    mkdir "$SPLOX_STATE_DIR"
    mount -t tmpfs -o size=192M,mode=711 store "$SPLOX_STATE_DIR" || exit
    trap '"$0" shutdown --stop-sandboxes' EXIT
    "$0" sandbox create a --disk 32M && "$0" sandbox create b --disk 32M || exit
    "$0" exec -s a -- dd if=/dev/urandom of=large bs=1M count=20 conv=fsync || exit
    free=$(df -m --output=avail "$SPLOX_STATE_DIR" | tail -1)
    fallocate -l $((free - 40))M "$SPLOX_STATE_DIR/other"
    "$0" sandbox create c; "$0" exec -- true; "$0" exec -s b -- echo nearly full
    until "$0" sandbox inspect b | grep -q "waits for room"; do
      cat /dev/zero >> "$SPLOX_STATE_DIR/rest" 2> /dev/null
    done
    cat /dev/zero >> "$SPLOX_STATE_DIR/rest"
    "$0" sandbox stop b; "$0" sandbox start b; "$0" sandbox rm a
    rm "$SPLOX_STATE_DIR/other" "$SPLOX_STATE_DIR/rest"
    "$0" sandbox create c; "$0" audit -s b
"""


def test_a_nearly_full_store_refuses_new_work_and_a_full_one_can_be_emptied():
    with Node('[capacity]\nreserve = "64M"', serve=False) as node:
        argv = ["unshare", "--mount", "--propagation", "private", "sh", "-c", FULL_STORE, BINARY]
        done = subprocess.run(argv, env=node.env, capture_output=True, text=True, timeout=100)
        assert done.stderr.count("store is nearly full") == 2, done.stderr
        assert "a start could damage" in done.stderr
        assert "nearly full\nSandbox b is stopped.\nSandbox a is removed.\n" in done.stdout
        assert " stop" in done.stdout.partition("Sandbox c is running.\n")[2]


def test_a_stalled_client_holds_up_nobody_and_costs_no_memory(node, sandbox):
    box = sandbox()
    box.sh("true")
    host.forget_peak_memory(node)
    before = host.peak_memory(node)
    with (
        node.spawn("exec", "-s", box.name, "--", "cat", "/dev/zero") as output,
        node.spawn("audit", "--follow", "--json") as audit,
    ):
        for _ in range(60):  # More entries than a pipe holds.
            assert box.sh("echo fine #" + "x" * 4000) == "fine\n"
        assert host.peak_memory(node) - before < 32 << 20
        output.kill()
        audit.kill()
