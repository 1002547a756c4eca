"""Reads programs to get an agent's spec and method tools, and to route a message to an agent."""

from __future__ import annotations

from contextvars import Context

from splox import actors
from splox.agents import Agent
from splox.declarations import (
    Declaration,
    asked_program,
    declaration_of,
    reachable,
    read_method_source,
)

from .event_loops import EventLoop
from .failures import Failure, explain
from .methods import tools_of
from .program_files import Program, choose, names, read_afresh

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from .schemas.signatures import Tool

    Answer = TypeVar("Answer")


class Message:
    """The `msg` of handle(msg)."""

    __slots__ = ("text", "chat_id", "user_id")

    def __init__(self, text: str, chat_id: str, user_id: str) -> None:
        self.text, self.chat_id, self.user_id = text, chat_id, user_id


class Programs:
    def ask(self, request: dict[str, Any]) -> dict[str, object]:
        name, asked = request.get("name", ""), request.get("asked")

        def read(program: Program) -> tuple[Program, dict[str, Any]]:
            if asked and not name and "handle" in program.variables:
                return program, {}
            return program, {"spec": _choose_agent(program, name).spec()}

        program, answer = read_afresh(choose(request.get("program", "")), read)
        # handle(msg) runs after the program has been read, because it may call an agent, which is
        # forbidden during reading.
        answer = answer or Context().run(_route, program, Message(**request["asked"]))
        try:
            answer["spec"] = actors.overridden(answer["spec"], request.get("overrides", {}))
        except (TypeError, ValueError) as error:
            raise Failure("failed", f"The overrides cannot be used: {error}") from None
        return {"program": program.name, **answer}

    def ask_actors(self) -> list[dict[str, object]]:
        found: dict[str, dict[str, object]] = {}
        for program in names():
            for actor in read_afresh(
                program, lambda _: [a.describe() for a in actors.declared.get()]
            ):
                if actor["name"] in found:
                    raise Failure(
                        "failed", f"actor({actor['name']!r}) is declared twice. Rename one."
                    )
                found[actor["name"]] = {**actor, "program": program}
        return list(found.values())

    def ask_all(self) -> dict[str, object]:
        found: list[dict[str, object]] = []
        problems = []
        for program in names():
            try:
                specs = read_afresh(program, lambda p: [a.spec() for a in reachable(p.agents)])
                found += ({"program": program, "spec": spec} for spec in specs)
            except Failure as failure:
                problems.append(failure.message)
        return {"agents": found, "problems": problems}

    def visit_agent(self, program: str, name: str, read: Callable[[Declaration], Answer]) -> Answer:
        return read_afresh(choose(program), lambda found: read(_choose_agent(found, name)))


class ProgramMethods:
    """The method tools of programs' agents.

    An agent's instance is kept as long as the tool host.
    """

    def __init__(self, programs: Programs) -> None:
        self._programs = programs
        self._tools: dict[str, dict[str, Tool]] = {}

    def describe(self, source: str) -> list[dict[str, Any]]:
        return [tool.describe() for tool in self._load(source).values()]

    def find(self, source: str, name: str) -> Tool:
        tool = (self._tools.get(source) or self._load(source)).get(name)
        if tool is None:
            raise Failure("unknown_tool", f"The agent's class no longer has the tool {name}.")
        return tool

    def _load(self, source: str) -> dict[str, Tool]:
        program, name = read_method_source(source)
        self._tools[source] = self._programs.visit_agent(program, name, tools_of)
        return self._tools[source]


def _choose_agent(program: Program, name: str) -> Declaration:
    if not program.agents:
        raise Failure("failed", f"{program.file} declares no agent. Call agent() from splox in it.")
    found = program.find(name) if name else program.agents[-1]
    if found is None:
        message = f'{program.file} declares no agent "{name}". Name one of: {_choices(program)}.'
        raise Failure("failed", message)
    return found


def _choices(program: Program) -> str:
    return ", ".join(agent.name for agent in reachable(program.agents))


def _route(program: Program, message: Message) -> dict[str, Any]:
    asked_program.set(program.name)
    try:
        returned = EventLoop().finish(program.variables["handle"](message))
    except BaseException as error:
        raise Failure("failed", explain(f"handle(msg) in {program.file}", error)) from None
    given = returned if isinstance(returned, dict) else {"agent": returned}
    chosen, text = given.get("agent"), given.get("message")
    agent = program.find(declaration_of(chosen).name if isinstance(chosen, Agent) else chosen)
    if agent is None:
        raise Failure(
            "failed",
            f"handle(msg) answered no agent to run. It returned {returned!r:.200}, and "
            f"{program.file} declares: {_choices(program)}.",
        )
    if not {*given} <= {"agent", "message"} or not isinstance(text, (str, type(None))):
        advice = 'A dict from it has an "agent", and may have text as its "message".'
        raise Failure("failed", f"handle(msg) returned {returned!r:.200}. {advice}")
    try:
        spec = agent.spec()
    except BaseException as error:
        raise Failure("failed", explain(program.file, error)) from None
    # Providers refuse an empty message, so the user's original message is used in that case.
    return {"spec": spec, "message": text if text and text.strip() else ""}
