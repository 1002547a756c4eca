"""Holds an agent's declaration, and validates each of its fields."""

from __future__ import annotations

import os
import sys
from _collections_abc import Callable, Mapping
from contextvars import ContextVar

from splox_constants import LONGEST_TOOL_NAME, TOOL_NAME_STEPS

from . import renamed
from .places import PROGRAMS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

# Collects the declarations of the program that is being read.
declared: ContextVar[list[Declaration]] = ContextVar("declared")
asked_program = ContextVar("asked_program", default="")
# `harness check` sets this to collect every mistake instead of raising the first.
lenient = ContextVar("lenient", default=False)


class Method:
    """A method of an Agent that is a tool of the agent's model."""

    def __init__(self, attribute: str, notes: dict[str, str]) -> None:
        self.attribute = attribute
        self.notes = notes  # The descriptions of its parameters.


class _Rule:
    def __init__(
        self,
        wants: str,
        types: Any,
        allows: Callable[[Any], object] = lambda value: True,
        items: type = object,
    ) -> None:
        self.wants, self._types, self._allows, self._items = wants, types, allows, items

    def mistake(self, value: Any) -> type[Exception] | None:
        if isinstance(value, bool) or not isinstance(value, self._types):
            return TypeError
        if self._items is not object and not all(isinstance(item, self._items) for item in value):
            return TypeError
        return None if self._allows(value) else ValueError


class _Keys(_Rule):
    """A rule for a dict that may have any of the given keys."""

    def __init__(self, **keys: _Rule) -> None:
        super().__init__(
            f"a dict with any of {', '.join(keys)}", Mapping, lambda d: {*d} <= {*keys}
        )
        self.keys = keys


class _Options(_Keys):
    """A rule for True, False, or a dict that may have any of the given keys."""

    def __init__(self, **keys: _Rule) -> None:
        super().__init__(**keys)
        self.wants = f"True, False or {self.wants}"

    def mistake(self, value: Any) -> type[Exception] | None:
        return None if isinstance(value, bool) or not super().mistake(value) else TypeError


def _one_of(*choices: str) -> _Rule:
    return _Rule(f"one of {', '.join(choices)}", str, lambda value: value in choices)


class AgentBase:
    """The base class of Agent, so that modules which Agent imports can recognise an Agent."""


class Declaration:
    """An Agent's name, fields and method tools, from which the node's spec is built."""

    def __init__(
        self, owner: AgentBase, name: str, fields: dict[str, Any], place: tuple[str, int]
    ) -> None:
        self.owner, self.name, self.fields, self.place = owner, name, fields, place
        # The agent's runs use this program's hooks.
        self.program = asked_program.get() or _program_of(place[0]) or _program_of_script()
        self.mistakes: list[tuple[str, str]] = []  # Pairs of a field and its error message.
        self.methods: dict[str, Method] = {}  # The methods that are tools, by tool name.

    @property
    def agents(self) -> list[Declaration]:
        return [declaration_of(sub_agent) for sub_agent in self.fields.get("agents", [])]

    def __repr__(self) -> str:
        return f"agent({self.name!r})"

    def spec(self) -> dict[str, Any]:
        """Returns the spec that is sent to the node. A callable system prompt is called now."""
        fields: dict[str, Any] = {"system_prompt": "", **self.fields}
        fields.setdefault("max_iterations", 10)
        if callable(fields["system_prompt"]):
            fields["system_prompt"] = fields["system_prompt"]()
        if not isinstance(fields["system_prompt"], str):
            returned = type(fields["system_prompt"]).__name__
            raise TypeError(f"{self}: system_prompt returned {returned}, and must return text.")
        # Reading a prompt file as "utf-8" keeps the byte order mark that Windows editors write.
        fields["system_prompt"] = fields["system_prompt"].removeprefix("\ufeff")
        fields.pop("agents", None)
        return {
            "name": self.name,
            "tools": [*fields.pop("tools", []), *([self.method_source()] if self.methods else [])],
            "skills": fields.pop("skills", []),
            "agents": [sub_agent.name for sub_agent in self.agents],
            "config": {_CONFIG_NAMES.get(key, key): value for key, value in fields.items()},
        }

    def method_source(self) -> str:
        """Returns the name of the tool source that holds the agent's method tools.

        A # is escaped, because in a source's name it would begin a list of tools.
        """
        path = f"{asked_program.get()}/{self.name}"
        return "methods:" + path.replace("%", "%25").replace("#", "%23")

    def tool_name(self) -> str:
        """Returns the name of the tool that calls this agent as a sub-agent, which may be empty."""
        import re

        name = self.name
        for pattern, replacement in TOOL_NAME_STEPS.items():
            name = re.sub(pattern, replacement, name)
        return name[:LONGEST_TOOL_NAME].lower()


