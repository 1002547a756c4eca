"""Volumes outlive sandboxes, can be shared, and belong to a tenant."""

import pytest
from node import Node, Sandbox
from remote.tls_node import TlsNode
from unprivileged import UnprivilegedNode


@pytest.fixture(params=[Node, UnprivilegedNode])
def node(request):
    with request.param("[node]\npool = 0") as running:
        running.cli("volume", "create", "data", "--size", "64M")
        yield running


def test_sandboxes_share_a_volume_that_outlives_them_and_the_supervisor(node):
    one, other = node.sandbox("--volume", "data:~/d"), node.sandbox("--volume", "data:/v:ro")
    one.sh("echo año > d/f")
    assert (
        other.sh("cat /v/f; stat -c %U /v/f; touch /v/g 2>&1 | grep -c Read-only")
        == "año\nuser\n1\n"
    )
    assert one.name in node.refusal("volume", "rm", "data")
    node.kill()
    node.start()
    node.cli("exec", "--volume", "data:/v", "--", "sh", "-c", "echo more >> /v/f")
    assert one.sh("cat d/f") == "año\nmore\n"
    for box in one, other:
        node.cli("sandbox", "rm", box.name)
    assert (
        node.cli("exec", "--volume", "data:/v", "--", "cat", "/v/f").stdout.decode()
        == "año\nmore\n"
    )


def test_a_restore_leaves_a_volume_alone_and_a_backup_has_it(node):
    box = node.sandbox("--volume", "data:/v")
    node.cli("checkpoint", "create", box.name, "before")
    box.sh("echo kept > /v/f")
    assert b"is the volume data" in node.cli("checkpoint", "restore", box.name, "before").stderr
    assert box.sh("echo later >> /v/f; cat /v/f") == "kept\nlater\n"
    backup = node.cli("backup", "-").stdout
    with type(node)(serve=False) as other:
        other.cli("restore", "-", stdin=backup)
        other.start()
        assert Sandbox(other, box.name).sh("cat /v/f") == "kept\nlater\n"


def test_names_sizes_and_removal():
    with Node("[node]\npool = 0") as node:
        node.cli("volume", "create", "data", "--size", "32M")
        assert "exists already" in node.refusal("volume", "create", "data")
        assert "cannot name a volume" in node.refusal("volume", "create", "a/b")
        assert 'Did you mean "data"' in node.refusal("exec", "--volume", "date:/v", "--", "true")
        assert "use --mount" in node.refusal("exec", "--volume", "./here:/v", "--", "true")
        box = node.sandbox("--volume", "data:/v")
        assert (
            "No space" in box.ok("compute_exec", command="head -c 40M /dev/zero > /v/f")["stderr"]
        )
        node.cli("sandbox", "update", box.name, "--unmount", "/v")
        node.kill()
        node.start()
        assert node.json("volume", "list")[0]["sandboxes"] == [box.name]
        node.cli("sandbox", "stop", box.name)
        node.cli("volume", "rm", "data")
        node.cli("volume", "create", "data")
        assert node.cli("exec", "--volume", "data:/v", "--", "ls", "-A", "/v").stdout == b""


def test_a_volume_is_its_tenants_own_and_counts_towards_its_capacity():
    with TlsNode("[node]\npool = 0", acme='capacity = {disk = "100M"}') as node:
        acme, beta = node.client("acme"), node.client("beta")
        node.cli("volume", "create", "admins")
        for client in acme, beta:
            client.cli("volume", "create", "data", "--size", "64M")
        acme.cli("exec", "--volume", "data:/v", "--", "touch", "/v/private")
        assert beta.cli("exec", "--volume", "data:/v", "--", "ls", "/v").stdout == b""
        for name in "admins", "data@acme":
            assert "volume" in beta.refusal("exec", "--volume", f"{name}:/v", "--", "true")
            assert "no volume" in beta.refusal("volume", "rm", name)
        assert [volume["name"] for volume in beta.json("volume", "list")] == ["data"]
        assert len(node.json("volume", "list")) == 3
        assert "at its capacity" in acme.refusal("volume", "create", "more", "--size", "64M")
