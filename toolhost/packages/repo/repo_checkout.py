from __future__ import annotations

from typing import Any

from splox import node


def repo_checkout(ref: str, create: bool = False, path: str = "~/harness") -> dict[str, Any]:
    """Switch to a branch, tag or commit.

    Uncommitted changes come along. If the switch would overwrite any, it fails and names the files.

    Args:
        ref: Where to go. The name of a remote's branch makes a local one that follows it.
        create: Make `ref` a new branch at the current commit.
        path: A directory of the repository.

    Returns:
        branch, commit: Where HEAD is now. `branch` is null at a tag or commit.
    """
    result: dict[str, Any] = node.call("repo_checkout", ref=ref, create=create, path=path)
    return result
