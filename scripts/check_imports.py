"""Checks that no Python module of the node imports itself through others.

Every import statement counts, also one inside a function or under `if TYPE_CHECKING`.
"""

from __future__ import annotations

import ast
import graphlib
import sys
from collections.abc import Iterator
from pathlib import Path

# The folders that dotted module names are relative to.
IMPORT_ROOTS = ("toolhost/python", "toolhost")


def find_modules(root: Path) -> dict[str, Path]:
    """Maps dotted module names to files.

    A file is named after the first import root that holds it.
    """
    names: dict[Path, str] = {}
    for folder in IMPORT_ROOTS:
        for path in sorted((root / folder).rglob("*.py")):
            name = ".".join(path.relative_to(root / folder).with_suffix("").parts)
            names.setdefault(path, name.removesuffix(".__init__"))
    return {name: path for path, name in names.items()}


def imported_by(name: str, modules: dict[str, Path]) -> Iterator[str]:
    path = modules[name]
    folders = name.split(".") if path.name == "__init__.py" else name.split(".")[:-1]
    for statement in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom):
            start = folders[: len(folders) + 1 - statement.level] if statement.level else []
            source = ".".join(filter(None, [*start, statement.module]))
            for alias in statement.names:
                submodule = f"{source}.{alias.name}"
                yield submodule if submodule in modules else source


def find_cycle(root: Path) -> list[str]:
    """Returns a cycle of imports, with its first module repeated at the end, or an empty list."""
    modules = find_modules(root)
    graph = {name: sorted(set(imported_by(name, modules))) for name in modules}
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []


if __name__ == "__main__":
    if cycle := find_cycle(Path(__file__).resolve().parent.parent):
        sys.exit(f"These modules import each other in a cycle: {' -> '.join(cycle)}")
