from __future__ import annotations

from splox import node


def compute_view(path: str, target: str = "") -> str:
    """Look at a PNG, JPEG, GIF or WebP image.

    A file above 3.75 MB, which is 5 MB as it is sent to a model, is refused: make a smaller copy.
    Called from code, this returns only the caption, and the model still sees the image.

    Args:
        path: The file. A relative path and `~` start at the home directory.
        target: A machine of compute_target. The default is the sandbox.

    Returns:
        caption: The file's name, type and size.
        images: A list of one `media_type` and base64 `data`.
    """
    caption: str = node.call("compute_view", **locals())
    return caption
