"""Presents the methods of an Agent as tools."""

from __future__ import annotations

from splox.declarations import AgentBase, Declaration, declaration_of

from .schemas.signatures import Tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


def tools_of(agent: Declaration, prefix: str = "") -> dict[str, Tool]:
    return {
        name: Tool(prefix + name, getattr(agent.owner, method.attribute), method.notes)
        for name, method in agent.methods.items()
    }


def add_instances(module: ModuleType, prefix: str, tools: dict[str, Tool]) -> None:
    """Adds the tools of the public agents that the file itself makes."""
    # Use type(), because isinstance() would ask a proxy object for its __class__.
    public = {
        declaration_of(value): variable
        for variable, value in vars(module).copy().items()
        if not variable.startswith("_") and issubclass(type(value), AgentBase)
    }
    for agent, variable in public.items():
        if agent.place[0] != module.__file__:
            continue
        for name, tool in tools_of(agent, prefix).items():
            if tools.setdefault(name, tool) is not tool:
                raise ValueError(
                    f"{variable} gives a second tool called {tool.name}. Rename the method in "
                    f"method_options, or write _{variable} to offer none of its methods."
                )
