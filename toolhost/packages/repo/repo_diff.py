from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def repo_diff(
    path: str = "~/harness",
    base: str = "HEAD",
    target: str | None = None,
    paths: list[str] | None = None,
    offset: Annotated[int, Range(ge=0, le=2**53)] = 0,
) -> dict[str, Any]:
    """Show changes as a unified diff.

    By default it shows all that repo_commit would commit: staged, unstaged and new files.

    Args:
        path: A directory of the repository.
        base: The branch, tag or commit to compare with.
        target: A branch, tag or commit to show in place of the working files.
        paths: Only these files or directories, from the repository's root. Names, not patterns.
        offset: The `next_offset` of a result that was cut.

    Returns:
        diff: Up to 32 KiB of it. Empty if nothing differs.
        total_bytes: The length of the whole diff.
        truncated, next_offset: If there is more, repeat the call with `offset` set to
            `next_offset`.
    """
    result: dict[str, Any] = node.call(
        "repo_diff", path=path, base=base, target=target, paths=paths, offset=offset
    )
    return result
