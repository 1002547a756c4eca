"""Asks programs/<program>/main.py for an agent."""

from __future__ import annotations

import _thread
import os
import sys
from contextvars import Context

from splox.declarations import Agent, declared
from splox.places import HARNESS

from .failures import Failure, explain
from .modules import add_package, loading_log, unload

_FOLDER = os.path.join(HARNESS, "programs")
_DEFAULT_PROGRAM = "splox"
_PACKAGE = "_program"


class Programs:
    def __init__(self) -> None:
        # Siblings are imported by their bare names, which two programs may share.
        self._one_at_a_time = _thread.allocate_lock()

    def ask(self, program: str, name: str) -> dict[str, object]:
        program = _choose_program(program)
        with self._one_at_a_time:
            return {"program": program, "spec": Context().run(_ask_afresh, program, name)}


def _choose_program(program: str) -> str:
    entries = sorted(os.listdir(_FOLDER)) if os.path.isdir(_FOLDER) else []
    known = [entry for entry in entries if os.path.isfile(os.path.join(_FOLDER, entry, "main.py"))]
    chosen = program or (known[0] if len(known) == 1 else _DEFAULT_PROGRAM)
    if chosen in known:
        return chosen
    if known:
        advice = f"Name one of its programs: {', '.join(known)}."
    else:
        advice = "Declare an agent there, or start from `splox-node harness init DIR`."
    raise Failure("failed", f"The harness has no programs/{chosen}/main.py. {advice}")


def _ask_afresh(program: str, name: str) -> dict[str, object]:
    file, folder = f"programs/{program}/main.py", os.path.join(_FOLDER, program)
    agents: list[Agent] = []
    loaded = [_PACKAGE]
    declared.set(agents)
    loading_log.set(loaded)
    add_package(_PACKAGE, folder)
    sys.path.insert(sys.path.index(HARNESS) if HARNESS in sys.path else len(sys.path), folder)
    try:
        __import__(f"{_PACKAGE}.main")
        return _choose_agent(file, agents, name).spec()
    except Failure:
        raise
    except BaseException as error:
        raise Failure("failed", explain(file, error)) from None
    finally:
        # Also those that the program added, with which the next would find this one's modules.
        sys.path[:] = [entry for entry in sys.path if not f"{entry}/".startswith(f"{folder}/")]
        for module in reversed(loaded):
            unload(module)


def _choose_agent(file: str, agents: list[Agent], name: str) -> Agent:
    if not agents:
        raise Failure("failed", f"{file} declares no agent. Call agent() from splox in it.")
    if not name:
        return agents[-1]
    # A sub-agent from a module that a tool had already imported was not declared just now.
    reachable = list(agents)
    for agent in reachable:
        if agent.name == name:
            return agent
        reachable += (sub_agent for sub_agent in agent.agents if sub_agent not in reachable)
    names = ", ".join(agent.name for agent in reachable)
    raise Failure("failed", f'{file} declares no agent "{name}". Name one of: {names}.')
