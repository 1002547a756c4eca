"""Builds the JSON schema that an agent's answer must match."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, get_args, get_origin

_TYPES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    dict: "object",
}


class _Optional(NamedTuple):
    shape: Any


def opt(shape: Any) -> Any:
    """Marks a field of schema() as one that the answer may leave out."""
    return _Optional(shape)


def schema(**fields: Any) -> dict[str, Any]:
    """An object with these fields.

    A field is str, int, float or bool; [T] for a list of T; another schema(); or a dict that is a
    JSON schema, such as {"type": "string", "enum": ["low", "high"]}.
    """
    return {
        "type": "object",
        "properties": {
            name: _of(name, shape.shape if isinstance(shape, _Optional) else shape)
            for name, shape in fields.items()
        },
        "required": [name for name, shape in fields.items() if not isinstance(shape, _Optional)],
    }


def _of(name: str, shape: Any) -> dict[str, Any]:
    if isinstance(shape, Mapping):
        return dict(shape)
    if get_origin(shape) is list:
        shape = list(get_args(shape))
    if isinstance(shape, list) and len(shape) == 1:
        return {"type": "array", "items": _of(name, shape[0])}
    if isinstance(shape, type) and shape in _TYPES:
        return {"type": _TYPES[shape]}
    raise TypeError(
        f"schema() cannot read {name}={shape!r:.100}. Use str, int, float, bool, [T], another "
        "schema(), or a dict that is a JSON schema."
    )
