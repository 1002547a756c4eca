"""Has the program's guard also check the calls that no program makes, such as an MCP client's."""

from programs.splox.hooks.tools import before

__all__ = ["before"]
