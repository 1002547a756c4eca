"""A node whose mock model "m" costs $0.017 a request, and whose other models have no price."""

import json

from loop.chat_server import delta, hang, stream
from node import Sandbox, eventually, write_tree
from remote.tls_node import TlsNode
from supervisor.checkpoints.agents import PROGRAM, provider

CONFIG = """
[node]
pool = 0
[gateway]
listen = "127.0.0.1:0"
api_key_env = "KEY"
[models."m"]
input_price = 100
output_price = 1000
cache_read_price = 10
"""

ASKS_FIRST = {"hooks/guard.py": "def on_input(t, msg):\n    return t.llm(msg)\n"}


def priced_node(server, acme="", config=""):
    config = CONFIG + config + provider(server)
    return TlsNode(config, 'providers = ["mock"]\n' + acme, env={"KEY": "the-operators-key"})


def create(client, name, files=None):
    """A sandbox with the agent Ada and her sub-agent Helper. `files` go into their program."""
    harness = client.dir / f"harness-{name}"
    files = {"main.py": PROGRAM, **(files or {})}
    write_tree(harness / "programs/splox", files)
    client.cli("sandbox", "create", name, "--harness-copy", harness)
    return Sandbox(client, name)


def run(server, box, *replies, flags=()):
    """The events of a run."""
    server.expect(*replies)
    events = box.run("go", *flags)
    assert not server.faults
    return events


def cancel_midway(server, box, text, *flags):
    """Cancels a run once `text` of its first reply has come. Returns the run's usage."""
    server.expect(stream(delta(content=text), hang))
    with box.node.spawn("run", "-s", box.name, "--json", *flags, "go") as client:
        shown = next(e for e in map(json.loads, client.stdout) if e["type"] == "text.delta")
        box.node.cli("runs", "cancel", shown["run"])
        client.communicate(timeout=60)

    def usage():
        return box.node.json("runs", "show", shown["run"])["usage"]

    eventually(lambda: usage()["requests"] > 0)
    return usage()


def requests(count, **more):
    """The sum of that many of the mock's requests to "m"."""
    tokens = {"input_tokens": 100 * count, "output_tokens": 7 * count}
    return {**tokens, "requests": count, "cost": 17 * count / 1000, **more}
