"""With a harness, /home/daytona leads to the home directory, and the node's links are no noise."""

import io
import subprocess
import tarfile

import pytest
from archives import BUSYBOX, Layout, directory, entry, tar
from node import Node, Sandbox, eventually, write_tree
from unprivileged import UnprivilegedNode

PROBE = 'echo here > /home/daytona/probe; cat ~/probe; echo "$SPLOX_HARNESS_DIR"'
PROBED = b"here\n/home/user/harness\n"


@pytest.mark.parametrize("kind", [Node, UnprivilegedNode])
def test_named_ephemeral_and_spare_sandboxes_have_it(kind):
    with kind() as node:
        box = node.sandbox(harness={})
        assert box.exec("sh", "-c", PROBE).stdout == PROBED
        once = ("exec", "--harness", box.harness, "--", "sh", "-c", PROBE)
        assert node.cli(*once).stdout == node.cli(*once).stdout == PROBED
        eventually(lambda: node.json("status")["spares"] > 0)
        assert node.cli(*once).stdout == PROBED
        bare = node.cli("exec", "--", "sh", "-c", "ls /home; echo $SPLOX_HARNESS_DIR")
        assert bare.stdout == b"user\n\n"


def test_code_that_puts_it_on_the_path_imports_the_nodes_tools(sandbox):
    tool = """
        import sys
        sys.path.insert(0, "/home/daytona")
        def find():
            from tools.compute import compute_read_file
            from tools.memory import memory_search
            return compute_read_file("/home/daytona/harness/word")["content"], memory_search.__doc__
    """
    box = sandbox(harness={"tools/t.py": tool, "word": "w"})
    word, about_search = box.ok("t__find")
    assert word == "w" and "Args:" in about_search


def test_a_mount_below_it_is_in_the_home_directory(sandbox, tmp_path):
    write_tree(tmp_path, {"a": "mounted"})
    box = sandbox("--mount", f"{tmp_path}:/home/daytona/data", harness={})
    assert box.sh("cat data/a /home/daytona/data/a") == "mountedmounted"


@pytest.mark.parametrize("own", [(), (directory("home/daytona", 0o700), entry("home/daytona/a"))])
def test_any_image_has_it_even_one_with_such_a_directory(node, sandbox, tmp_path, own):
    layout, name = Layout(tmp_path), f"image{len(own)}"
    node.cli("image", "import", name, layout.tag(layout.manifest(tar(*BUSYBOX, *own))))
    box = sandbox("--image", name, harness={})
    shown = box.exec("sh", "-c", PROBE + "; ls /home/daytona/harness").stdout
    assert shown == PROBED.replace(b"/home/user", b"/root")


def test_an_older_sandbox_gets_it_and_keeps_what_it_had_put_there():
    with Node() as node:
        running, stopped, occupied = (node.sandbox(harness={}) for _ in range(3))
        for box in running, stopped:
            box.sh("rm /home/daytona", user="root")
        occupied.sh("cd /home; rm daytona; mkdir daytona; echo kept > daytona/a", user="root")
        for box in stopped, occupied:
            node.cli("sandbox", "stop", box.name)
        node.kill()
        node.start()
        for box in stopped, occupied:
            node.cli("sandbox", "start", box.name)
        assert stopped.exec("sh", "-c", PROBE).stdout == PROBED
        eventually(lambda: running.exec("sh", "-c", PROBE, check=False).stdout == PROBED)
        assert occupied.sh("cat /home/daytona/a") == "kept\n"


def test_the_nodes_links_are_in_no_diff_commit_or_export(node, sandbox):
    box = sandbox(harness={})
    box.sh("rm -r /home/daytona /home/user/skills", user="root")
    for step in ("checkpoint", "create", box.name, "bare"), ("sandbox", "stop", box.name):
        node.cli(*step)
    node.cli("sandbox", "start", box.name)
    box.sh("ls /home/daytona/skills/INDEX.md")

    def changed():
        return [change["path"] for change in node.json("checkpoint", "diff", box.name, "bare")]

    assert changed() == []
    box.sh("ln -s /tmp skills/mine")
    assert changed() == ["/home/user/skills/mine"]

    packed = node.cli("sandbox", "export", box.name, "-").stdout
    unpacked = subprocess.run(["zstd", "-d"], input=packed, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(unpacked)) as archive:
        names = [name for name in archive.getnames() if "daytona" in name or "skills/" in name]
    assert names == ["disk/home/user/skills/mine"]
    node.cli("sandbox", "import", "moved", "-", "--harness", box.harness, stdin=packed)
    Sandbox(node, "moved").sh("ls /home/daytona/skills/INDEX.md skills/mine")

    node.cli("sandbox", "commit", box.name, "committed")
    listed = node.cli("exec", "--image", "committed", "--", "ls", "-A", "/home", "skills").stdout
    assert listed.split() == [b"/home:", b"user", b"skills:", b"mine"]
