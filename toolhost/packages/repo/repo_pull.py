from __future__ import annotations

from typing import Any

from splox import node


def repo_pull(
    path: str = "~/harness", branch: str | None = None, remote: str = "origin"
) -> dict[str, Any]:
    """Fetch from the remote, and merge its branch into the current one.

    Use this in place of `git pull`: the node has the network and the credentials. No work is lost,
    whatever the status.

    Args:
        path: A directory of the repository.
        branch: The remote's branch. By default the one that the current branch follows, or else
            that of the same name.
        remote: The name of one of the checkout's remotes, or of one in the node's config.

    Returns:
        status: "up_to_date", "fast_forward", "merged", "conflict" (a merge is in progress), or
            "blocked" (by uncommitted changes; nothing was merged).
        files: Those that came in, are in conflict, or are in the way.
        next: For "conflict" and "blocked", what to do.
        branch, commit: Where HEAD is now.
    """
    result: dict[str, Any] = node.call("repo_pull", path=path, branch=branch, remote=remote)
    return result
