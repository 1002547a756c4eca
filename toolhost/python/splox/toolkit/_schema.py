"""Shows an author what a model would be told of a function."""

from __future__ import annotations

import inspect
import os
import sys

from splox_host.schemas.classes import method_tool
from splox_host.schemas.signatures import Tool

from ..places import HARNESS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def derive_tool(function: Any) -> dict[str, Any]:
    """The `name`, `description`, `input_schema` and `scope` of a function or a method."""
    inner = inspect.unwrap(function)
    name = _prefix(inner.__code__.co_filename) + inner.__name__
    owner = _class_of(function)
    if owner is None:
        return {**Tool(name, function).describe(), "scope": "call"}
    scope = getattr(sys.modules.get(owner.__module__), "scope", "call")
    return {**method_tool(name, owner, inner.__name__).describe(), "scope": scope}


def _prefix(path: str) -> str:
    """Returns the prefix of a file's tool names, or "" for a file outside the harness's tools/."""
    file = os.path.relpath(os.path.realpath(path), os.path.realpath(f"{HARNESS}/tools"))
    return "" if file.startswith("../") else file.removesuffix(".py").replace("/", "__") + "__"


def _class_of(function: Any) -> type | None:
    if inspect.ismethod(function):
        bound_to = function.__self__
        return bound_to if isinstance(bound_to, type) else type(bound_to)
    owner = inspect.unwrap(function).__globals__.get(function.__qualname__.rpartition(".")[0])
    return owner if isinstance(owner, type) else None
