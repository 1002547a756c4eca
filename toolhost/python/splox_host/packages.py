"""Loads and calls the tools of the node's packages, which have one file for each tool.

See docs/guides/write-packages.md.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from splox import ToolError
from splox.service.call import in_progress
from splox_constants import LONGEST_TOOL_NAME

from .failures import Failure, explain
from .loading.modules import add_package
from .schemas.signatures import Tool, public_functions

_loaded: dict[Path, Tool] = {}


def load(file: Path) -> Tool:
    if file in _loaded:
        return _loaded[file]
    name, package = file.stem, f"_package_{file.parent.name}"
    if (
        not (name.isascii() and name.isidentifier())
        or "__" in name
        or len(name) > LONGEST_TOOL_NAME
    ):
        rule = f"at most {LONGEST_TOOL_NAME} ASCII letters, digits and single _"
        raise Failure("failed", f"{file.name} cannot name a tool. Use {rule}.")
    if package not in sys.modules:
        add_package(package, str(file.parent))
    try:
        function = public_functions(__import__(f"{package}.{name}", fromlist=[name])).get(name)
        tool = function and Tool(name, function)
    except BaseException as error:
        raise Failure("failed", explain(f"Importing {file.name}", error)) from None
    if not tool:
        advice = "Define it, or start the file's name with _."
        raise Failure("failed", f"{file.name} has no function {name}. {advice}")
    return _loaded.setdefault(file, tool)


def call(request: dict[str, Any]) -> object:
    tool = load(Path(request["folder"], f"{request['tool']}.py"))
    positional, keywords = tool.arguments(request["args"])
    try:
        with in_progress(request["settings"]):
            result = tool.function(*positional, **keywords)
            if hasattr(result, "__await__"):
                import asyncio

                return asyncio.run(result)
            return result
    except ToolError as error:
        raise Failure(error.kind, error.message) from None
    except BaseException as error:
        raise Failure("failed", explain(tool.name, error)) from None
