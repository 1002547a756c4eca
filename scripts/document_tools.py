"""Writes docs/reference/tools.md from toolhost/packages. A test checks that it is current."""

from __future__ import annotations

import ast
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PREFACE = """# Tools

Generated from [the tool files](../../toolhost/packages) by `scripts/document_tools.py`.

A model calls these by name, an operator with `splox-node call`, and Python in a sandbox with
`from tools.compute import compute_exec`. Every call passes the [hooks](../harness.md). Relative
paths and `~` start at the home directory. Text is always valid UTF-8: other bytes, and NUL, come
back as U+FFFD.
"""
ENTRY = re.compile(r"^    ([\w, ]+): (.*(?:\n {8}.*)*)", re.MULTILINE)
HEADINGS = {"Args": "Argument", "Returns": "Result"}


def signature(function: ast.FunctionDef) -> str:
    for argument in function.args.args + function.args.kwonlyargs:
        argument.annotation = None
    return f"{function.name}({ast.unparse(function.args)})"


def table(heading: str, section: str) -> str:
    rows = [f"| {heading} | |", "|---|---|"]
    for names, text in ENTRY.findall(section):
        shown = ", ".join(f"`{name}`" for name in names.split(", "))
        rows.append(f"| {shown} | " + " ".join(text.split()).replace("|", "\\|") + " |")
    prose = " ".join(ENTRY.sub("", section).split())
    return "\n\n".join(filter(None, [prose, "\n".join(rows) if rows[2:] else ""]))


def describe(file: Path) -> str:
    definitions = ast.parse(file.read_text(encoding="utf-8")).body
    [function] = (d for d in definitions if isinstance(d, ast.FunctionDef) and d.name == file.stem)
    text, *sections = re.split(r"\n\n(Args|Returns):\n", ast.get_docstring(function) or "")
    tables = [table(HEADINGS[name], body) for name, body in zip(sections[::2], sections[1::2])]
    return "\n\n".join([f"### {file.stem}", f"    {signature(function)}", text, *tables]) + "\n"


def document() -> str:
    parts = [PREFACE]
    for index in sorted(ROOT.glob("toolhost/packages/*/INDEX.md")):
        parts.append(f"## system:{index.parent.name}\n")
        parts += map(describe, sorted(index.parent.glob("[!_]*.py")))
    return "\n".join(parts)


if __name__ == "__main__":
    (ROOT / "docs/reference/tools.md").write_text(document(), encoding="utf-8")
