"""Finds and loads hook files. A program's own file overrides the one in the harness's hooks/."""

from __future__ import annotations

import os

from splox import renamed
from splox.places import HARNESS

from ..loading import sources
from .points import FILES, POINTS, points_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from ..loading.modules import Modules
    from ..loading.watch import Watch

_OWNER = "scan:hooks"


class HookFileError(Exception):
    """A hook file can be imported, but breaks the rules for such files."""


def folder_of(program: str) -> str:
    return f"programs/{program}/hooks" if program else "hooks"


def public_entries(watch: Watch, path: str) -> tuple[str, ...]:
    watch.listing(path)
    try:
        return tuple(sorted(name for name in os.listdir(path) if not name.startswith(("_", "."))))
    except (FileNotFoundError, NotADirectoryError):
        return ()


def why_stray(stem: str) -> str:
    """Says why a file of this name cannot hold hooks, or returns "" if it can."""
    if stem in FILES:
        return ""
    return (
        f"{stem}.py is not a hook, so nothing would ever call it. The hooks are "
        f"{', '.join(f'{file}.py' for file in FILES)}. Start a helper's name with _."
    )


def stray_functions(stem: str, module: ModuleType) -> list[tuple[Any, str]]:
    """Returns each public function that is not a hook of this file, with an error message."""
    from ..schemas.signatures import public_functions

    points = points_of(stem)
    spelled = " and ".join(point.signature for point in points.values())
    if stem == "stop" and "check" in vars(module) and "done" not in vars(module):
        # This applies even if `check` is imported from elsewhere.
        return [(vars(module)["check"], renamed.CHECK)]
    return [
        (
            function,
            f"{name} is not a hook of {stem}.py, so nothing would ever call it. That file defines "
            f"{spelled}. Start a helper's name with _.",
        )
        for name, function in public_functions(module).items()
        if name not in points
    ]


def line_of(function: Any) -> int:
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    line: int = getattr(getattr(function, "__code__", None), "co_firstlineno", 1)
    return line


class ProgramHooks:
    """The hooks of one program, as one version of the harness has them."""

    def __init__(self, modules: Modules, program: str) -> None:
        self._modules = modules
        self.paths: dict[str, str] = {}  # Maps a file's stem to its path, such as "hooks/tools".
        # A file with an unknown name is an error, because it may be a guard whose name is misspelt.
        self.problem = ""
        self._loaded: dict[str, dict[str, Any]] = {}
        for folder in dict.fromkeys((folder_of(""), folder_of(program))):
            for stem in _stems(modules, folder):
                self.paths[stem] = f"{folder}/{stem}"
                if why := why_stray(stem):
                    self.problem = f"{folder}/{stem}.py:1: {why}"
        # A point stays in this list until its file has been imported and found to lack it.
        self.defined = [name for name, point in POINTS.items() if point.file in self.paths]

    def load(self, stem: str) -> dict[str, Any]:
        """Imports a hook file, and returns its globals.

        A file that failed is tried again each time.
        """
        if stem not in self._loaded:
            path = self.paths[stem]
            _refuse_old_names(self._modules, path)
            module = self._modules.load(path)
            for function, why in stray_functions(stem, module):
                raise HookFileError(f"{path}.py:{line_of(function)}: {why}")
            found = self._loaded[stem] = vars(module)
            lacking = {point.name for name, point in points_of(stem).items() if name not in found}
            self.defined = [name for name in self.defined if name not in lacking]
        return self._loaded[stem]


def tool_hooks(modules: Modules) -> list[str]:
    """Lists the tool hooks that any program may define.

    It only searches the text, because importing a file could hang or end the tool host.
    """
    programs = modules.sources.look(_OWNER, public_entries, os.path.join(HARNESS, "programs"))
    found = set()
    for folder in map(folder_of, ("", *programs)):
        for stem in _stems(modules, folder):
            if stem == "tools" or why_stray(stem):
                found.add("tools.before")
            source = _source(modules, f"{folder}/tools") if stem == "tools" else b""
            if b"after" in source or b"import *" in source:
                found.add("tools.after")
    return sorted(found, reverse=True)


def _stems(modules: Modules, folder: str) -> list[str]:
    names = modules.sources.look(_OWNER, public_entries, os.path.join(HARNESS, folder))
    return [name[:-3] for name in names if name.endswith(".py")]


def _source(modules: Modules, path: str) -> bytes:
    source = modules.sources.look(_OWNER, sources.content, os.path.join(HARNESS, f"{path}.py"))
    return source if isinstance(source, bytes) else b""


def _refuse_old_names(modules: Modules, path: str) -> None:
    """Refuses a hook that uses an old name.

    A check for a tool's old name would miss the new one.
    """
    from ..loading.old_names import find

    folder = os.path.dirname(path)
    names = sorted(os.listdir(os.path.join(HARNESS, folder)))
    helpers = [f"{folder}/{name[:-3]}" for name in names if name[0] == "_" and name[-3:] == ".py"]
    for file in (path, *helpers):
        for line, advice in find(_source(modules, file), is_hook=True):
            raise HookFileError(f"{file}.py:{line}: {advice}")
