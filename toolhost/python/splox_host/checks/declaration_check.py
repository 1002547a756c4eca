"""Finds the mistakes that would keep a declared agent from running. loop/agent.cc has the rules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from splox.declarations import Declaration

from ..failures import Failure
from ..skills import lookup

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_CREDENTIALS = {"provider": "providers", "text_llm_endpoint_id": "endpoints"}


class Finding(NamedTuple):
    field: str
    message: str
    warning: bool = False


def examine(agent: Declaration, node: Mapping[str, list[str]]) -> Iterator[Finding]:
    """Yields the agent's problems.

    `node` lists the config's providers, endpoints and MCP servers.
    """
    yield from _model(agent, node)
    yield from _thinking(agent.fields.get("thinking"), node)
    yield from _sub_agents(agent)
    for server in filter(_UUID.fullmatch, (s.partition("#")[0] for s in _sources(agent))):
        if server not in node["mcp"]:
            yield Finding("tools", f"This node's config has no [mcp.{server}].", warning=True)
    for name in agent.fields.get("skills", ()):
        try:
            lookup.locate(name)
        except Failure as failure:
            yield Finding("skills", failure.message)


def local_sources(agent: Declaration, node: Mapping[str, list[str]]) -> list[str]:
    """Returns the agent's tool sources except MCP servers, which a check does not contact."""
    return [
        source
        for source in _sources(agent)
        if (name := source.partition("#")[0]) not in node["mcp"] and not _UUID.fullmatch(name)
    ]


def named_tools(agent: Declaration, node: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Yields the field and the name of each tool that exclude_tools or tool_notes mentions.

    It yields nothing if the agent uses an MCP server, whose tools a check does not know.
    """
    if local_sources(agent, node) == _sources(agent):
        for field in ("exclude_tools", "tool_notes"):
            yield from (
                (field, name) for name in agent.fields.get(field, ()) if name not in agent.methods
            )


def _sources(agent: Declaration) -> list[str]:
    return list(agent.fields.get("tools", ()))


def _model(agent: Declaration, node: Mapping[str, list[str]]) -> Iterator[Finding]:
    given = {*agent.fields, *(field for field, _ in agent.mistakes)}
    if "model" not in given:
        yield Finding("model", 'It names no model. Add model="NAME".')
    named = [field for field in _CREDENTIALS if field in given]
    if not named:
        yield Finding("provider", "It names neither provider nor text_llm_endpoint_id. Add one.")
    elif len(named) > 1:
        yield Finding(named[1], "It names both provider and text_llm_endpoint_id. Keep one.")
    elif (name := agent.fields.get(named[0])) and name not in node[_CREDENTIALS[named[0]]]:
        yield _no_table(named[0], _CREDENTIALS[named[0]], name, node)


def _thinking(thinking: object, node: Mapping[str, list[str]]) -> Iterator[Finding]:
    provider = thinking.get("provider") if isinstance(thinking, Mapping) else None
    if provider and provider not in node["providers"]:
        yield _no_table("thinking", "providers", provider, node)


def _no_table(field: str, table: str, name: str, node: Mapping[str, list[str]]) -> Finding:
    if node.get("tenant"):
        return Finding(field, f"This tenant is not granted [{table}.{name}].", warning=True)
    message = f"This node's config has no [{table}.{name}]."
    if name in ("azure", "bedrock"):
        message += ' docs/reference/providers.md has one to copy, under "Bedrock and Azure".'
    return Finding(field, message, warning=True)


def _sub_agents(agent: Declaration) -> Iterator[Finding]:
    taken: dict[str, Declaration] = {}
    for sub_agent in agent.agents:
        name = sub_agent.tool_name()
        if not name:
            yield Finding("agents", f"{sub_agent} needs an ASCII letter or digit to be a tool.")
        elif name in taken:
            both = f"{taken[name]} and {sub_agent}"
            yield Finding("agents", f'{both} are both the tool "{name}". Rename one.')
        taken[name] = sub_agent
