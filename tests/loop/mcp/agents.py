"""An agent whose tools are those of MCP servers."""

import uuid

from loop.chat_server import answer, use

PROVIDER = """
    [providers.mock]
    api = "openai-chat"
    base_url = "{url}"
"""


def server_id(name):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def results(chat, name, *calls):
    """The result, or else the error, of each call in one run with the server `name`."""
    chat.declare(tools=[server_id(name)])
    end = chat.run(use(*calls), answer("done"))
    assert end["status"] == "completed", end
    return [event["result" if event["ok"] else "error"] for event in chat.seen("tool")]


def offered(chat):
    return [tool["function"]["name"] for tool in chat.server.requests[0]["tools"]]


def ephemeral_sandboxes(node):
    return [each for each in node.json("sandbox", "list") if each["name"].startswith("_")]
