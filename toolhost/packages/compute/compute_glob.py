from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def compute_glob(
    pattern: str,
    path: str = ".",
    limit: Annotated[int, Range(ge=1, le=10**9)] = 1000,
    include_ignored: bool = False,
) -> dict[str, Any]:
    """Find files, but not directories, by name or path.

    It lists hidden files, and skips symbolic links, `.git`, `~/tools` and what `.gitignore` lists.
    To list such a directory, give it as `path`.

    Args:
        pattern: A name at any depth, as `*.py`, or a path, as `src/**/*.{js,ts}`. A path has a `/`,
            and starts at `path`; `./*` is that directory alone. `*` and `?` stay within a name,
            `**` spans directories, and a leading `!` gives the files that do not fit.
        path: The directory. A relative path and `~` start at the home directory.
        limit: The most paths.
        include_ignored: Disregard .gitignore.

    Returns:
        paths: Sorted, and ready to give to the other tools.
        truncated: Whether there are more.
        message: How to get the rest, or what could not be listed.
    """
    result: dict[str, Any] = node.call(
        "compute_glob", pattern=pattern, path=path, limit=limit, include_ignored=include_ignored
    )
    return result
