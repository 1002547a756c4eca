from __future__ import annotations

from typing import Any

from splox import node


def repo_clone(url: str, path: str = "~/harness", ref: str | None = None) -> dict[str, Any]:
    """Clone a repository into this sandbox.

    The node fetches it, so this needs no network or credentials here. It reaches only the harness's
    origin and the remotes that its operator allows; a refusal lists them.

    Args:
        url: An http or https URL without credentials, a path on the node's host, or the name of a
            remote in the node's config.
        path: A new or empty directory, such as "~/project".
        ref: The branch, tag or commit to check out. By default, the remote's main branch.

    Returns:
        path, branch, commit: The new checkout. `branch` is null at a tag or commit.
    """
    result: dict[str, Any] = node.call("repo_clone", url=url, path=path, ref=ref)
    return result