def _program_of(file: str) -> str:
    """Returns the name of the program whose folder holds `file`, or "" if there is none."""
    folder, below, rest = os.path.realpath(file).partition(f"{PROGRAMS}/")
    is_in_program = below and not folder and "/" in rest and not file.startswith("<")
    return rest.partition("/")[0] if is_in_program else ""


def _program_of_script() -> str:
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    return _program_of(script) if script else ""


def read_method_source(source: str) -> tuple[str, str]:
    """Splits the result of method_source() into the program's name and the agent's name."""
    path = source.removeprefix("methods:").replace("%23", "#").replace("%25", "%")
    program, _, name = path.partition("/")
    return program, name


def declaration_of(agent: AgentBase) -> Declaration:
    found: Declaration | None = vars(agent).get("_declaration")
    if found is None:
        raise TypeError(f"{type(agent).__name__}.__init__ must call super().__init__().")
    return found


def reachable(agents: list[Declaration]) -> list[Declaration]:
    """Returns the agents and all their sub-agents, at any depth.

    A sub-agent is missing from a program's own declarations if its module was imported earlier.
    """
    found = list(agents)
    for agent in found:
        found += (sub_agent for sub_agent in agent.agents if sub_agent not in found)
    return found


_TEXT = _Rule("text", str)
_NAME = _Rule("text that is not empty", str, str.strip)
_TEXTS = _Rule("a list of strings", (list, tuple), items=str)
_COUNT = _Rule("a whole number from 1 up", int, lambda value: 1 <= value < 1 << 31)
_AMOUNT = _Rule("a whole number from 0 up", int, lambda value: 0 <= value < 1 << 31)
_MAPPING = _Rule("a dict", Mapping)
_TEMPERATURE = _Rule("a number from 0 up", (int, float), lambda value: 0 <= value < float("inf"))

_RULES = {
    "system_prompt": _Rule("text, or a function that returns text", (str, Callable)),
    "model": _NAME,
    "provider": _NAME,
    "tools": _TEXTS,
    "skills": _TEXTS,
    "agents": _Rule(
        "a list of what agent() returned, not of names", (list, tuple), items=AgentBase
    ),
    "max_iterations": _COUNT,
    "reasoning": _one_of("off", "minimal", "low", "medium", "high", "max"),
    "max_output_tokens": _COUNT,
    "temperature": _TEMPERATURE,
    "top_p": _Rule("a number from 0 to 1", (int, float), lambda value: 0 <= value <= 1),
    "top_k": _Rule("a whole number", int),
    "seed": _Rule("a whole number", int),
    "stop": _TEXTS,
    "cache_control": _one_of("5m", "1h", "off"),
    "modalities": _TEXTS,
    "text_llm_endpoint_id": _NAME,
    "voice_llm_model": _NAME,
    "voice_llm_endpoint_id": _NAME,
    "tool_choice": _NAME,
    "description": _TEXT,
    "context_memory": _Keys(
        context_tokens=_AMOUNT,
        trim_target_percent=_Rule("a whole number", int, lambda value: abs(value) < 1 << 31),
        max_last_images=_AMOUNT,
        summarize_prompt=_TEXT,
        strategy=_one_of("summary", "window", "off"),
        max_messages=_AMOUNT,
    ),
    "additional_realtime_config": _MAPPING,
    "tool_timeout": _Rule(
        "seconds, above 0 and up to 86400", (int, float), lambda v: 0 < v <= 86400
    ),
    "exclude_tools": _TEXTS,
    "tool_notes": _Rule(
        "a dict from tools' names to text",
        Mapping,
        lambda notes: all(isinstance(note, str) for note in notes.values()),
        items=str,
    ),
    "thinking": _Options(
        prompt=_TEXT,
        provider=_NAME,
        model=_NAME,
        max_output_tokens=_COUNT,
        temperature=_TEMPERATURE,
        min_input_length=_AMOUNT,
    ),
}

