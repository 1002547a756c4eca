"""Links to YouTube's videos, which Gemini watches by itself."""

from __future__ import annotations

import re

_LINK = re.compile(
    r"https?://(?:youtu\.be/|(?:www\.|m\.|music\.)?youtube(?:-nocookie)?\.com/"
    r"(?:watch/?\?(?:[^#&]*&)*v=|shorts/|embed/|live/))([\w-]{11})(?![\w-])",
    re.IGNORECASE | re.ASCII,
)


def watch_url(link: str) -> str | None:
    """The video's plain address, with nothing else of the link. None for any other text."""
    found = _LINK.match(link)
    return f"https://www.youtube.com/watch?v={found[1]}" if found else None
