"""Validates a YAML eval case, and returns its scenarios as JSON or all the mistakes in it."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from splox import renamed

from ..hooks.points import POINTS
from . import graders, values
from .document import Item, Mistake
from .values import Reader, text

_MOST_TRIALS = 100
_MOST_MISTAKES = 100

_DECISIONS = (
    *("answered", "use_default", "failed", "malformed", "default", "deny", "ask", "reject"),
    *("done", "ask_again", "retry", "switch", "escalate"),
)

_THIS_HARNESS = "A case tests the harness that holds it"
_REFUSED = {
    "suite": f"it names a throw-away harness. {_THIS_HARNESS}, and is named by its file",
    "agent": f"it declares an agent for a throw-away harness. {_THIS_HARNESS}, with its agents",
    "tool": f"it declares a tool for a throw-away harness. {_THIS_HARNESS}, with its tools",
    "files": f"it fills a throw-away harness. {_THIS_HARNESS}, with the files that it has",
    "harness_id": f"it names another harness. {_THIS_HARNESS}",
    "machine_id": f"it names a computer. {_THIS_HARNESS}, wherever that already runs",
}


def _grader(item: Item, name: str) -> str:
    if problem := graders.why_missing(grader := text(item, name)):
        raise Mistake(item.line, problem)
    return grader


def _tool(item: Item, name: str) -> str:
    """Reads a tool's name. An impossible name is refused, as tool_not_called would always pass."""
    tool = text(item, name)
    if tool in renamed.TOOLS:
        raise Mistake(item.line, f"The tool {tool} is now {renamed.TOOLS[tool]}.")
    if not re.fullmatch("[A-Za-z0-9_-]+", tool):
        advice = "Write it as the model sees it, such as `shell__run` for run in tools/shell.py."
        raise Mistake(item.line, f"No tool can be called `{tool:.100}`. {advice}")
    return tool


def _turns(item: Item, name: str) -> list[str]:
    turns = item.value if isinstance(item.value, list) else [item]
    if not turns or not all(text(turn, name).strip() for turn in turns):
        raise Mistake(item.line, f"`{name}` takes a message, or a list of them.")
    return [text(turn, name) for turn in turns]


_COUNT = values.whole_number(0)
# An assertion takes one value, or a mapping. A key that ends with ? may be left out.
_ASSERTIONS: dict[str, Reader | dict[str, Reader]] = {
    "tool_called": {"name": _tool, "args?": values.arguments},
    "tool_not_called": {"name": _tool},
    "tool_order": {"first": _tool, "then": _tool},
    "min_tool_calls": {"name": _tool, "count": _COUNT},
    "max_tool_calls": {"name": _tool, "count": _COUNT},
    "result_contains": {"name": _tool, "substring": text},
    "final_answer_contains": text,
    "final_answer_not_contains": text,
    "final_answer_max_chars": _COUNT,
    "hook_called": {
        "name": values.one_of(POINTS, "a hook"),
        "decision?": values.one_of(_DECISIONS, "a decision"),
    },
    "no_error": values.true,
    "grader": {"name": _grader, "pass_below?": values.number},
}
_SETTINGS: dict[str, Reader] = {
    "trials?": values.whole_number(1, _MOST_TRIALS),
    "timeout?": values.seconds,
}


class Case:
    """A parsed case. Its `scenarios` are complete only if it has no `mistakes`."""

    def __init__(self, document: Callable[[], Item]) -> None:
        self.scenarios: list[dict[str, Any]] = []
        self.mistakes: list[Mistake] = []
        try:
            fields: dict[str, Reader] = {"defaults?": self._defaults, "scenarios": self._scenarios}
            case = self._mapping(document(), "A case", fields)
            defaults = {"trials": 1, **case.get("defaults", {})}
            self.scenarios = [{**defaults, **scenario} for scenario in case.get("scenarios", ())]
        except Mistake as mistake:
            self.mistakes.append(mistake)
        self.mistakes.sort(key=lambda mistake: mistake.line)

    def _note(self, line: int, message: str) -> None:
        if len(self.mistakes) < _MOST_MISTAKES:
            self.mistakes.append(Mistake(line, message))

    def _try(self, read: Reader, item: Item, name: str) -> Any:
        """Calls `read`.

        On a mistake it records that and returns None, so that reading continues.
        """
        try:
            return read(item, name) if len(self.mistakes) < _MOST_MISTAKES else None
        except Mistake as mistake:
            self._note(mistake.line, mistake.message)
            return None

    def _mapping(self, item: Item, subject: str, fields: dict[str, Reader]) -> dict[str, Any]:
        readers = {key.rstrip("?"): reader for key, reader in fields.items()}
        if not isinstance(item.value, dict):
            raise Mistake(item.line, f"{subject} is a mapping of {', '.join(readers)}.")
        found = {}
        for key, value in item.value.items():
            if key in readers:
                found[key] = self._try(readers[key], value, key)
            elif key in _REFUSED:
                self._note(value.line, f"`{key}` is refused, because {_REFUSED[key]}.")
            elif len(self.mistakes) < _MOST_MISTAKES:
                advice = values.suggestion(key, readers)
                self._note(value.line, f"{subject} has no key `{key:.100}`. {advice}")
        for key in fields:
            if not key.endswith("?") and key not in found:
                self._note(item.line, f"{subject} needs `{key}`.")
        return {key: value for key, value in found.items() if value is not None}

    def _defaults(self, item: Item, name: str) -> dict[str, Any]:
        return self._mapping(item, f"`{name}`", _SETTINGS)

    def _scenarios(self, item: Item, name: str) -> list[dict[str, Any]]:
        scenarios: dict[object, dict[str, Any]] = {}
        for entry in _entries(item, f"`{name}` takes a list of at least one scenario."):
            scenario = self._try(self._scenario, entry, name) or {}
            if "id" in scenario and scenario["id"] in scenarios:
                self._note(entry.line, f"An earlier scenario has the id `{scenario['id']}` too.")
            scenarios[scenario.get("id")] = scenario
        return list(scenarios.values())

    def _scenario(self, item: Item, _: str) -> dict[str, Any]:
        fields: dict[str, Reader] = {
            "id": text,
            "user": _turns,
            "expect": self._expect,
            **_SETTINGS,
        }
        return self._mapping(item, "A scenario", fields)

    def _expect(self, item: Item, name: str) -> list[dict[str, Any]]:
        shape = f"`{name}` takes a list of at least one assertion, such as `- no_error: true`."
        expect = []
        for entry in _entries(item, shape):
            if not isinstance(entry.value, dict) or not entry.value:
                self._note(entry.line, shape)
                continue
            expect += [{k: self._try(self._assertion, v, k)} for k, v in entry.value.items()]
        return expect

    def _assertion(self, item: Item, kind: str) -> Any:
        values.one_of(_ASSERTIONS, "an assertion")(Item(item.line, kind), "An assertion's name")
        shape = _ASSERTIONS[kind]
        if isinstance(shape, dict):
            return self._mapping(item, f"`{kind}`", shape)
        return shape(item, kind)


def _entries(item: Item, otherwise: str) -> list[Item]:
    if not isinstance(item.value, list) or not item.value:
        raise Mistake(item.line, otherwise)
    return item.value
