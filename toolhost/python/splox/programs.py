"""program(), which gives code outside a program access to the agents that it declares."""

from __future__ import annotations

import sys

from . import node
from .agents import Agent
from .declarations import asked_program, declaration_of, reachable
from .places import HARNESS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from splox_host.program_files import Program


class Declared:
    """The variables of a main.py as attributes, and its agents by their names as items."""

    def __init__(self, read: Program) -> None:
        self._read = read

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name in self._read.variables:
            return self._read.variables[name]
        raise AttributeError(name if name.startswith("_") else self._lacks(name))

    def __getitem__(self, name: str) -> Agent:
        agent = self._read.find(name)
        if agent is None or not isinstance(agent.owner, Agent):
            raise LookupError(self._lacks(name))
        return agent.owner

    def __repr__(self) -> str:
        return f"program({self._read.name!r})"

    def _lacks(self, name: str) -> str:
        variables = {
            declaration_of(value): variable
            for variable, value in self._read.variables.items()
            if issubclass(type(value), Agent)
        }
        agents = [
            f"{variables[agent]} ({agent.name})" if agent in variables else f"[{agent.name!r}]"
            for agent in reachable(self._read.agents)
        ]
        return (
            f"program {self._read.name!r} declares no {name!r}: {HARNESS}/{self._read.file} "
            f"declares {', '.join(agents) or 'no agent'}"
        )


def program(name: str = "") -> Declared:
    """Runs programs/<name>/main.py afresh. Raises LookupError if it is missing or broken.

    Without a name it is the program of the run that this code belongs to. Outside a run, it is the
    only program, or else "splox".
    """
    from splox_host import program_files
    from splox_host.failures import Failure
    from splox_host.loading.modules import process_modules

    if name and name not in (known := program_files.names()):
        held = ", ".join(known) or "none"
        raise LookupError(f"no program {name!r} in {HARNESS}: programs/ holds {held}")
    modules = process_modules()
    modules.refresh()
    try:
        name = name or asked_program.get() or node.call("run.turn").get("program", "")
        read = program_files.read_afresh(program_files.choose(name), lambda found: found)
    except Failure as failure:
        raise LookupError(failure.message) from None
    caller = sys._getframe(1)
    if caller.f_code.co_name == "<module>":
        # The importing module keeps the agents, so an edit of the program must reload that module
        # too.
        modules.add_imports(caller.f_globals.get("__name__", ""), read.modules)
    return Declared(read)
