"""Makes `tools` mean the projection.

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


if sys.hexversion >= 0x03090000:
    sys.meta_path.insert(0, ProjectionFinder)
