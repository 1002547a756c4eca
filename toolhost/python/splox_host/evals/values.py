"""Converts the items of a YAML case to the types that their keys require."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Collection
from difflib import get_close_matches
from typing import Any

from .document import Item, Mistake

# A reader takes the item, and the name to use for it in an error message.
Reader = Callable[[Item, str], Any]

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_CONSTANTS: dict[str, object] = {
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys(("null", "Null", "NULL", "~", ""), None),
}
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
_PART = rf"({_AMOUNT}) ?(ms|s|m|h) ?"
_LONGEST_SECONDS = 86400


def suggestion(word: str, known: Collection[str]) -> str:
    for near in get_close_matches(word[:100], known, 1):
        return f"Did you mean `{near}`?"
    return f"Use one of: {', '.join(known)}."


def text(item: Item, name: str) -> str:
    if not isinstance(item.value, str):
        advice = "Quote text that has `: ` in it, or starts with [ or {."
        raise Mistake(item.line, f"`{name}` takes text. {advice}")
    if not item.value or not (item.quoted or item.value.strip()):
        raise Mistake(item.line, f"`{name}` is empty. Quote text that starts with # or &.")
    return item.value


def one_of(words: Collection[str], noun: str) -> Reader:
    def read(item: Item, name: str) -> str:
        if (word := text(item, name)) not in words:
            raise Mistake(item.line, f"`{word:.100}` is not {noun}. {suggestion(word, words)}")
        return word

    return read


def whole_number(least: int, most: int = 10**9) -> Reader:
    def read(item: Item, name: str) -> int:
        written = item.value if isinstance(item.value, str) else ""
        if not re.fullmatch("[0-9]{1,10}", written) or not least <= int(written) <= most:
            raise Mistake(item.line, f"`{name}` takes a whole number from {least} to {most:,}.")
        return int(written)

    return read


def number(item: Item, name: str) -> float:
    try:
        if isinstance(item.value, str) and math.isfinite(value := float(item.value)):
            return value
    except ValueError:
        pass
    raise Mistake(item.line, f"`{name}` takes a number, such as 0.7.")


def true(item: Item, name: str) -> bool:
    if data(item) is not True:
        raise Mistake(item.line, f"`{name}` only takes true. To do without it, leave it out.")
    return True


def seconds(item: Item, name: str) -> float:
    written = item.value if isinstance(item.value, str) else ""
    if re.fullmatch(_AMOUNT, written):
        written += "s"
    if re.fullmatch(f"(?:{_PART})+", written):
        total = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, written))
        if 0 < total <= _LONGEST_SECONDS:
            return total
    raise Mistake(item.line, f"`{name}` takes a time of up to 24h, such as 300s, 5m or 1m30s.")


def arguments(item: Item, name: str) -> Any:
    if not isinstance(item.value, dict):
        raise Mistake(item.line, f"`{name}` takes a mapping, such as {{path: notes.txt}}.")
    return data(item)


def data(item: Item) -> Any:
    """Converts an item to JSON data.

    A scalar that JSON lacks stays text, such as no, 007 or 12:30.
    """
    value = item.value
    if isinstance(value, dict):
        return {key: data(each) for key, each in value.items()}
    if isinstance(value, list):
        return [data(each) for each in value]
    if item.quoted:
        return value
    return json.loads(value) if _NUMBER.fullmatch(value) else _CONSTANTS.get(value, value)
