"""The tool that lists the node's MCP servers and the agents that use them."""

from __future__ import annotations

from typing import Any

from splox import node


def harness_mcp_servers() -> list[dict[str, Any]]:
    """List the node's packages and the MCP servers that an agent here may name in its `tools`.

    Returns:
        For each: `mcp_server_id` (what `tools` names), `name`, `kind` ("system" or "user"), and
        the `agents` that name it, as "program/name".
    """
    known = node.call("harness.mcp")
    declared: dict[str, Any] = {"agents": [], "problems": []}
    if known["has_harness"]:
        declared = node.call("harness.ask", op="agents")
    servers: list[dict[str, Any]] = known["servers"]
    for server in servers:
        server["agents"] = [
            f"{agent['program']}/{agent['spec']['name']}"
            for agent in declared["agents"]
            if server["mcp_server_id"].lower() in map(_server_of, agent["spec"]["tools"])
        ]
        if declared["problems"]:  # A program that failed to load may use this server too.
            server["problems"] = declared["problems"]
    return servers


def _server_of(source: str) -> str:
    return source.partition("#")[0].lower()
