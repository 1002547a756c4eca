"""The tool that lists the tools of one MCP server."""

from __future__ import annotations

from typing import Any

from splox import node


def harness_mcp_tools(mcp_server_id: str) -> dict[str, Any]:
    """List the tools of one package or MCP server: the names that may follow a # in `tools`.

    Args:
        mcp_server_id: From harness_mcp_servers, such as "system:search" or a uuid.

    Returns:
        tools: Each has `name`, `description` and `input_schema`.
    """
    return {
        "mcp_server_id": mcp_server_id,
        "tools": node.call("harness.mcp_tools", id=mcp_server_id),
    }
