"""`sandbox commit`, `image build`, and what may be removed."""

import json
import os
import subprocess
from pathlib import Path

from archives import BUSYBOX, directory, entry, tar
from debs import make_mirror
from node import Node, eventually
from remote.tls_node import TlsNode

LISTING = """cd /
    find . -xdev ! -type d ! -path './mnt/*' -exec stat -c '%n %A %u %g %s %Y' {} + | sort
    find srv -type d -exec stat -c '%n %A %u' {} + | sort"""


def test_a_commit_has_every_change_and_only_those(node, sandbox, tmp_path):
    twins = [entry(f"srv/{name}/sub/file", name.encode(), mtime=5) for name in "ab"]
    node.add(
        "base", *twins, entry("srv/gone"), entry("srv/tree/x"), entry("srv/edit", b"old", mtime=5)
    )
    (tmp_path / "of-the-host").touch()
    box = sandbox("--image", "base", "--mount", f"{tmp_path}:/mnt/data", "--env", "MINE=1")
    changes = """cd /srv; rm -r gone tree b; mv a b; echo -n new > edit; touch -d @5 edit
        mkdir tree; echo x > linked; ln linked twin; ln -s b link; busybox chown 7:8 linked
        busybox truncate -s 1G sparse; busybox mkfifo pipe; echo t > /tmp/t"""
    box.sh(changes, user="root")
    job = box.ok("compute_exec", command="sleep 60", background=True)["job"]
    assert (
        node.json("sandbox", "commit", box.name, "next")["bytes"]
        < node.images()["base", False]["bytes"] + 100_000
    )

    copy = sandbox("--image", "next")
    assert copy.sh(LISTING, user="root") == box.sh(LISTING, user="root")
    script = "cat /srv/b/sub/file /srv/edit; stat -c %h /srv/twin; ls /tmp /mnt; echo $MINE"
    assert copy.sh(script).split() == ["anew2", "/mnt:", "/tmp:"]
    assert box.ok("compute_job", job=job, action="read")["status"] == "running"


def test_a_commit_on_the_host_image_has_the_home_but_no_harness(node, sandbox):
    box = sandbox(harness={"secret": "of the host"})
    box.sh("mkdir project; echo mine > project/file")
    box.sh("rm /usr/bin/tac; echo tool > /usr/local/bin/tool", user="root")
    node.cli("sandbox", "commit", box.name, "first")
    second = sandbox("--image", "first")
    second.sh("mv project renamed; echo more >> renamed/file")
    node.cli("sandbox", "commit", second.name, "second")
    script = "test ! -e /usr/bin/tac; python3 -c 'import tools.compute'"
    script += "; ls; cat renamed/* /usr/local/bin/tool"
    assert node.within("second", script).split() == ["renamed", "tools", "mine", "more", "tool"]
    assert node.within("first", "cat project/file; touch project/new") == "mine\n"


def test_a_commit_that_fails_lets_the_sandbox_go_on(node, sandbox):
    box = sandbox()
    box.sh("head -c 30M /dev/zero > large")
    assert "image_limit" in node.refusal("sandbox", "commit", box.name, "large")
    assert box.sh("echo on") == "on\n" and not node.stored()
    node.cli("sandbox", "stop", box.name)
    assert "sandbox start" in node.refusal("sandbox", "commit", box.name, "stopped")


def test_an_image_in_use_is_never_removed_or_changed(node, sandbox):
    node.add("app", entry("version", b"1"))
    node.add("unused")
    box = sandbox("--image", "app")
    node.cli("sandbox", "stop", box.name)
    assert box.name in node.refusal("image", "rm", "app")
    assert node.within("app", "cat /version") == "1"  # Now the pool has one.
    node.add("app", entry("version", b"2"))
    assert node.within("app", "cat /version") == "2"
    assert node.images()["app", True]["sandboxes"] == [box.name]
    assert node.json("image", "prune")["removed"] == []
    eventually(lambda: not node.images()["app", False]["sandboxes"])
    assert node.json("image", "prune", "--all")["removed"] == ["app", "unused"]
    node.cli("sandbox", "create", box.name, "--image", "app", "--if-absent")
    node.cli("sandbox", "start", box.name)
    assert box.sh("cat /version") == "1"
    node.cli("sandbox", "rm", box.name)
    assert node.json("image", "prune")["removed"] == ["app"] and not node.stored()


