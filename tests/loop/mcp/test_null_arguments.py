"""Null for an optional argument of an MCP tool, whose schema may have references."""

import json

import pytest
from loop.mcp.agents import PROVIDER, results, server_id
from loop.mcp.mock_server import PAGES, TOKEN, HttpServer
from node import Node

SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "colour": {"$ref": "#/$defs/Colour", "default": "red"},
        "page": {"anyOf": [{"$ref": "#/$defs/Page"}, {"type": "null"}]},
        "size": {"oneOf": [{"type": "integer"}, {"const": "all"}]},
        "anything": {},
        "endless": {"$ref": "#/$defs/Endless"},
        "dangling": {"$ref": "#/$defs/Missing"},
    },
    "$defs": {
        "Colour": {"enum": ["red", "blue"]},
        "Page": {"type": "object", "properties": {"number": {"type": "integer"}}},
        "Endless": {"anyOf": [{"$ref": "#/$defs/Endless"}]},
    },
}


@pytest.fixture(scope="module")
def node(server):
    with HttpServer() as listener:
        listener.become("stateless")
        table = f"""
            [mcp.{server_id("http")}]
            url = "{listener.url}"
            headers.Authorization = "Bearer {TOKEN}"
        """
        with Node(PROVIDER.format(url=server.url) + table) as running:
            yield running


def test_null_reaches_a_server_only_where_it_is_a_value(chat, monkeypatch):
    monkeypatch.setitem(PAGES, None, ([{"name": "echo", "inputSchema": SCHEMA}], None))
    left_out = {"colour": None, "size": None, "page": {"number": None}}
    kept = {"name": "null", "page": None, "anything": None, "endless": None, "dangling": None}
    echoed = results(chat, "http", ("echo", {"name": None}), ("echo", left_out), ("echo", kept))
    assert [json.loads(text) for text in echoed] == [{}, {"page": {}}, kept]
