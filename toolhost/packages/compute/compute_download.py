from __future__ import annotations

from typing import Any

from splox import node


def compute_download(path: str) -> dict[str, Any]:
    """Hand a file of the sandbox to the person or program that you work for.

    Use it for what they should keep: a report, a picture, a patch, a build. The node stores a copy
    of the file as it is now, which outlives the sandbox. This does not fetch from the internet, and
    does not show you the content.

    Args:
        path: A file of at most 1 GiB. Pack a directory with tar or zip first. A relative path and
            `~` start at the home directory.

    Returns:
        artifact: The id of the copy. The caller gets it with `splox-node artifact get ID`.
        name: The file's name.
        bytes: Its size.
    """
    result: dict[str, Any] = node.call("compute_download", path=path)
    return result
