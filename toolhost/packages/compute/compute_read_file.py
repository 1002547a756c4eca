from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def compute_read_file(
    path: str,
    offset: Annotated[int, Range(ge=1, le=10**15)] = 1,
    limit: Annotated[int, Range(ge=1, le=10**15)] = 2000,
    column: Annotated[int, Range(ge=1, le=10**15)] = 1,
    target: str = "",
) -> dict[str, Any]:
    """Read lines of a text file, or look at an image.

    Text is UTF-8, or UTF-16 with a byte order mark; other bytes appear as U+FFFD. A PNG, JPEG, GIF
    or WebP file of up to 3.75 MB is shown to you as an image. Other binary files are refused.

    Args:
        path: The file. A relative path and `~` start at the home directory.
        offset: The first line to read, counting from 1.
        limit: The most lines to read. A call returns at most 64 KiB.
        column: The byte of the first line to start at, for reading on in a very long line.
        target: The machine, as compute_target lists it. The default is the sandbox.

    Returns:
        content: The lines as they are in the file, with their line ends and without numbers.
        total_lines: How many lines the whole file has.
        truncated: Whether more follows. Then `next_offset` says where, with `next_column` if that
            is within a line, and `message` says so in words.
        images: For an image, a list of one `media_type` and base64 `data`.
    """
    result: dict[str, Any] = node.call("compute_read_file", **locals())
    return result
