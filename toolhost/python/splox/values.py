"""Turns Python values into ones that JSON can carry."""

from __future__ import annotations

import os
from _collections_abc import Iterable, Mapping, Set

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A JSON parser refuses a number that overflows a double.
MAX_DIGITS = 308
_TOO_LARGE = 10**MAX_DIGITS
_NOT_FINITE = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity"}
_WRITTEN_AS_TEXT = {"Decimal", "Fraction", "UUID", "timedelta"}


class NotJsonError(ValueError):
    """A value cannot be sent. The message says why."""


def to_json(value: object) -> Any:
    try:
        return _convert(value)
    except RecursionError:
        raise NotJsonError("it contains itself, or is nested too deeply") from None


def _convert(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if hasattr(type(value), "__members__") and hasattr(value, "value"):
        return _convert(value.value)
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, int):
        return value if abs(value) < _TOO_LARGE else str(value)
    if isinstance(value, float):
        return _NOT_FINITE.get(float.__repr__(value), value)
    if isinstance(value, (bytes, bytearray)):
        return _text(value)
    if isinstance(value, Mapping):
        return {_key(key): _convert(item) for key, item in value.items()}
    if isinstance(value, Set):
        return _in_order([_convert(item) for item in value])
    return _convert_object(value)


def _convert_object(value: Any) -> Any:
    kind = type(value)
    if hasattr(kind, "__dataclass_fields__"):
        from dataclasses import fields

        return {field.name: _convert(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, os.PathLike):
        return _convert(os.fsdecode(value))
    if kind.__name__ in _WRITTEN_AS_TEXT:
        return str(value)
    for method in ("isoformat", "model_dump", "tolist"):
        if hasattr(kind, method):
            return _convert(getattr(value, method)())
    if kind.__name__ == "AgentRun":
        raise NotJsonError(
            "it is an AgentRun. For the agent's answer, call it with wait=True and return .output()"
        )
    if isinstance(value, Iterable):
        return [_convert(item) for item in value]
    raise NotJsonError(
        f"JSON has no form for a value of type {kind.__name__}. "
        "Use text, numbers, lists, dicts or dataclasses"
    )


def _text(data: bytes | bytearray) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise NotJsonError("it holds bytes that are not UTF-8. Encode them as base64") from None


def _key(key: object) -> object:
    converted = _convert(key)
    if isinstance(converted, (list, dict)):
        raise NotJsonError(f"a {type(key).__name__} cannot be a key in JSON. Use text as keys")
    return converted


def _in_order(items: list[Any]) -> list[Any]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)
