"""compute_download, and how its caller gets the file."""

import json
import re

import pytest
from node import Node

HARNESS = {
    "programs/splox/main.py": """
        from splox import agent
        agent("Assistant", model="m", provider="demo", tools=["system:compute"])
    """
}
REPLIES = [{"calls": [{"name": "compute_download", "arguments": {"path": "a.txt"}}]}, {"text": "."}]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    script = tmp_path_factory.mktemp("script") / "replies.json"
    script.write_text(json.dumps(REPLIES))
    with Node(f'[providers.demo]\napi = "script"\nfile = "{script}"\n') as running:
        yield running


@pytest.mark.parametrize("size", [0, 1 << 20, 3000001])
def test_an_artifact_outlives_its_sandbox(node, sandbox, tmp_path, size):
    box = sandbox()
    data = box.exec("sh", "-c", f"head -c {size} /dev/urandom | tee 'ré sumé'").stdout
    result = box.ok("compute_download", path="~/ré sumé")
    assert (result["name"], result["bytes"]) == ("ré sumé", size)
    node.cli("sandbox", "rm", box.name)
    assert node.json("artifact", "list")[-1]["sandbox"] == box.name
    node.cli("artifact", "get", result["artifact"], tmp_path)
    assert (tmp_path / "ré sumé").read_bytes() == data
    assert node.cli("artifact", "get", result["artifact"], "-").stdout == data


def test_a_name_that_the_agent_chose_replaces_nothing(node, box, tmp_path):
    box.sh("echo new > notes")
    (tmp_path / "notes").write_text("mine")
    artifact = box.ok("compute_download", path="notes")["artifact"]
    assert b"exists" in node.cli("artifact", "get", artifact, tmp_path, check=False).stderr
    assert (tmp_path / "notes").read_text() == "mine"
    node.cli("artifact", "get", artifact, tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "new\n"


def test_an_artifact_survives_a_restart_until_it_is_removed(node, box):
    box.sh("echo kept > kept")
    artifact = box.ok("compute_download", path="kept")["artifact"]
    node.kill()
    node.start()
    assert node.cli("artifact", "get", artifact, "-").stdout == b"kept\n"
    node.cli("artifact", "rm", artifact)
    assert not (node.state / "artifacts" / artifact).exists()
    for unknown in (artifact, "../node.db"):
        assert b"no artifact" in node.cli("artifact", "get", unknown, "-", check=False).stderr


def test_what_cannot_be_downloaded_is_explained_and_stores_nothing(node, box):
    box.sh("cd /tmp; mkfifo fifo; truncate -s 2G huge; touch secret; chmod 600 secret", user="root")
    before = set((node.state / "artifacts").iterdir())
    for name, said in [
        ("absent", "No such file"),
        ("", "tar"),
        ("fifo", "not a regular file"),
        ("huge", "split"),
        ("secret", "Permission denied"),
    ]:
        assert said in box.error("compute_download", path=f"/tmp/{name}")["message"]
    assert set((node.state / "artifacts").iterdir()) == before


def test_a_run_announces_its_artifacts(node, sandbox):
    box = sandbox(harness=HARNESS)
    box.sh("echo hi > a.txt")
    [event] = [event for event in box.run("go") if event["type"] == "artifact"]
    assert (event["name"], event["bytes"]) == ("a.txt", 3)
    [listed] = node.json("artifact", "list", "--run", event["run"])
    assert listed["id"] == event["artifact"]
    shown = node.cli("run", "-s", box.name, "go").stdout.decode()
    [command] = re.findall(r"a\.txt.*splox-node (artifact get \w+)", shown)
    assert node.cli(*command.split(), "-").stdout == b"hi\n"
