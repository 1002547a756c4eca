from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def repo_log(
    path: str = "~/harness",
    ref: str = "HEAD",
    limit: Annotated[int, Range(ge=1, le=1000)] = 20,
    paths: list[str] | None = None,
    offset: Annotated[int, Range(ge=0, le=2**30)] = 0,
) -> dict[str, Any]:
    """List commits, newest first.

    Args:
        path: A directory of the repository.
        ref: The branch, tag or commit to start from, such as "origin/main".
        limit: The most commits to return.
        paths: Only commits that changed these files or directories, from the repository's root.
        offset: How many commits to skip.

    Returns:
        commits: Each with `id`, `subject`, `body`, `author`, `email`, `date` and `parents`.
        truncated, next_offset: If there is more, repeat the call with `offset` set to
            `next_offset`.
    """
    result: dict[str, Any] = node.call(
        "repo_log", path=path, ref=ref, limit=limit, paths=paths, offset=offset
    )
    return result
