"""The API that a harness imports: agents and actors, and the errors and types that tools use."""

from .actors import actor, schedule, webhook
from .agent_runs import AgentRun
from .agents import Agent, agent
from .node import AgentError, FlowError, RedactedError, SchemaError, ToolError
from .programs import program
from .ranges import Range

__all__ = [
    "Agent",
    "AgentError",
    "AgentRun",
    "FlowError",
    "Range",
    "RedactedError",
    "SchemaError",
    "ToolError",
    "actor",
    "agent",
    "program",
    "schedule",
    "webhook",
]

TYPE_CHECKING = False
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name != "find_agent":
            raise AttributeError(f"module 'splox' has no attribute {name!r}")
        from .renamed import FIND_AGENT

        raise ImportError(FIND_AGENT)
