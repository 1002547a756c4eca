"""The text and metadata that a reader extracts from a downloaded document."""

from __future__ import annotations

from typing import NamedTuple

_MOST_CHARACTERS = 1000


class Content(NamedTuple):
    kind: str  # Which reader made it, such as "page" or "pdf".
    text: str
    title: str = ""
    description: str = ""
    summary: str = ""
    lang: str = ""


def short_line(text: str) -> str:
    """Shortens a title or another metadata field to one line of bounded length."""
    line = " ".join(text.split())
    return line if len(line) <= _MOST_CHARACTERS else line[: _MOST_CHARACTERS - 1] + "…"
