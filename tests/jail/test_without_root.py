"""A node whose user has neither root nor a cgroup."""

import json
import subprocess

import pytest
from git_remotes import Origin
from unprivileged import UID, UnprivilegedNode


@pytest.fixture(scope="module")
def node():
    config = """
        [providers.demo]
        api = "script"
        file = "replies.json"
    """
    with UnprivilegedNode(config) as running:
        yield running


def refusal(node, *args):
    done = node.cli(*args, check=False)
    assert done.returncode != 0
    return done.stderr.decode()


def test_status_says_what_is_missing(node):
    shortfalls = node.json("status")["shortfalls"]
    lacks = ["separate ids", "disk quota", "memory limit", "CPU limit", "freezer"]
    assert [each["lacks"] for each in shortfalls] == lacks
    assert all("without root" in each["cause"] and "root" in each["fix"] for each in shortfalls)
    assert ", ".join(lacks) in node.cli("status").stdout.decode()


def test_a_command_is_confined(node, box):
    canary = node.dir / "canary"
    canary.write_text("outside")
    status = dict(line.split(":\t") for line in box.sh("cat /proc/self/status").splitlines())
    assert (status["Seccomp"], status["NoNewPrivs"]) == ("2", "1")
    assert int(status["CapBnd"], 16) == int(status["CapEff"], 16) == 0
    assert box.sh("id -un; cat /proc/1/comm").split() == ["user", "splox-init"]
    box.sh(f"! test -e {canary} && ! ls /proc/1/fd && ! unshare --user true && ! touch ~/tools/x")
    assert [
        line.split(":")[0].strip() for line in box.sh("tail +3 /proc/net/dev").splitlines()
    ] == ["lo"]


def test_the_tools_work(box):
    box.ok("compute_write_file", path="año.txt", content="one\n")
    assert box.ok("compute_grep", pattern="one")["matches"][0]["line"] == 1
    assert box.ok("compute_shell", command="cat año.txt")["stdout"] == "one\n"
    assert box.ok("compute_python", code="import os; len(os.openpty())")["value"] == "2"
    job = box.ok("compute_exec", command="echo done > /dev/null; echo done", background=True)["job"]
    assert box.ok("compute_job", job=job, action="wait")["output"] == "done\n"


def test_there_is_no_user_root(node, box):
    assert "without root" in box.error("compute_exec", command="true", user="root")["message"]
    assert "without root" in refusal(node, "exec", "--user", "root", "--", "true")
    assert "sudo: this sandbox has no user root" in refusal(node, "exec", "--", "sudo", "true")


@pytest.mark.parametrize("limit", [("--memory", "2G"), ("--cpus", "1"), ("--disk", "1G")])
def test_a_limit_that_would_not_hold_is_refused(node, limit):
    assert f"cannot enforce {limit[0]}" in refusal(node, "sandbox", "create", "limited", *limit)
    assert "limited" not in [each["name"] for each in node.json("sandbox", "list")]


def test_a_limit_of_the_config_that_would_not_hold_is_refused():
    with UnprivilegedNode('[sandbox]\nmemory = "2G"') as node:
        assert f"`memory` in [sandbox] of {node.config}" in refusal(node, "exec", "--", "true")


def test_the_limits_on_processes_and_an_ephemeral_disk_hold(node):
    forks = "for n in $(seq 30); do sleep 9 & done"
    assert "process limit of 20" in refusal(node, "exec", "--pids", "20", "--", "sh", "-c", forks)
    fill = "head -c 20M /dev/zero > big"
    assert "disk limit of 16 MiB" in refusal(node, "exec", "--disk", "16M", "--", "sh", "-c", fill)


def test_usage_is_measured_without_cgroups(node, sandbox):
    box = sandbox()
    box.ok("compute_python", code="held = b'x' * (50 << 20)")
    usage = node.json("sandbox", "inspect", box.name)["usage"]
    assert 50 << 20 < usage["memory_bytes"] < 150 << 20 and 3 <= usage["processes"] <= 5


@pytest.mark.parametrize("source", ["", "state", "state/jails"])
def test_the_state_directory_cannot_be_mounted(node, source):
    mount = f"{node.dir / source}:/mnt"
    assert "overlaps the state directory" in refusal(node, "exec", "--mount", mount, "--", "true")


def test_an_import_acts_on_the_sandbox_that_made_it(sandbox):
    boxes = [sandbox(), sandbox()]
    code = "from tools.compute import compute_exec; print(compute_exec('cat name')['stdout'])"
    for box in boxes:
        box.sh(f"printf {box.name} > name")
    assert [box.exec("python3", "-c", code).stdout.decode().strip() for box in boxes] == [
        box.name for box in boxes
    ]


def test_an_agent_runs_and_pushes_to_a_local_origin(node, sandbox):
    program = """
        from splox import agent
        agent("Assistant", system_prompt="Work.", model="any", provider="demo",
              tools=["system:compute"])
    """
    origin = Origin(node.dir / "origins", {"programs/demo/main.py": program})
    subprocess.run(["chown", "-R", str(UID), origin.path], check=True)
    write = {"name": "compute_exec", "arguments": {"command": "echo new > harness/note"}}
    (node.dir / "replies.json").write_text(json.dumps([{"calls": [write]}, {"text": "done"}]))
    box = sandbox("--harness-git", origin.path)
    assert box.run("go")[-1]["text"] == "done"
    commit = box.ok("repo_commit", message="note")["id"]
    box.ok("repo_push")
    assert (origin.path / "refs/heads/main").read_text().strip() == commit


def test_files_and_jobs_outlive_the_supervisor_and_removal_leaves_nothing(node):
    before = set(node.state.glob("disks/plain/*"))
    box = node.sandbox()
    box.sh("echo kept > note; mkdir -p shut/in; chmod 0 shut; ln -s /usr link; sleep 600 &")
    node.kill()
    node.start()
    assert box.sh("pgrep -c sleep") == "1\n"
    node.cli("sandbox", "stop", box.name)
    node.cli("sandbox", "start", box.name)
    assert box.sh("cat note") == "kept\n"
    node.cli("sandbox", "rm", box.name)
    assert set(node.state.glob("disks/plain/*")) == before


def test_a_file_system_mounted_below_usr_is_shown_read_only_and_its_settings_are_not():
    mounts = """mount -t tmpfs tmpfs /usr/local
        mount -t tmpfs tmpfs /usr/src
        mkdir /usr/local/etc /usr/local/share
        touch /usr/local/etc/private /usr/local/share/public
        exec "$@" """
    with UnprivilegedNode(serve=False) as node:
        node.command = ["unshare", "--mount", "sh", "-ec", mounts, "-", *node.command]
        box = node.sandbox()
        assert (
            box.sh("! touch /usr/src/new && find /usr/local -type f") == "/usr/local/share/public\n"
        )
        box.sh("python3 -I -c 'import tools.compute'")
