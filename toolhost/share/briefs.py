"""Shortens the description of a compute tool to what a model needs in order to call it.

Every request of an agent repeats these. The tool's file, which is in ~/tools, keeps the whole text.
"""

from __future__ import annotations

import re
from typing import Any

# The node checks the bounds anyway, and its error names them.
_LEFT_OUT = ("minimum", "exclusiveMinimum", "maximum")


def brief(tool: dict[str, Any]) -> dict[str, Any]:
    """Keeps the docstring's first paragraph, and the first sentence of each argument."""
    schema = tool["input_schema"]
    properties = {name: _argument(each) for name, each in schema["properties"].items()}
    rest = {"required": schema["required"]} if schema["required"] else {}
    local = {name: each for name, each in properties.items() if name != "target"}
    return {
        "description": " ".join(tool["description"].partition("\n\n")[0].split()),
        "schema": {"type": "object", "properties": properties, **rest},
        "schema_without_target": {"type": "object", "properties": local, **rest},
    }


def _argument(schema: dict[str, Any]) -> dict[str, Any]:
    short = _type_of(schema)
    if text := schema.get("description"):
        short["description"] = re.split(r"(?<=\.) ", text)[0]
    if schema.get("default"):
        short["default"] = schema["default"]
    return short


def _type_of(schema: dict[str, Any]) -> dict[str, Any]:
    """Leaves out null, which for an optional argument only means its default."""
    if "anyOf" in schema:
        options = [_type_of(each) for each in schema["anyOf"] if each != {"type": "null"}]
        return options[0] if len(options) == 1 else {"anyOf": options}
    kept = {k: v for k, v in schema.items() if k not in (*_LEFT_OUT, "description", "default")}
    if isinstance(kinds := kept.get("type"), list):
        kinds = [kind for kind in kinds if kind != "null"]
        kept["type"] = kinds[0] if len(kinds) == 1 else kinds
    return kept
