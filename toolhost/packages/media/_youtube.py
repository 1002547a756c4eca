"""Recognises links to YouTube videos, which Gemini can fetch by itself."""

from __future__ import annotations

import re

_LINK = re.compile(
    r"https?://(?:youtu\.be/|(?:www\.|m\.|music\.)?youtube(?:-nocookie)?\.com/"
    r"(?:watch/?\?(?:[^#&]*&)*v=|shorts/|embed/|live/))([\w-]{11})(?![\w-])",
    re.IGNORECASE | re.ASCII,
)


def watch_url(link: str) -> str | None:
    """Returns the video's canonical URL, or None if `link` is not a link to a YouTube video."""
    found = _LINK.match(link)
    return f"https://www.youtube.com/watch?v={found[1]}" if found else None
