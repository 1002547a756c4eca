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
    r"""Search files with ripgrep, which skips binary files and what .gitignore lists.

    It finds the lines that match a regular expression, in a file or a whole tree. It searches
    hidden files, and skips binary files, symbolic links, `.git`, `~/tools` and what `.gitignore`
    lists. To search one of those, give it as `path`.

    Args:
        pattern: A regular expression for one line. An example is `def \w+\(`. There is no
            look-around and there are no backreferences.
        path: A directory or file. A relative path and `~` start at the home directory.
        glob: Only such files, as `*.py`. Others are `src/**/*.{c,h}` and `!*.min.js`. See
            compute_glob.
        type: Only this type, as `py`. It is one of ripgrep's, such as `js` or `rust`.
        output_mode: What to return. "content" gives lines. "files_with_matches" gives only `paths`,
            and is the cheapest. "count" gives `counts`.
        ignore_case: Ignore case.
        context: Lines around each match.
        limit: The most matches. In the other modes it counts files.
        include_ignored: Disregard .gitignore.
        target: A machine of compute_target. The default is the sandbox.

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
