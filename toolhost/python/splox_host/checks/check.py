"""Finds the problems in one file of the harness, with their lines, for `harness check`."""

from __future__ import annotations

import ast
import os
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from splox import actors, frames
from splox.declarations import Declaration, reachable
from splox.places import HARNESS
from splox.values import NotJsonError

from .. import program_files
from ..dependencies import stamp
from ..failures import Failure, explain
from ..hooks.files import folder_of
from ..loading import old_names
from ..schemas import classes
from ..schemas.signatures import unwrapped
from . import declaration_check, evals, hook_check, skill_check

if TYPE_CHECKING:
    from types import ModuleType

    from ..loading.modules import Modules
    from ..own_tools import OwnTools

_ROOT = Path(HARNESS)
_NOT_THE_HARNESS_CODE = ("node_modules", "site-packages", "__pycache__")


def files(modules: Modules, tools: OwnTools) -> list[str]:
    """Lists the files to check, including required files that are missing."""
    programs = program_files.names()
    found = [f"programs/{name}/main.py" for name in programs] or ["programs/splox/main.py"]
    found += (f"tools/{file}.py" for file in tools.files())
    for folder in map(folder_of, ("", *programs)):
        found += (f"{folder}/{path.name}" for path in _public(folder) if path.suffix == ".py")
    found += evals.files(modules)
    found += (f"skills/{path.name}/SKILL.md" for path in _public("skills") if path.is_dir())
    found += stamp.failure[:1] if stamp.failure else ()
    return found + [file for file in _with_old_names() if file not in found]


def _public(folder: str) -> list[Path]:
    return sorted((_ROOT / folder).glob("[!_.]*"))


def _answers_chats(program: str) -> bool:
    """Whether this is the default program, which must declare an agent.

    Any other program may be a script that only calls the agents of other programs.
    """
    return program == "splox" or program_files.names() == [program]


def _with_old_names() -> Iterator[str]:
    """Yields every Python file that uses a name of version 0.1.0.

    This also covers modules that no other check loads, such as those that only a script imports.
    """
    for folder, folders, names in os.walk(_ROOT):
        folders[:] = [n for n in folders if n[0] != "." and n not in _NOT_THE_HARNESS_CODE]
        for name in names:
            file = os.path.relpath(os.path.join(folder, name), _ROOT)
            if _old_names_in(file):
                yield file


def _old_names_in(file: str) -> list[tuple[int, str]]:
    path = _ROOT / file
    is_source = path.suffix == ".py" and path.is_file() and os.access(path, os.R_OK)
    return old_names.find(path.read_bytes(), "hooks" in Path(file).parts) if is_source else []


