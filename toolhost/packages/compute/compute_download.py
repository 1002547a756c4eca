from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def compute_download(
    path: str,
    expires_in_seconds: Annotated[int, Range(ge=1, le=86400)] = 3600,
    target: str = "",
) -> dict[str, Any]:
    """Hand a file to the user to keep, and get a URL that anyone who has it can use.

    Use it for a report, a picture, a patch or a build. The node stores a copy of the file as it is
    now, which outlives the sandbox. This does not fetch from the internet, and does not show you
    the content.

    Args:
        path: The file. At most 1 GiB. Pack a directory with tar or zip first. A relative path and
            `~` start at the home directory.
        expires_in_seconds: For the URL. The copy stays after that.
        target: A machine of compute_target. The default is the sandbox.

    Returns:
        url, expires_in_seconds: Anyone who has the URL can save the file. Both are null if the node
            serves no HTTP, and then `message` says so.
        artifact: The id of the copy. The caller gets it with `splox-node artifact get ID`.
        filename, name: The file's name.
        bytes: Its size.
    """
    result: dict[str, Any] = node.call("compute_download", **locals())
    return result
