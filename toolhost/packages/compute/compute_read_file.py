from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node
from splox.former_arguments import refuses_former_arguments


@refuses_former_arguments
def compute_read_file(
    path: str,
    start_line: Annotated[int, Range(ge=1, le=10**15)] = 1,
    max_kb: Annotated[int, Range(ge=1, le=10**15)] = 32,
    num_lines: Annotated[int, Range(ge=1, le=10**15)] = 2000,
    target: str = "",
    column: Annotated[int, Range(ge=1, le=10**15)] = 1,
) -> dict[str, Any]:
    """Read lines of a text file.

    Text is UTF-8, or UTF-16 with a byte order mark; other bytes appear as U+FFFD. An image is shown
    as by compute_view. Other binary files are refused.

    Args:
        path: The file. A relative path and `~` start at the home directory.
        start_line: From 1.
        max_kb: At most 32. It counts KiB, and more counts as 32.
        num_lines: The most lines.
        target: A machine of compute_target. The default is the sandbox.
        column: The first byte, in a very long line.

    Returns:
        content: The lines as they are in the file, with their line ends and without numbers.
        total_lines: How many lines the whole file has.
        truncated: Whether more follows. Then `next_offset` is the next `start_line`, with
            `next_column` if that is within a line, and `message` says so in words.
        images: For an image, a list of one `media_type` and base64 `data`.
    """
    result: dict[str, Any] = node.call("compute_read_file", **locals())
    return result
