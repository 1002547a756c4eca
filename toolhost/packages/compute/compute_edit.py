from __future__ import annotations

from typing import Any

from splox import node


def compute_edit(
    path: str, old: str, new: str, replace_all: bool = False, target: str = ""
) -> dict[str, Any]:
    """Replace exact text in a file, and leave every other byte as it is.

    If `old` is missing, the error shows the nearest match. If it is there several times, the error
    shows where. Either way nothing has changed. Write line ends as LF: they also match CRLF, and
    new lines end as their neighbours do. Only if `old` has a CR are both taken byte for byte.

    Args:
        path: The file, of at most 64 MiB. A relative path and `~` start at the home directory.
        old: The text to replace, with its indentation, and with enough around it to be unique. It
            is not a pattern.
        new: The text to put there, written as UTF-8, or as UTF-16 in such a file. Empty deletes.
        replace_all: Replace every occurrence, instead of requiring exactly one.
        target: The machine, as compute_target lists it. The default is the sandbox.

    Returns:
        replacements: How many places were changed.
        diff: The change as a unified diff, cut at 32 KiB.
    """
    result: dict[str, Any] = node.call("compute_edit", **locals())
    return result
