from __future__ import annotations

from typing import Any

from splox import node


def repo_restore(paths: list[str], source: str = "HEAD", path: str = "~/harness") -> dict[str, Any]:
    """Put files back as they are in a commit. Their uncommitted changes are lost for good.

    Untracked files are left alone.

    Args:
        paths: The files or directories, from the repository's root; ["."] for all.
        source: The branch, tag or commit to take them from.
        path: A directory of the repository.

    Returns:
        files: Those that were changed.
    """
    result: dict[str, Any] = node.call("repo_restore", paths=paths, source=source, path=path)
    return result
