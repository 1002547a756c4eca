"""Services start with their sandbox, and an idle sandbox keeps its processes."""

import urllib.request

import pytest
from node import Node, Sandbox, eventually

COUNT = "echo up >> ~/starts; exec sleep 600"
TOML = """
[services.web]
command = "echo $WORD $PWD $(id -un) >> /tmp/starts; exec sleep 600"
cwd = "/opt"
env = { WORD = "año" }
user = "nobody"
"""


@pytest.fixture(scope="module")
def node():
    with Node(
        '[gateway]\nlisten = "127.0.0.1:0"\napi_key_env = "KEY"', env={"KEY": "k" * 32}
    ) as running:
        yield running


def serve(box, command):
    return box.ok("compute_exec", command=command, background=True, restart=True)["job"]


def await_starts(box, count, path="~/starts"):
    eventually(lambda: box.sh(f"cat {path} 2>/dev/null | wc -l") == f"{count}\n")


def test_a_service_starts_after_a_stop_a_restore_a_fork_and_a_reboot(node, sandbox):
    box = sandbox()
    job = serve(box, COUNT)
    assert serve(box, COUNT) == job
    await_starts(box, 1)
    node.cli("checkpoint", "create", box.name, "one")
    for verb in "stop", "start":
        node.cli("sandbox", verb, box.name)
    await_starts(box, 2)
    node.cli("sandbox", "fork", box.name, "twin")
    await_starts(Sandbox(node, "twin"), 3)
    node.cli("sandbox", "rm", "twin")
    node.cli("checkpoint", "restore", box.name, "one")
    await_starts(box, 2)
    node.cli("shutdown", "--stop-sandboxes")
    node.process.wait()
    node.start()
    eventually(lambda: box.info()["state"] == "running")
    await_starts(box, 3)
    box.ok("compute_job", action="kill", job=job)
    for verb in "stop", "start":
        node.cli("sandbox", verb, box.name)
    assert box.ok("compute_job", action="list")["jobs"] == []


def test_a_service_that_ends_is_started_again_ever_later_and_keeps_its_log(sandbox):
    box = sandbox()
    job = serve(box, "date +%s.%N >> ~/starts; echo failing; exit 3")
    eventually(lambda: len(box.sh("cat starts; true").split()) >= 3)
    first, second, third = map(float, box.sh("cat starts").split()[:3])
    assert second - first >= 0.1 and third - second >= 0.2
    assert str(box.ok("compute_job", job=job)).count("failing") >= 3


def test_sandbox_toml_declares_services(node, sandbox):
    box = sandbox(harness={"sandbox.toml": TOML})
    await_starts(box, 1, "/tmp/starts")
    assert box.sh("cat /tmp/starts") == "año /opt nobody\n"
    assert [job["job"] for job in box.ok("compute_job", action="list")["jobs"]] == ["service-web"]
    box.edit({"sandbox.toml": "[services.web]\ncwd = '/'"})
    assert "sandbox.toml:1" in node.refusal("sandbox", "create", "x", "--harness", box.harness)


def test_restart_needs_background(box):
    assert "needs background" in box.error("compute_exec", command="true", restart=True)["message"]


def test_an_idle_sandbox_is_frozen_and_a_request_or_a_call_thaws_it(node, sandbox):
    box = sandbox("--idle", "0.5")
    box.ok("compute_exec", command="python3 -m http.server 8000", background=True)
    box.ok("compute_python", code="kept = 42")
    eventually(lambda: box.sh("curl -s localhost:8000 >/dev/null; echo $?") == "0\n")
    url = node.json("sandbox", "ports", box.name, "--share", "8000")[0]["url"]

    def await_sleep():
        eventually(lambda: box.info()["asleep"])
        assert box.info()["state"] == "paused"

    await_sleep()
    assert urllib.request.urlopen(url, timeout=60).status == 200
    await_sleep()
    node.kill()
    node.start()
    await_sleep()
    assert "42" in str(box.ok("compute_python", code="kept"))
    await_sleep()
    node.cli("sandbox", "pause", box.name)
    assert "is paused" in node.refusal("exec", "-s", box.name, "--", "true")
