"""Reads from a module's syntax tree which other modules it may import."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

ANY_MODULE = "*"

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


def imported_names(source: bytes, tree: Any, package: str) -> set[str]:
    """Returns the absolute names that a module may import, and their parent packages.

    `from a import b` gives "a.b", whether or not that is a module.
    """
    names = {ANY_MODULE} if b"import_module" in source or b"__import__" in source else set()
    for name in _named_in(tree, package):
        while name:
            names.add(name)
            name = name.rpartition(".")[0]
    return names


def _named_in(node: Any, package: str) -> Iterator[str]:
    statement = type(node).__name__
    if statement == "Import":
        yield from (alias.name for alias in node.names)
    elif statement == "ImportFrom":
        start = package.rsplit(".", node.level - 1)[0] if node.level else ""
        for alias in node.names:
            yield ".".join(filter(None, (start, node.module, alias.name)))
    for block in _BLOCKS:
        for child in getattr(node, block, ()):
            yield from _named_in(child, package)
