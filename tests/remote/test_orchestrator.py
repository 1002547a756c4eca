"""The RPC as pycapnp sees it: a client that shares no code with the node."""

import json
import subprocess

import host
import pytest
from loop.chat_server import answer, shell
from node import ROOT, eventually, write_tree
from remote.tls_node import PYCAPNP, SCHEMA, TlsNode, scenario
from supervisor.checkpoints.agents import provider


@pytest.fixture(scope="module")
def node():
    with TlsNode("[node]\npool = 0") as running:
        yield running


def test_the_example_places_jobs_on_nodes_with_room_and_finds_them_again(node):
    with TlsNode("[node]\npool = 0\n[capacity]\nsandboxes = 1", certs=node.certs) as small:

        def job(name, command):
            example = ROOT / "examples/orchestrator/orchestrate.py"
            flags = ["--schema", SCHEMA, "--identity", node.certs / "acme.pem"]
            flags += ["--node", small.address, "--node", node.address]
            argv = [PYCAPNP, "-B", example, *flags, name, command]
            return subprocess.run(argv, capture_output=True, text=True, timeout=60)

        first = job("one", "echo kept > file; exit 3")
        assert first.returncode == 3, first.stderr
        assert json.loads(first.stderr.splitlines()[0])["labels"] == {"job": "one"}
        assert job("two", "true").returncode == 0
        assert "at its capacity" in job("three", "true").stderr
        assert job("one", "cat file").stdout == "kept\n"
        assert [box["name"] for box in small.json("sandbox", "list")] == ["one@acme"]
        node.cli("drain")
        assert job("four", "true").stderr.endswith("no node has room\n")
        node.cli("drain", "--cancel")


@pytest.mark.parametrize(
    "name",
    [
        "every_byte_of_each_stream",
        "concurrent_creates",
        "a_run_held_through_sleep",
        "too_many_standing_runs",
    ],
)
def test_scenario(node, name):
    scenario(node, name)


@pytest.mark.parametrize("name", ["too_many_calls", "too_many_bytes_in_calls", "too_many_objects"])
def test_a_tenants_connections_share_its_limits_and_get_them_back(node, name):
    scenario(node, name)
    eventually(lambda: node.client("acme").cli("exec", "--", "true", check=False).returncode == 0)


def test_a_reader_of_the_logs_has_every_entry_when_its_call_returns(node):
    scenario(node, "every_entry_of_both_logs", "ops")


def test_a_follower_has_every_event_when_its_call_returns(server, tmp_path):
    agent = "import splox; splox.agent('A', model='m', provider='mock', tools=['system:compute'])"
    write_tree(tmp_path, {"programs/splox/main.py": agent})
    with TlsNode(provider(server), 'providers = ["mock"]') as node:
        node.client("acme").cli("sandbox", "create", "follows", "--harness-copy", tmp_path)
        server.expect(*(shell("true") for _ in range(8)), answer("done"))
        scenario(node, "every_event_of_a_run")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("a_huge_message", "larger than 64 MiB"),
        ("unfinished_questions", "65536 unfinished questions"),
        ("too_many_objects_in_a_message", "at most 16 objects"),
    ],
)
def test_a_connection_past_a_limit_is_ended_and_audited(node, name, words):
    scenario(node, name)
    eventually(lambda: any(words in entry.get("refused", "") for entry in node.lines("audit")))


@pytest.mark.parametrize("name", ["unfinished_messages", "unread_answers"])
def test_many_connections_of_a_tenant_cannot_fill_the_nodes_memory(node, name):
    host.forget_peak_memory(node)
    before = host.peak_memory(node)
    scenario(node, name)
    assert host.peak_memory(node) - before < 320 << 20
    assert node.cli("exec", "--", "echo", "alive").stdout == b"alive\n"
