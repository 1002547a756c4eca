from __future__ import annotations

from typing import Any

from splox import node


def repo_branch(
    name: str | None = None, start: str = "HEAD", delete: bool = False, path: str = "~/harness"
) -> dict[str, Any]:
    """List branches, or create or delete one. To switch to one, use repo_checkout.

    Args:
        name: The branch to create or delete. Without it, branches are only listed.
        start: The branch, tag or commit that a new branch starts at.
        delete: Delete the branch. One with unmerged commits is refused.
        path: A directory of the repository.

    Returns:
        branch, commit: Where HEAD is.
        branches, remote_branches: Their names; the remote's as of the last pull or push.
    """
    result: dict[str, Any] = node.call(
        "repo_branch", name=name, start=start, delete=delete, path=path
    )
    return result
