"""What a tenant can save, branch and bring."""

import contextlib
import subprocess

import pytest
from archives import BUSYBOX, tar
from node import Sandbox, eventually
from remote.tls_node import TlsNode
from supervisor.checkpoints.agents import create, history, provider, work

ACME = 'providers = ["mock"]\nsandbox = {memory = "256M"}\ncapacity = {sandboxes = 3}'


@pytest.fixture(scope="module")
def with_root(server):
    config = '[node]\npool = 0\n[checkpoints]\nspace = "4M"\n' + provider(server)
    with TlsNode(config, ACME) as running:
        yield running


def test_a_tenant_rewinds_and_forks_only_its_own_and_within_its_capacity(node, server):
    acme, beta = node.client("acme"), node.client("beta")
    run = work(server, create(acme, "dev"), "touch f")["run"]
    for command in (("diff", run), ("rewind", run, "--step", "0")):
        assert "there is no run" in beta.refusal("runs", *command)
    assert "no sandbox" in beta.refusal("checkpoint", "list", "dev@acme")
    assert acme.json("runs", "rewind", run, "--step", "0", "--fork", "one")["sandbox"] == "one"
    assert node.json("sandbox", "fork", "dev@acme", "two")["name"] == "two@acme"
    assert "cannot name" in acme.refusal("sandbox", "fork", "dev", "three@beta")
    assert "3 of 3 sandboxes" in acme.refusal("sandbox", "fork", "dev", "three")
    assert {"rewindRun", "fork"} <= {entry["action"] for entry in node.lines("audit")}


def test_a_tenant_s_checkpoints_hold_no_more_than_the_config_allows(node):
    box = node.client("acme").sandbox()
    box.sh("head -c 8M /dev/urandom > f")
    box.node.cli("checkpoint", "create", box.name, "one")
    box.sh("dd if=/dev/zero of=f bs=1M count=8 conv=notrunc,fsync")
    assert "at most 4 MiB" in box.node.refusal("checkpoint", "create", box.name, "two")


def test_an_import_brings_a_tenant_no_more_checkpoints_than_it_could_make(node):
    acme, box = node.client("acme"), node.sandbox("--memory", "256M")
    box.sh("head -c 8M /dev/urandom > f")
    node.cli("checkpoint", "create", box.name, "one")
    box.sh("rm f")
    node.cli("checkpoint", "create", box.name, "two")
    archive = node.cli("sandbox", "export", box.name, "-").stdout
    refused = acme.cli("sandbox", "import", "new", "-", stdin=archive, check=False)
    assert b"at most 4 MiB" in refused.stderr
    node.cli("checkpoint", "rm", box.name, "two")
    archive = node.cli("sandbox", "export", box.name, "-").stdout
    acme.cli("sandbox", "import", "new", "-", stdin=archive)
    assert [each["label"] for each in acme.json("checkpoint", "list", "new")] == ["one"]


def test_an_import_gives_a_tenant_no_more_than_it_could_ask_for(node, server):
    acme = node.client("acme")
    node.cli("image", "import", "small", "-", stdin=tar(*BUSYBOX))

    def bring(box, *flags):
        archive = node.cli("sandbox", "export", box.name, "-").stdout
        return acme.cli("sandbox", "import", "new", "-", *flags, stdin=archive, check=False).stderr

    small = ("--memory", "256M")
    assert b"at most 256 MiB" in bring(node.sandbox())
    assert b"cannot mount" in bring(node.sandbox(*small, "--mount", "/usr/share:/mnt/s"), "--trust")
    assert b"has no image" in bring(node.sandbox(*small, "--image", "small"))
    box = create(node, "dev")
    end = work(server, box, "echo one")
    assert bring(box, *small) == b""
    assert history(server, Sandbox(acme, "new"), end["chat"]) == ["go", "one", "done"]
    assert "there is no run" in acme.refusal("runs", "show", end["run"])
    assert history(server, box, end["chat"]) == ["go", "one", "done"]


def test_a_tenant_has_only_so_many_transfers_at_a_time(node):
    acme = node.client("acme")
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        clients = [
            stack.enter_context(acme.spawn("sandbox", "import", "new", "-", **pipes))
            for _ in range(9)
        ]
        [refused] = eventually(lambda: [each for each in clients if each.poll() is not None])
        assert b"at most 8" in refused.stderr.read()
