from __future__ import annotations

from typing import Any

from splox import node


def compute_write_file(path: str, content: str, target: str = "") -> dict[str, Any]:
    """Create or replace a whole file, and any missing directories.

    An existing file keeps its mode, owner and links. If the write fails, as on a full disk, nothing
    has changed. To change part of a file, use compute_edit.

    Args:
        path: The file. A relative path and `~` start at the home directory.
        content: The text. It is written as UTF-8 exactly as given.
        target: A machine of compute_target. The default is the sandbox.

    Returns:
        bytes: The size of the file.
        created: Whether the file is new.
    """
    result: dict[str, Any] = node.call("compute_write_file", **locals())
    return result
