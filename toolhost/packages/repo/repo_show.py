from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def repo_show(
    ref: str = "HEAD",
    file: str | None = None,
    path: str = "~/harness",
    offset: Annotated[int, Range(ge=0, le=2**53)] = 0,
) -> dict[str, Any]:
    """Show one commit and its diff, or a file as it was in that commit.

    Args:
        ref: A branch, tag or commit, such as "HEAD~2".
        file: The file to show in place of the commit, from the repository's root.
        path: A directory of the repository.
        offset: The `next_offset` of a result that was cut.

    Returns:
        id, subject, body, author, email, date, parents: Of the commit.
        files, diff: What it changed from its first parent; up to 32 KiB of the diff.
        content: With `file`, up to 32 KiB of that, and of the above only `id`.
        truncated, next_offset: If there is more, repeat the call with `offset` set to
            `next_offset`.
    """
    result: dict[str, Any] = node.call("repo_show", ref=ref, file=file, path=path, offset=offset)
    return result
