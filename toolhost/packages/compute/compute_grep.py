from __future__ import annotations

from typing import Annotated, Any, Literal

from splox import Range, node


def compute_grep(
    pattern: str,
    path: str = ".",
    glob: str | None = None,
    type: str | None = None,
    output_mode: Literal["content", "files_with_matches", "count"] = "content",
    ignore_case: bool = False,
    context: Annotated[int, Range(ge=0, le=100)] = 0,
    limit: Annotated[int, Range(ge=1, le=10**9)] = 200,
    include_ignored: bool = False,
    target: str = "",
) -> dict[str, Any]:
    r"""Find the lines that match a regular expression, in a file or a whole tree.

    This is ripgrep. It searches hidden files, and skips binary files, symbolic links, `.git`,
    `~/tools` and what `.gitignore` lists. To search one of those, give it as `path`.

    Args:
        pattern: A regular expression for one line, as in `def \w+\(`. There is no look-around and
            there are no backreferences.
        path: A directory or a file. A relative path and `~` start at the home directory.
        glob: Search only the files that fit it, as in `*.py`, `src/**/*.{c,h}` or `!*.min.js`. See
            compute_glob.
        type: Search only the files of this ripgrep type, such as `py`, `js` or `rust`.
        output_mode: "content" gives lines. "files_with_matches" gives only `paths`, and is the
            cheapest. "count" gives `counts`.
        ignore_case: Let upper and lower case match each other.
        context: How many lines to add before and after each match.
        limit: The most matches, or files, to return.
        include_ignored: Also search what `.gitignore` lists.
        target: The machine, as compute_target lists it. The default is the sandbox.

    Returns:
        matches: In order of path and line, each with `path`, `line` and `text`. Of a line longer
            than 500 bytes, `text` is the part around the match; compute_read_file has the rest.
            With `context`, each also has the lists `before` and `after`, which repeat no line.
        paths, counts: In place of `matches`. Each count has `path`, and the `count` of its lines.
        truncated: Whether there are more.
        message: How to get the rest, or what could not be searched.
    """
    result: dict[str, Any] = node.call("compute_grep", **locals())
    return result
