"""Adds import finders for the node's `tools`, and for harness modules in a program's script.

Every Python in a sandbox imports this file, however old it is. So it does little at import, and its
types are in comments.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence  # noqa: F401
    from importlib.machinery import ModuleSpec  # noqa: F401


class ProjectionFinder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        # type: (str, Sequence[str] | None, object) -> ModuleSpec | None
        if name != "tools" and name.rpartition(".")[0] != "tools":
            return None
        from splox.projection import find_spec

        return find_spec(name, path)


class HarnessFinder:
    """Finds modules at the harness's root. It comes last, as that folder does in a tool host."""

    @staticmethod
    def find_spec(name, path=None, target=None):
        # type: (str, Sequence[str] | None, object) -> ModuleSpec | None
        home, found, _ = (sys.path[0] if sys.path else "").partition("/harness/programs/")
        if path is not None or not found:
            return None
        from importlib.machinery import PathFinder

        return PathFinder.find_spec(name, [home + "/harness"])


if sys.hexversion >= 0x03090000:
    sys.meta_path.insert(0, ProjectionFinder)
    sys.meta_path.append(HarnessFinder)
