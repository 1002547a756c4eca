"""Records an install's inputs: the other files and folders of the harness that it read.

When an input changes, the install runs again. input_watch.py finds out what the inputs are.
"""

from __future__ import annotations

import marshal  # Not json, whose import would double a tool host's start.
import os
import stat

from splox.places import HARNESS, HOME

from ..loading import sources
from .stamp import hash_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from ..loading.watch import Watch

# For each changed input: its name, its recorded fingerprint, and its present one.
Changes = list[tuple[str, str, str]]

# Tools fill these folders. Nobody edits them, and they may hold very many files.
GENERATED = (".git", ".venv", "__pycache__", "node_modules")
_RECORD = os.path.join(HOME, ".local/state/splox/dependency-inputs-1")
# Larger files are compared by size and time, because each tool host takes the fingerprints when it
# starts.
_LARGEST_HASHED_BYTES = 1 << 20


class Inputs:
    def __init__(self, fingerprints: dict[str, str], cause: Changes) -> None:
        self.fingerprints = fingerprints  # The keys are paths relative to the harness.
        self.cause = cause  # The changes that led to the install which made this record.

    @classmethod
    def load(cls) -> Inputs:
        try:
            with open(_RECORD, "rb") as record:
                return cls(*marshal.loads(record.read()))
        except (OSError, EOFError, ValueError, TypeError):
            return cls({}, [])

    def save(self) -> None:
        with open(f"{_RECORD}.new", "wb") as record:
            marshal.dump((self.fingerprints, self.cause), record, 4)
        os.replace(record.name, _RECORD)

    def latest_changes(self, look: Callable[[str], str]) -> Changes:
        """Returns the changes since the last install or, if there are none, those that led to it.

        So the result is the same before and after an install, until the next edit.
        """
        found = ((name, old, look(path_of(name))) for name, old in self.fingerprints.items())
        return [(name, old, new) for name, old, new in found if new != old] or self.cause


def path_of(name: str) -> str:
    return os.path.normpath(os.path.join(HARNESS, name))


def fingerprint(path: str) -> str:
    """Text that changes with a file's bytes, a folder's names or a link's target."""
    try:
        status = os.stat(path, follow_symlinks=path == HARNESS)
        if stat.S_ISLNK(status.st_mode):
            return f"link {os.readlink(path)}"
        if stat.S_ISDIR(status.st_mode):
            return hash_of(repr(sorted(filter(_is_listed, os.listdir(path)))).encode())
        if not stat.S_ISREG(status.st_mode) or status.st_size > _LARGEST_HASHED_BYTES:
            return f"{status.st_size} bytes at {status.st_mtime_ns}"
        with open(path, "rb", buffering=0) as file:
            return hash_of(file.read())
    except OSError:
        return "absent"


def probe(watch: Watch, path: str) -> str:
    """Returns the fingerprint, and watches the path so that the tool host notices a change."""
    if sources.kind(watch, path) == "directory":
        watch.listing(path)
    else:
        watch.content(path)
    return fingerprint(path)


def _is_listed(name: str) -> bool:
    """Whether a name counts in its folder's fingerprint. Editors' swap and backup files do not."""
    return not (name.startswith((".", "#")) or name.endswith("~") or name in GENERATED)
