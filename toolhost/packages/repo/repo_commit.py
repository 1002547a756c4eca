from __future__ import annotations

from typing import Any

from splox import node


def repo_commit(
    message: str, paths: list[str] | None = None, path: str = "~/harness"
) -> dict[str, Any]:
    """Commit all changes, new and deleted files included, or only those in `paths`.

    It also concludes a merge, once the conflict markers are gone. The commit stays in this sandbox
    until repo_push.

    Args:
        message: A short subject line; then, if needed, an empty line and the reasons.
        paths: Only these files or directories, from the repository's root. Names, not patterns.
        path: A directory of the repository.

    Returns:
        committed: False if there was nothing to commit.
        id, branch, files: The new commit, where it is, and what it changed.
    """
    result: dict[str, Any] = node.call("repo_commit", message=message, paths=paths, path=path)
    return result
