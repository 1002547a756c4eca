"""Makes `tools` mean the projection, and lets a program's script import the harness's modules.

Every Python in a sandbox imports this, however old, so it does no work and types are in comments.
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
    """It is asked last, as the harness's root is in a tool host."""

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
