from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def repo_status(
    path: str = "~/harness", offset: Annotated[int, Range(ge=0, le=2**53)] = 0
) -> dict[str, Any]:
    """Show a repository's branch and its uncommitted changes.

    Args:
        path: A directory of the repository.
        offset: The `next_offset` of a result that was cut.

    Returns:
        branch, commit: Where HEAD is. `branch` is null if it is detached, and `commit` before the
            first commit.
        changes: Up to 1000, each with `path` (from the repository's root), `state` ("untracked",
            "added", "modified", "deleted", "renamed" or "conflicted"), `staged`, and `from` for a
            rename. Ignored files are left out.
        upstream, ahead, behind: The remote branch that this one follows, if any, and how many
            commits each lacks of the other, as of the last pull or push.
        merging: A merge waits for repo_commit.
        truncated, next_offset: If there is more, repeat the call with `offset` set to
            `next_offset`.
    """
    result: dict[str, Any] = node.call("repo_status", path=path, offset=offset)
    return result
