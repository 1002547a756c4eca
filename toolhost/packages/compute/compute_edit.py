from __future__ import annotations

from typing import Any

from splox import node
from splox.former_arguments import refuses_former_arguments


@refuses_former_arguments
def compute_edit(
    path: str, old_string: str, new_string: str, replace_all: bool = False, target: str = ""
) -> dict[str, Any]:
    """Replace text in a file.

    Every other byte stays as it is. If `old_string` is missing, the error shows the nearest match.
    If it is there several times, the error shows where. Either way nothing has changed. Whole lines
    that differ only in white space, or slightly between the first and the last, are accepted if
    just one place fits. Write line ends as LF: they also match CRLF, and new lines end as their
    neighbours do. An exact match that has a CR takes both texts byte for byte.

    Args:
        path: The file. At most 64 MiB. A relative path and `~` start at the home directory.
        old_string: Copied exactly, with enough around it to be unique. It is not a pattern.
        new_string: The new text. It is written as UTF-8, or as UTF-16 in such a file. Empty
            deletes.
        replace_all: Replace every match. Otherwise there must be just one. Only exact matches
            count.
        target: A machine of compute_target. The default is the sandbox.

    Returns:
        replacements: How many places were changed.
        diff: The change as a unified diff, cut at 32 KiB.
        match, message: Only if the match was not exact: "trimmed_lines", "normalized_indentation"
            or "block_anchors", and the same in words. New lines then get the file's indentation.
    """
    result: dict[str, Any] = node.call("compute_edit", **locals())
    return result
