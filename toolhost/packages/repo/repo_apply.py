from __future__ import annotations

from typing import Any

from splox import node


def repo_apply(patch: str, check: bool = False, path: str = "~/harness") -> dict[str, Any]:
    """Apply a unified diff to the working files: all of it, or nothing. It does not commit.

    Args:
        patch: As repo_diff prints it, with `--- a/FILE` and `+++ b/FILE` from the repository's
            root. Context lines must match; line counts need not.
        check: Only say whether it would apply.
        path: A directory of the repository.

    Returns:
        applied: False with `check`.
        files: Those that the patch changes.
    """
    result: dict[str, Any] = node.call("repo_apply", patch=patch, check=check, path=path)
    return result