def test_imports_side_by_side_with_pruning_all_work(node, tmp_path):
    (tmp_path / "archive").write_bytes(tar(*BUSYBOX, directory("srv")))
    imports = [node.spawn("image", "import", f"i{n}", tmp_path / "archive") for n in range(4)]
    while any(each.poll() is None for each in imports):
        node.cli("image", "prune")
    assert [each.returncode for each in imports] == [0] * 4
    assert all(node.within(f"i{n}", "echo up") == "up\n" for n in range(4))
    eventually(lambda: len(node.stored()) == 2)


def test_a_recipe_is_built_with_mmdebstrap(node, tmp_path):
    program = Path("/bin/busybox").read_bytes()
    make_mirror(tmp_path / "mirror", "shell", {"bin/sh": program})
    recipe = "\ufeff# A shell.\r\n--variant=extract\r\n\r\n  --include=shell\r\nbookworm\r\n"
    (tmp_path / "small.txt").write_text(recipe)
    mirror = f"deb [trusted=yes] copy://{tmp_path}/mirror ./"
    assert (
        node.json("image", "build", tmp_path / "small.txt", "--mirror", mirror)["name"] == "small"
    )
    assert node.within("small", "echo built") == "built\n"
    failed = node.refusal("image", "build", "coding", "--mirror", mirror)
    assert "build-essential" in failed and "mmdebstrap failed" in failed
    assert "coding, " in node.refusal("image", "build", "codng")


def test_long_work_shows_progress_on_a_terminal(node):
    screen, device = os.openpty()
    process = node.spawn("image", "import", "slow", "-", stdin=subprocess.PIPE, stderr=device)
    os.close(device)
    assert b"Unpacking" in os.read(screen, 100)
    process.communicate(tar(*BUSYBOX), timeout=60)
    os.close(screen)
    assert process.returncode == 0


def test_inspect_and_doctor_tell_of_changed_packages_of_the_host(tmp_path):
    (tmp_path / "status").touch()
    with Node(serve=False) as node:
        stand_in = f'mount --bind {tmp_path}/status /var/lib/dpkg/status; exec "$@"'
        node.command = ["unshare", "--mount", "sh", "-ec", stand_in, "-", *node.command]
        node.start()
        node.cli("image", "import", "tiny", "-", stdin=tar(*BUSYBOX))
        box, built = node.sandbox(), node.sandbox("--image", "tiny")
        assert not box.info()["host_changed"]
        node.kill()
        (tmp_path / "status").write_text("upgraded")
        node.start()
        assert box.info()["host_changed"] and not built.info()["host_changed"]
        assert b"packages have changed" in node.cli("sandbox", "inspect", box.name).stdout
        checks = json.loads(node.cli("doctor", "--json", check=False).stdout)["checks"]
        [check] = [each for each in checks if each["check"] == "host image"]
        assert check["status"] == "warning" and check["detail"].endswith(f": {box.name}")
        node.cli("sandbox", "stop", box.name)
        node.cli("sandbox", "start", box.name)
        assert not box.info()["host_changed"]


def test_a_tenant_has_only_the_images_that_it_is_granted_and_changes_none():
    with TlsNode(acme='images = ["mine"]') as node:
        for name in ("mine", "theirs"):
            node.client("ops").cli("image", "import", name, "-", stdin=tar(*BUSYBOX))
        acme = node.client("acme")
        assert [each["name"] for each in acme.json("image", "list")] == ["host", "mine"]
        assert "[clients.acme]" in acme.refusal("exec", "--image", "theirs", "--", "true")
        box = acme.sandbox("--image", "mine")
        for command in (
            "image rm mine",
            "image prune",
            "image import x -",
            f"sandbox commit {box.name} x",
        ):
            assert "admin" in acme.refusal(*command.split())
