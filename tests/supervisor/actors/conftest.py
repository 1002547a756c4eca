import textwrap

import pytest
from node import Node, eventually, write_tree
from supervisor.checkpoints.agents import provider

CONFIG = """
    max_attempts = 1
    [gateway]
    listen = "127.0.0.1:0"
    api_key_env = "ADMIN"
    [secrets.HOOK]
    env = "HOOK"
    [clients.ann]
    role = "tenant"
    api_key_env = "ANN"
    providers = ["mock"]
"""
PROGRAM = """
from splox import actor, agent, schedule, webhook
helper = agent("Helper", model="m", provider="mock")
ada = agent("Ada", system_prompt="Be Ada.", model="m", provider="mock", agents=[helper],
            tools=["system:compute", "system:memory"])
"""


class Stage:
    def __init__(self, node, server, folder):
        self.node, self.server, self.folder = node, server, folder

    def declare(self, *lines):
        write_tree(self.folder, {"programs/splox/main.py": PROGRAM + "\n".join(lines)})

    def up(self, *lines, spec=()):
        self.declare(*lines)
        return self.node.json("actor", "up", self.folder, *spec)

    def show(self, name):
        return self.node.json("actor", "show", name)

    def post(self, name, message, *flags):
        return self.node.json("actor", "send", name, "--no-wait", *flags, message)

    def settled(self, name, state="idle"):
        """Its mail, oldest first, once it has that state."""
        eventually(lambda: self.show(name)["state"] == state, gap=0.05)
        return self.show(name)["mail"][::-1]

    def heard(self):
        """What users had said, as the last request has it."""
        return [m["content"] for m in self.server.requests[-1]["messages"] if m["role"] == "user"]

    def restart(self):
        self.node.kill()
        self.node.start()


@pytest.fixture(scope="module")
def node(server):
    keys = {name: f"{name.lower()}-key-0123456789" for name in ("ADMIN", "HOOK", "ANN")}
    with Node(provider(server) + textwrap.dedent(CONFIG), env=keys) as running:
        yield running


@pytest.fixture
def stage(node, server, tmp_path):
    server.expect()
    yield Stage(node, server, tmp_path)
    for actor in node.json("actor", "list"):
        node.cli("actor", "rm", actor["name"])
