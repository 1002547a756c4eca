"""Lets the harness's code import a file of tools/ by its plain name, as in `import _db`.

That folder is not put on `sys.path`, where libraries would find its files too, and where a file
would be loaded a second time under the plain name. Here the name leads to the one module.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec

from splox.places import HARNESS

from . import sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType, ModuleType


class SiblingFinder:
    """Finds the files of tools/.

    It is last on `sys.meta_path`, so tools/email.py shadows nothing.
    """

    def __init__(self, package: str, seen: sources.Sources, note: Callable[[str], None]) -> None:
        """`package` is the real name of tools/. `note` is called with each plain name imported."""
        self._prefix, self._seen, self._note = f"{package}.", seen, note
        self._used: set[str] = set()

    def plain_names(self, real_names: set[str]) -> set[str]:
        """Returns the plain names under which these modules have also been imported."""
        plain = {name[len(self._prefix) :] for name in real_names if name.startswith(self._prefix)}
        return {name for name in plain if name.partition(".")[0] in self._used}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        importer = _importer(sys._getframe(1))
        is_of_harness = hasattr(importer.get("__loader__"), "defined_names")
        # In tools/yaml.py, `import yaml` means a package, even if that is not installed.
        if path is not None or not is_of_harness or importer["__name__"] == self._prefix + name:
            return None
        stem = os.path.join(HARNESS, "tools", name)
        kinds = [self._seen.look(name, sources.kind, place) for place in (f"{stem}.py", stem)]
        if not kinds[0] and kinds[1] != "directory":
            return None
        return ModuleSpec(name, self)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        self._used.add(spec.name)
        self._note(spec.name)
        try:
            __import__(self._prefix + spec.name)
        except BaseException:
            sys.modules.pop(spec.name, None)  # A circular import may have put it there.
            raise
        module = sys.modules[self._prefix + spec.name]
        spec.loader_state = module.__spec__
        return module

    def exec_module(self, module: ModuleType) -> None:
        """Restores the module's real spec, which Python replaced with that of the plain name."""
        assert module.__spec__
        module.__spec__ = module.__spec__.loader_state or module.__spec__


def _importer(frame: FrameType) -> dict[str, object]:
    """The globals of the code that asked for the import."""
    while frame.f_back and str(frame.f_globals.get("__name__")).startswith(
        ("importlib", "_frozen_importlib")
    ):
        frame = frame.f_back
    return frame.f_globals
