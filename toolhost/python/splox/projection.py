"""Resolves imports of `tools` and `tools.<source>`.

The *projection* is the folder of Python functions that the node generates for its tools. A
project's own `tools` package keeps its meaning, and gains the sources that it does not define. Only
for the harness's tools/ folder does the projection come first.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

from .places import HARNESS, PROJECTION, RUNTIME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType


class _ModuleWithSources(SourceFileLoader):
    """Gives a lone tools.py a __path__, without which Python does not look for `tools.compute`."""

    def exec_module(self, module: ModuleType) -> None:
        module.__path__ = []
        super().exec_module(module)


def find_spec(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    theirs = _find_elsewhere(name, path)
    if name != "tools":
        return theirs or PathFinder.find_spec(name, [PROJECTION]) or _refuse_if_absent(name)
    if theirs is None:
        return PathFinder.find_spec(name, [RUNTIME])
    folders = list(theirs.submodule_search_locations or ())
    own_tools = os.path.realpath(os.path.join(HARNESS, "tools"))
    if any(os.path.realpath(folder) == own_tools for folder in folders):
        ours = PathFinder.find_spec(name, [RUNTIME])
        if ours:
            # The harness's own tools stay importable after the node's, for the harness's unit
            # tests.
            ours.submodule_search_locations = [PROJECTION, *folders]
            return ours
    if not folders and theirs.origin and type(theirs.loader) is SourceFileLoader:
        theirs.loader = _ModuleWithSources(name, theirs.origin)
    return theirs


def _refuse_if_absent(name: str) -> ModuleSpec | None:
    try:
        with open(os.path.join(RUNTIME, "absent", name[6:]), encoding="utf-8") as reason:
            message = f"No module named {name!r}: {reason.read()}"
    except OSError:
        return None
    raise ModuleNotFoundError(message)


def _find_elsewhere(name: str, path: Sequence[str] | None) -> ModuleSpec | None:
    """Asks every other finder on sys.meta_path, since an editable install brings its own."""
    for finder in sys.meta_path:
        if finder.__module__ != "splox_site" and hasattr(finder, "find_spec"):
            spec = finder.find_spec(name, path, None)
            if spec:
                return spec
    return None
