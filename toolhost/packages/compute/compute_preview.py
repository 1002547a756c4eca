from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def compute_preview(
    port: Annotated[int, Range(ge=1, le=65535)],
    path: str = "/",
    expires_in_seconds: Annotated[int, Range(ge=1, le=86400)] = 3600,
    revoke: bool = False,
    target: str = "",
) -> dict[str, Any]:
    """Get a URL through which anyone who has it can reach a web server on this sandbox's localhost.
    The URL may have a prefix in its path, so give pages relative links.

    Start the server in the background. It needs no network. The URL carries HTTP and WebSockets.

    Args:
        port: The port that the server listens on.
        path: The page that the URL opens. The server's other pages can be reached too.
        expires_in_seconds: Then the URL stops working, and its connections end.
        revoke: Instead, end all URLs that this tool gave for the port.
        target: Only the sandbox.

    Returns:
        url: A new one for each call. Null after `revoke`.
        port, expires_in_seconds: As given.
    """
    result: dict[str, Any] = node.call("compute_preview", **locals())
    return result
