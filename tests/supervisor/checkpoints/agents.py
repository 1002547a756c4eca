"""An agent whose model is the mock server."""

from loop.chat_server import answer, shell
from node import Sandbox, write_tree

PROGRAM = """
    from splox import agent
    helper = agent("Helper", model="m", provider="mock", tools=["system:compute"])
    agent("Ada", model="m", provider="mock", tools=["system:compute"], agents=[helper])
"""


def provider(server):
    return f'[providers.mock]\napi = "openai-chat"\nbase_url = "{server.url}"\n'


def create(node, name, *spec):
    """The harness is on the sandbox's own disk."""
    write_tree(node.dir / "harness", {"programs/splox/main.py": PROGRAM})
    node.cli("sandbox", "create", name, "--harness-copy", node.dir / "harness", *spec)
    return Sandbox(node, name)


def work(server, box, *commands, message="go", chat=None, flags=()):
    """A run with one step for each command. Returns its last event."""
    server.expect(*map(shell, commands), answer("done"))
    end = box.run(message, *(("--chat", chat) if chat else ()), *flags)[-1]
    assert end["status"] == "completed" and not server.faults, end
    return end


def history(server, box, chat):
    """What the model is told of a chat: its messages, and its commands' output."""
    work(server, box, message="next", chat=chat)
    return told(server)[:-1]


def told(server):
    """Leaves out the notices of what the sandbox has lost, which have tests of their own."""
    messages = [m for m in server.requests[0]["messages"] if m["role"] != "system"]
    return [
        m["content"].split('"stdout":"')[1].split("\\n")[0] if m["role"] == "tool" else m["content"]
        for m in messages
        if m["content"] and not m["content"].startswith("[From the node")
    ]
