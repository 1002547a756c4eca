"""Helpers for code that calls agents. It holds no agent: those come from splox.program()."""

from splox import AgentError, AgentRun, FlowError, RedactedError, SchemaError

from .fan_out import NeedsReplan, Results, gather, parallel
from .pools import Pool, capture, get_cap, set_cap
from .schemas import opt, schema
from .sharing import publish_workspace, tasks

__all__ = [
    "AgentError",
    "AgentRun",
    "FlowError",
    "NeedsReplan",
    "Pool",
    "RedactedError",
    "Results",
    "SchemaError",
    "capture",
    "gather",
    "get_cap",
    "opt",
    "parallel",
    "publish_workspace",
    "schema",
    "set_cap",
    "tasks",
]
