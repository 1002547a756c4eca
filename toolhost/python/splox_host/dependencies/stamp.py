"""Which dependency files the harness has, and the record that those very bytes were applied."""

from __future__ import annotations

import os
import sys

from splox.places import HARNESS, HOME

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LOG = "/tmp/splox-harness-deps.log"
# Beside the packages, so that a checkpoint, a fork or an image has both or neither.
STAMP = os.path.join(HOME, ".local/state/splox/dependencies")
_FORMAT = "splox-dependencies-1"
_IN_ORDER = ("requirements.txt", "pyproject.toml", "setup.sh")

# In a tool host that goes on without the dependencies: the file that failed, and what to say of it.
failure: tuple[str, str] | None = None


def find_files(read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    """By name, in the order in which they are applied. `read` gives None for a missing file."""
    found = {name: read(os.path.join(HARNESS, name)) for name in _IN_ORDER}
    # Many a pyproject.toml only configures a linter.
    return {
        name: data
        for name, data in found.items()
        if data and (name != "pyproject.toml" or b"dependencies" in data)
    }


def digest_of(files: dict[str, bytes]) -> str:
    """It covers the version of Python, since each has its own packages."""
    # Not hashlib, whose import of OpenSSL would add a third to a tool host's start.
    hashed = __import__("_blake2").blake2s(repr((sys.version_info[:2], files)).encode())
    return f"{_FORMAT} {hashed.hexdigest()}"


def is_stamped(digest: str) -> bool:
    try:
        with open(STAMP, "rb") as stamp:
            return stamp.read().strip() == digest.encode()
    except OSError:
        return False
