"""Reads the attributes of a subclass of Agent, and refuses a mistake on the line of the class."""

from __future__ import annotations

import inspect
import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

from splox_constants import LONGEST_TOOL_NAME

from .declarations import SETTINGS, AgentBase, Method

_PROMPTS = ("instructions", "system_prompt")
_OPTIONS = ("tool", "name", "input", "expose")


def check_class(cls: type[AgentBase]) -> None:
    for key, value in vars(cls).items():
        is_code = callable(value) or hasattr(type(value), "__get__")
        if not (key in SETTINGS or key == "method_options" or is_code or _is_own(key)):
            raise TypeError(
                f"class {cls.__name__} sets {key}, which is no field of an agent."
                f"{_guess(key, {*SETTINGS, 'method_options'})} Start an attribute of your own "
                "with _, write it in capitals, or set it in __init__."
            )
    _refuse_two_prompts(f"class {cls.__name__}", vars(cls))
    tool_methods(cls)


def settings(agent: AgentBase, keywords: dict[str, Any]) -> dict[str, Any]:
    """Collects an instance's name and fields for declare(). Keywords override attributes."""
    _refuse_two_prompts(f"{type(agent).__name__}()", keywords)
    found: dict[str, tuple[str, Any]] = {}
    for layer in (*map(vars, reversed(type(agent).__mro__)), vars(agent)):
        for key in filter(SETTINGS.__contains__, layer):
            found[_field_of(key)] = (key, layer[key])
    given = {_field_of(key): value for key, value in keywords.items()}
    for field, (key, written) in found.items():
        if field not in given:
            given[field] = _attribute(agent, key, written)
    return {"name": type(agent).__name__, **given}


def _field_of(setting: str) -> str:
    return "system_prompt" if setting in _PROMPTS else setting


def tool_methods(cls: type[AgentBase]) -> dict[str, Method]:
    """Returns the method tools by tool name.

    A subclass's options for a method replace its bases'.
    """
    merged: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        merged.update(_mapping(f"{base.__name__}.method_options", vars(base), "method_options"))
    tools: dict[str, Method] = {}
    for attribute in merged:
        where = f"{cls.__name__}.method_options[{attribute!r}]"
        options = _mapping(where, merged, attribute)
        _check_options(where, options)
        method = Method(attribute, _notes(where, options, _parameters(cls, attribute, where)))
        if not options.get("tool"):
            continue
        name = options.get("name", attribute)
        is_plain = isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9_-]+", name)
        if not is_plain or len(name) > LONGEST_TOOL_NAME:
            raise ValueError(
                f"{where} gives the tool name {name!r:.200}, which model providers refuse. "
                f'Give a "name" of at most {LONGEST_TOOL_NAME} ASCII letters, digits, _ and -.'
            )
        if name in tools:
            raise ValueError(f"{where} and {tools[name].attribute} are both the tool {name!r}.")
        tools[name] = method
    return tools


def _is_own(key: str) -> bool:
    return key.startswith("_") or key.isupper()


def _attribute(agent: AgentBase, key: str, written: Any) -> Any:
    if key in _PROMPTS and isinstance(written, property):
        return lambda: getattr(agent, key)
    if inspect.isfunction(written) and not inspect.signature(written).parameters:
        return written  # `instructions = lambda: ...` takes no self, so it must not be bound.
    return getattr(agent, key)


def _refuse_two_prompts(who: str, given: Mapping[str, Any]) -> None:
    if all(key in given for key in _PROMPTS):
        raise TypeError(f"{who} has both instructions and system_prompt, which mean the same.")


def _guess(word: object, known: Collection[str]) -> str:
    return "".join(f" Did you mean {near}?" for near in get_close_matches(str(word), known, 1))


def _mapping(where: str, holder: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    value = holder.get(key, {})
    if not isinstance(value, Mapping):
        raise TypeError(f"{where} is {value!r:.200}, but must be a dict.")
    return value


def _refuse_unknown(where: str, keys: Collection[str], known: Collection[str], noun: str) -> None:
    for key in keys:
        if key not in known:
            choices = ", ".join(known) or "none"
            raise TypeError(
                f"{where} has the unknown {noun} {key!r}.{_guess(key, known)} Known: {choices}."
            )


def _check_options(where: str, options: Mapping[str, Any]) -> None:
    _refuse_unknown(where, options, _OPTIONS, "key")
    if not isinstance(options.get("tool", False), bool):
        raise TypeError(f"{where}['tool'] must be True or False.")
    if options.get("expose", "io") != "io":
        raise ValueError(
            f"{where}['expose'] can only be 'io': a model sees a tool's arguments and its result."
        )


def _parameters(cls: type[AgentBase], attribute: str, where: str) -> list[str]:
    method: Any = getattr(cls, str(attribute), None)
    if not inspect.isfunction(inspect.unwrap(getattr(method, "__func__", method))):
        methods = [name for name, _ in inspect.getmembers(cls, inspect.isroutine)]
        raise TypeError(f"{where} names no method.{_guess(attribute, methods)}")
    parameters = list(inspect.signature(method).parameters)
    takes_self = not isinstance(inspect.getattr_static(cls, attribute), (staticmethod, classmethod))
    return parameters[takes_self:]


def _notes(where: str, options: Mapping[str, Any], parameters: list[str]) -> dict[str, str]:
    where += "['input']"
    inputs = _mapping(where, options, "input")
    _refuse_unknown(where, inputs, parameters, "parameter")
    notes = {}
    for name in inputs:
        about = _mapping(f"{where}[{name!r}]", inputs, name)
        _refuse_unknown(f"{where}[{name!r}]", about, ("description",), "key")
        if not isinstance(about.get("description", ""), str):
            raise TypeError(f"{where}[{name!r}]['description'] must be text.")
        if "description" in about:
            notes[name] = about["description"]
    return notes