class Check:
    def __init__(self, request: dict[str, Any]) -> None:
        self._file: str = request["file"]
        self._node = request
        self._problems: list[dict[str, object]] = []
        self._agents: list[dict[str, object]] = []
        self._schedules: list[dict[str, object]] = []

    def run(self, modules: Modules, tools: OwnTools) -> dict[str, object]:
        for line, advice in _old_names_in(self._file):
            self._report(self._here(line), advice)
        try:
            self._examine(modules, tools)
        except BaseException as error:
            self._report_raised(error)
        return {"problems": self._problems, "agents": self._agents, "schedules": self._schedules}

    def _examine(self, modules: Modules, tools: OwnTools) -> None:
        folder, *rest = parts = Path(self._file).parts
        if any(part.startswith("_") for part in parts):
            return
        if folder == "programs" and rest[1:] == ["main.py"]:
            program_files.read_afresh(program_files.choose(rest[0]), self._program, checking=True)
        elif parts[:-1] == ("hooks",) or (folder == "programs" and rest[1:-1] == ["hooks"]):
            for line, message, warning in hook_check.examine(modules, self._file):
                self._report(self._here(line), message, warning)
        elif folder == "tools":
            tools.describe("/".join(rest).removesuffix(".py"))
            self._warn_of_tool_mixups(modules.load(self._file.removesuffix(".py")))
        elif folder == "evals":
            for line, message in evals.mistakes(self._file):
                self._report(self._here(line), message)
        elif parts[-1] == "SKILL.md":
            self._skill()
        elif stamp.failure and self._file == stamp.failure[0]:
            # This is only a warning, because the cause may lie in this sandbox, such as a missing
            # network.
            self._report(self._here(0), stamp.failure[1], warning=True)

    def _report(self, place: dict[str, object], message: str, warning: bool = False) -> None:
        self._problems.append({**place, "message": message, "warning": warning})

    def _here(self, line: int = 1) -> dict[str, object]:
        return {"file": self._file, "line": line}

    def _place(self, path: str, line: int) -> dict[str, object] | None:
        inside = path.startswith(HARNESS + "/")
        return {"file": os.path.relpath(path, HARNESS), "line": line} if inside else None

    def _report_raised(self, error: BaseException) -> None:
        """Reports an exception at the innermost line of its traceback that is in the harness."""
        message = error.message if isinstance(error, Failure) else explain(self._file, error)
        origin = (isinstance(error, Failure) and error.__context__) or error
        steps = [(f.f_code.co_filename, n) for f, n in traceback.walk_tb(origin.__traceback__)]
        if isinstance(origin, SyntaxError):
            steps.append((origin.filename or "", origin.lineno or 1))
        places = [place for step in steps if (place := self._place(*step))]
        whole_file = self._here(1 if (_ROOT / self._file).exists() else 0)
        place = places[-1] if places else whole_file
        # Skip the error if its line has a problem already, such as an old name that caused it.
        if not any(place.items() <= problem.items() for problem in self._problems if places):
            self._report(place, message.partition("\n")[0])

    def _program(self, program: program_files.Program) -> None:
        self._declarations(program.agents)
        if program.variables and not program.agents and _answers_chats(program.name):
            self._report(self._here(), "It declares no agent. Call agent() from splox in it.")
        if "handle" in program.variables and (
            mistake := hook_check.handle_mistake(program.variables["handle"])
        ):
            self._report(self._here(mistake[0]), mistake[1])

    def _declarations(self, agents: list[Declaration]) -> None:
        self._actors()
        for agent in reachable(agents):
            for field, message in agent.mistakes:
                self._report(self._place_of(agent, field), message)
            for field, message, warning in declaration_check.examine(agent, self._node):
                self._report(self._place_of(agent, field), f"{agent}: {message}", warning)
            try:
                frames.encode(agent.spec())
            except (Exception, SystemExit) as error:
                field = "" if isinstance(error, NotJsonError) else "system_prompt"
                message = explain(f"Asking for {agent}", error).partition("\n")[0]
                self._report(self._place_of(agent, field), message)
            self._agents.append(
                {
                    "agent": repr(agent),
                    "sources": declaration_check.local_sources(agent, self._node),
                    "sub_agents": {a.tool_name(): a.name for a in agent.agents},
                    "tools_at": self._place_of(agent, "tools"),
                    "agents_at": self._place_of(agent, "agents"),
                    "named_tools": [
                        self._place_of(agent, field) | {"field": field, "name": name}
                        for field, name in declaration_check.named_tools(agent, self._node)
                    ],
                }
            )

    def _actors(self) -> None:
        declared = actors.declared.get()
        for number, actor in enumerate(declared):
            if any(other.name == actor.name for other in declared[:number]):
                message = f"actor({actor.name!r}) is declared twice. Rename one."
                self._report(self._place(*actor.place) or self._here(), message)
            self._schedules += (
                {**trigger.fields, **(self._place(*trigger.place) or self._here())}
                for trigger in actor.triggers
                if "cron" in trigger.fields
            )

    def _place_of(self, agent: Declaration, field: str) -> dict[str, object]:
        """Returns the line of that keyword in the agent's declaration, or else the call's line."""
        path, line = agent.place
        if not self._place(path, line):
            return self._here()
        keywords = (
            keyword.lineno
            for call in ast.walk(ast.parse(Path(path).read_bytes()))
            if isinstance(call, ast.Call) and call.lineno == line
            for keyword in call.keywords
            if keyword.arg == field
        )
        return self._place(path, next(keywords, line)) or self._here()

    def _skill(self) -> None:
        for problem in skill_check.examine((_ROOT / self._file).parent):
            self._report(self._here(problem.line), problem.message, warning=problem.is_usable)

    def _warn_of_tool_mixups(self, module: ModuleType) -> None:
        """Warns of an unused function that is not a tool, and of a @tool mark on a method."""
        kind = classes.tool_class(module)
        if kind and classes.marked_methods(kind):
            message = (
                "@tool has no effect on a method. Start the name of one that is no tool with _."
            )
            self._report(self._here(), message, warning=True)
        for name in classes.unused_functions(module) if kind else ():
            message = (
                f"{name} is no tool, because the file has a public class. Make it a method, mark "
                "it with @tool, or start its name or the class's with _."
            )
            code = unwrapped(vars(module)[name]).__code__
            place = self._place(code.co_filename, code.co_firstlineno) or self._here()
            self._report(place, message, warning=True)