GENERATION_FIELDS = (
    "reasoning",
    "max_output_tokens",
    "temperature",
    "top_p",
    "top_k",
    "seed",
    "stop",
    "cache_control",
    "modalities",
)

# The attributes that a subclass or an instance of Agent may set.
SETTINGS = {*_RULES, "name", "instructions"}

_OLD_NAMES = {
    "context_memory": renamed.MEMORY_KEYS,
    "exclude_tools": renamed.TOOLS,
    "tool_notes": renamed.TOOLS,
}

_CONFIG_NAMES = {"model": "text_llm_model", "provider": "text_llm_provider"}


def declare(owner: AgentBase, name: str, fields: dict[str, Any], caller: FrameType) -> Declaration:
    if wrong_name := _mistake(name, "name", name, _NAME):
        raise wrong_name
    mistakes: dict[str, Exception] = {}
    for key, value in fields.items():
        if key not in _RULES:
            mistakes[key] = TypeError(_unknown_field(name, key))
        elif value is not None and (mistake := _mistake(name, key, value, _RULES[key])):
            mistakes[key] = mistake
    program = declared.get([])
    if any(other.name == name for other in program):
        mistakes[""] = ValueError(
            f"agent({name!r}) is declared twice. Runs find an agent by its name, so rename one."
        )
    if mistakes and not lenient.get():
        raise next(iter(mistakes.values()))
    # Lists are copied because a program may go on to change one for its next agent.
    kept = {
        key: list(value) if isinstance(value, (list, tuple)) else value
        for key, value in fields.items()
        if value is not None and key not in mistakes
    }
    # The list always exists, because two agents can call each other only through a later append().
    kept.setdefault("agents", [])
    made = Declaration(owner, name, kept, (caller.f_code.co_filename, caller.f_lineno))
    made.mistakes = [(key, str(mistake)) for key, mistake in mistakes.items()]
    vars(owner).update(kept, name=name, _declaration=made)
    program.append(made)
    return made


def change_field(agent: Declaration, key: str, value: Any) -> None:
    rule = _NAME if key == "name" else _RULES[key]
    if (value is not None or key == "name") and (mistake := _mistake(agent.name, key, value, rule)):
        raise mistake
    if key == "name":
        agent.name = value
    elif value is None:
        agent.fields.pop(key, None)
    else:
        agent.fields[key] = value


def field_mistake(key: str, value: object) -> str:
    """Says what is wrong with a value for a field of agent(), or returns "" if it is valid.

    The text has no subject, so that the caller can put its own in front.
    """
    mistake = _mistake("", key, value, _RULES[key])
    return str(mistake).removeprefix("agent('') ").rstrip(".") if mistake else ""


def _mistake(name: str, key: str, value: Any, rule: _Rule) -> Exception | None:
    kind = rule.mistake(value)
    if advice := _old_name_in(key, value):
        return ValueError(f"agent({name!r}) has {advice}")
    if kind is None and isinstance(rule, _Keys) and isinstance(value, Mapping):
        given = ((part, each) for part, each in value.items() if each is not None)
        found = (_mistake(name, f"{key}[{part!r}]", each, rule.keys[part]) for part, each in given)
        return next(filter(None, found), None)
    if kind is None:
        return None
    return kind(f"agent({name!r}) has {key}={value!r:.200}, but {key} must be {rule.wants}.")


def _old_name_in(key: str, value: Any) -> str:
    """Returns advice if the value uses a renamed tool or key, and otherwise "".

    An old name in exclude_tools would match nothing, so the tool would be offered after all.
    """
    names = _OLD_NAMES.get(key)
    if names and isinstance(value, (list, tuple, Mapping)):
        for old in value:
            if isinstance(old, str) and old in names and names[old] not in value:
                return f"{old} in {key}, which is now {names[old]}."
    return ""


def _unknown_field(name: str, key: str) -> str:
    from difflib import get_close_matches

    guess = "".join(f" Did you mean {near}?" for near in get_close_matches(key, _RULES, 1))
    return f"agent({name!r}) has no field {key}.{guess} The fields are {', '.join(_RULES)}."
