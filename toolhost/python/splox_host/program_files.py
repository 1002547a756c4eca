"""Runs programs/<program>/main.py afresh, with its siblings importable by their plain names."""

from __future__ import annotations

import _thread
import os
import sys
from contextvars import Context

from splox.agents import Agent
from splox.declarations import (
    Declaration,
    asked_program,
    declaration_of,
    declared,
    lenient,
    reachable,
)
from splox.places import HARNESS, PROGRAMS

from .failures import Failure, explain
from .loading.modules import add_package, loading_log, unload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any, TypeVar

    Answer = TypeVar("Answer")

_DEFAULT_PROGRAM = "splox"
# Programs are read one at a time, because two may have modules of the same name. The lock is
# reentrant, because one program may read another.
_one_at_a_time = _thread.RLock()  # type: ignore[attr-defined]
_being_read: list[str] = []


class Program:
    """The agents, variables and modules that result from running a main.py once."""

    def __init__(self, name: str) -> None:
        self.name, self.file = name, f"programs/{name}/main.py"
        self.agents: list[Declaration] = []
        self.variables: dict[str, Any] = {}
        self.modules: list[str] = []  # The harness modules that it imported.

    def find(self, name: object) -> Declaration | None:
        return next((agent for agent in reachable(self.agents) if agent.name == name), None)


def names() -> list[str]:
    entries = sorted(os.listdir(PROGRAMS)) if os.path.isdir(PROGRAMS) else []
    return [entry for entry in entries if os.path.isfile(os.path.join(PROGRAMS, entry, "main.py"))]


def choose(name: str) -> str:
    """Checks that the program exists. Without a name, picks the only program, or else "splox"."""
    known = names()
    chosen = name or (known[0] if len(known) == 1 else _DEFAULT_PROGRAM)
    if chosen in known:
        return chosen
    if known:
        advice = f"Name one of its programs: {', '.join(known)}."
    else:
        advice = "Declare an agent there, or start from `splox-node harness init DIR`."
    raise Failure("failed", f"The harness has no programs/{chosen}/main.py. {advice}")


def read_afresh(name: str, read: Callable[[Program], Answer], checking: bool = False) -> Answer:
    """Runs the program, and calls `read` on it while its modules are still loaded.

    With `checking`, `read` is also called if the program raises, to see what it declared until
    then.
    """
    with _one_at_a_time:
        if name in _being_read:
            circle = " -> ".join([*_being_read[_being_read.index(name) :], name])
            advice = "Call program() inside a function."
            raise Failure("failed", f"These programs read each other: {circle}. {advice}")
        _being_read.append(name)
        try:
            return Context().run(_run, Program(name), read, checking)
        finally:
            _being_read.pop()


def _run(program: Program, read: Callable[[Program], Answer], checking: bool) -> Answer:
    package, folder = f"_program{len(_being_read)}", os.path.join(PROGRAMS, program.name)
    declared.set(program.agents)
    asked_program.set(program.name)
    lenient.set(checking)
    loading_log.set(program.modules)
    program.modules.append(package)
    add_package(package, folder)
    # In a script, the folder may still have Python's own finder cached, and the modules that it
    # finds would never be unloaded.
    sys.path_importer_cache.pop(folder, None)
    path_before = list(sys.path)
    hidden = _put_on_path(folder)
    try:
        try:
            __import__(f"{package}.main")
        except BaseException:
            if checking:
                read(program)
            raise
        program.variables = vars(sys.modules[f"{package}.main"])
        program.agents[:0] = _imported_earlier(program)
        for agent in reachable(program.agents):
            agent.program = agent.program or program.name
        return read(program)
    except Failure:
        raise
    except BaseException as error:
        raise Failure("failed", explain(program.file, error)) from None
    finally:
        # Also remove the subfolders that the program added, or the next program would find this
        # one's modules.
        sys.path[:] = [e for e in sys.path if e in path_before or not _is_within(e, folder)]
        for module in reversed(program.modules):
            unload(module)
        sys.modules.update(hidden)


def _is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _put_on_path(folder: str) -> dict[str, ModuleType]:
    """Puts the folder on sys.path, after the standard library but before other programs' folders.

    Another program's folder is on the path when that program's script is running. Its modules whose
    names clash with this folder's files are removed from sys.modules, and returned.
    """
    places = {index: os.path.abspath(entry) for index, entry in enumerate(sys.path)}
    others = {index: path for index, path in places.items() if _is_within(path, PROGRAMS)}
    if next(iter(others.values()), None) == folder:
        return {}
    last = sys.path.index(HARNESS) if HARNESS in sys.path else len(sys.path)
    sys.path.insert(min([last, *others]), folder)
    if not others:
        return {}
    own = {entry.removesuffix(".py") for entry in os.listdir(folder)}
    clashes = [name for name in list(sys.modules) if name.partition(".")[0] in own]
    return {name: sys.modules.pop(name) for name in clashes if _is_of_a_program(sys.modules[name])}


def _is_of_a_program(module: ModuleType) -> bool:
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    return any(_is_within(os.path.realpath(place), PROGRAMS) for place in places if place)


def _imported_earlier(program: Program) -> list[Declaration]:
    """Finds the agents that main.py took from modules which were already loaded."""
    taken = {agent.name for agent in reachable(program.agents)}
    values = program.variables.values()
    held = (declaration_of(value) for value in values if issubclass(type(value), Agent))
    ours = (agent for agent in held if agent.program in ("", program.name))
    return list({agent.name: agent for agent in ours if agent.name not in taken}.values())
