"""Exports a sandbox, imports it, and looks into its archive."""

import io
import subprocess
import tarfile
from subprocess import PIPE

import host
from node import Sandbox, eventually


def export(box):
    return box.node.cli("sandbox", "export", box.name, "-").stdout


def move(box, node, name, *flags):
    done = node.cli("sandbox", "import", name, "-", *flags, stdin=export(box))
    return Sandbox(node, name), done.stderr.decode()


def expanded(archive):
    return subprocess.run(["zstd", "-d"], input=archive, stdout=PIPE, check=True).stdout


def members(archive):
    with tarfile.open(fileobj=io.BytesIO(expanded(archive))) as opened:
        return [(m, opened.extractfile(m).read() if m.isfile() else b"") for m in opened]


def assert_nothing_left(node):
    eventually(lambda: not node.json("sandbox", "list") and not host.disks(node))
    eventually(lambda: not host.cgroups(node) and not list(node.state.glob("images/*/*")))
    assert not host.query(node, "SELECT * FROM events WHERE run NOT IN (SELECT id FROM runs)")
