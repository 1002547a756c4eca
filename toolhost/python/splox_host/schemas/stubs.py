"""Generates a package's folder in ~/tools: a stub for each tool, and an index.

The build uses this module too.
"""

from __future__ import annotations

import inspect
import json
import keyword
import re
import textwrap
from pathlib import Path
from typing import Any

from ..failures import Failure
from ..packages import load
from .signatures import Tool

_HINTS = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "null": "None",
    "object": "dict[str, Any]",
}
_BOUNDS = {"minimum": "ge", "exclusiveMinimum": "gt", "maximum": "le"}


def describe(folder: Path) -> dict[str, Any]:
    """Returns a package's title, its tools, and the files for its folder in ~/tools."""
    sources = sorted(folder.glob("[!_.]*.py"))
    if not (folder / "INDEX.md").is_file() or not sources:
        raise Failure("failed", "a package needs an INDEX.md, and a .py file for each tool.")
    tools: list[dict[str, Any]] = []
    files = {}
    for source in sources:
        if keyword.iskeyword(source.stem):
            raise Failure("failed", f"{source.name} is named for a keyword of Python. Rename it.")
        tool = load(source)
        text = source.read_text(encoding="utf-8", errors="replace")
        native = bool(re.search(rf'node\.call\(\s*"{tool.name}"', text))
        tools.append({**tool.describe(), "native": native})
        files[source.name] = text if native else _stub(tool)

    index = (folder / "INDEX.md").read_text(encoding="utf-8-sig").strip()
    title = index.partition("\n")[0].strip("# ") or folder.name
    lines = [f"- `{tool['name']}`: {_summary(tool['description'])}\n" for tool in tools]
    listing = "\n\n## Tools\n\nEach is documented in the file of its name.\n\n" + "".join(lines)
    files["INDEX.md"] = index + listing
    names = [source.stem for source in sources]
    imports = "".join(f"from .{name} import {name}\n" for name in names)
    files["__init__.py"] = f'"""See INDEX.md."""\n\n{imports}\n__all__ = {json.dumps(names)}\n'
    return {"name": title, "tools": tools, "files": files}


def _summary(description: str) -> str:
    return " ".join(description.partition("\n\n")[0].split())


def _stub(tool: Tool) -> str:
    schema = tool.describe()["input_schema"]
    declared, passed = [], [json.dumps(tool.name)]
    for name, parameter in inspect.signature(tool.function).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            declared.append(f"**{name}: Any")
            passed.append(f"**{name}")
        elif name in schema["properties"]:
            if parameter.kind is parameter.KEYWORD_ONLY and "*" not in declared:
                declared.append("*")
            shape = schema["properties"][name]
            default = "" if parameter.default is parameter.empty else f" = {shape.get('default')!r}"
            declared.append(f"{name}: {_hint(shape)}{default}")
            passed.append(f"{name}={name}")
    doc = (inspect.getdoc(tool.function) or "").replace("\\", "\\\\").replace('"""', r"\"\"\"")
    records = "".join(
        f"# The schema of {name}: {json.dumps(shape)}\n"
        for name, shape in schema["properties"].items()
        if '"properties"' in json.dumps(shape)
    )
    body = f'"""{doc}\n"""\n{records}return _node.call({", ".join(passed)})\n'
    parameters = "".join(f"    {parameter},\n" for parameter in declared)
    return (
        "from __future__ import annotations\n\nfrom typing import Annotated, Any, Literal\n\n"
        "from splox import Range\nfrom splox import node as _node\n\n\n"
        f"def {tool.name}(\n{parameters}) -> Any:\n{textwrap.indent(body, '    ')}"
    )


def _hint(shape: dict[str, Any]) -> str:
    if "enum" in shape:
        return f"Literal[{', '.join(map(repr, shape['enum']))}]"
    if "anyOf" in shape:
        return " | ".join(map(_hint, shape["anyOf"]))
    kind = shape.get("type", "")
    if isinstance(kind, list):
        return " | ".join(_hint({**shape, "type": one}) for one in kind)
    if kind == "array":
        return f"list[{_hint(shape.get('items') or {})}]"
    bounds = ", ".join(f"{word}={shape[key]}" for key, word in _BOUNDS.items() if key in shape)
    if bounds and kind in ("integer", "number"):
        return f"Annotated[{_HINTS[kind]}, Range({bounds})]"
    return _HINTS.get(kind, "Any")
