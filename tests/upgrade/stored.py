"""What the script that made the fixtures shares with the tests that open them."""

import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from node import Node
from unprivileged import UnprivilegedNode

FIXTURES = Path(__file__).parent / "0.1.0"
KINDS = {"root": Node, "unprivileged": UnprivilegedNode}
TAR = ["tar", "--sparse", "--numeric-owner", "--xattrs", "--xattrs-include=*", "--xz"]
# Each file's kind, mode, owner, link and content, and a regular file's time.
LISTING = """cd ~ && find work harness /tmp/kept -name __pycache__ -prune \
    -o -type f -printf '%p %m %U %n %s %T@\\n' -exec sha256sum {} ';' \
    -o -printf '%p %y %m %U %l\\n' | LC_ALL=C sort; ls *.txt"""


def new_node(kind, server, **options):
    config = f"""
        [node]
        name = "old"
        pool = 0
        [retention]
        audit = "forever"  # The fixtures grow older every day.
        [gateway]
        listen = "127.0.0.1:0"
        api_key_env = "GATEWAY_KEY"
        [providers.mock]
        api = "openai-chat"
        base_url = "{server.url}"
    """
    return KINDS[kind](config, {"GATEWAY_KEY": "the-operators-key"}, **options)


def unpack(archive, folder):
    subprocess.run([*TAR, "-xpf", archive, "-C", folder], check=True)


def files(node, name):
    return node.cli("exec", "-s", name, "--", "sh", "-c", LISTING).stdout.decode().splitlines()


def survey(node):
    """What the CLI shows of a node's records, without what depends on its host or its start."""

    def some(records, *keys):
        return [{key: record[key] for key in keys} for record in records]

    runs = node.json("runs", "list", "--limit", "100")
    checkpoints = node.json("checkpoint", "list", "dev")
    return {
        "sandboxes": some(node.json("sandbox", "list"), "name", "id", "created_at", "spec"),
        "checkpoints": some(checkpoints, "label", "automatic", "reason", "created_at"),
        "images": some(node.json("image", "list"), "name", "id"),
        "artifacts": node.json("artifact", "list"),
        "ports": [
            {"port": share["port"], "path": urlsplit(share["url"]).path}
            for share in node.json("sandbox", "ports", "dev")
        ],
        "actor": node.json("actor", "show", "clerk"),
        "runs": {run["run"]: node.json("runs", "show", run["run"]) for run in runs},
    }
