from __future__ import annotations

from typing import Any

from splox import node


def repo_push(
    path: str = "~/harness", branch: str | None = None, remote: str = "origin"
) -> dict[str, Any]:
    """Send the current branch's commits to the remote.

    Use this in place of `git push`: the node has the network and the credentials. Commit first. It
    never overwrites or deletes what the remote has.

    Args:
        path: A directory of the repository.
        branch: The remote's branch to update or create. By default, that of the same name.
        remote: The name of one of the checkout's remotes, or of one in the node's config.

    Returns:
        status: "pushed", "up_to_date" or "rejected". Your commits are kept in any case.
        files: Those that your commits change; or, if the remote has moved on, that its commits do.
        next: For "rejected", what to do.
        remote_said: The server's own words, if any.
        branch, commit: The remote's branch, and your commit.
        uncommitted: How many changed files were left out, if any, since they are not committed.
    """
    result: dict[str, Any] = node.call("repo_push", path=path, branch=branch, remote=remote)
    return result
