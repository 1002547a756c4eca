"""Converts an HTML body to plain text.

It does not produce Markdown, whose escaping would put backslashes into codes and links that the
agent must copy.
"""

from __future__ import annotations

import re
from html.parser import HTMLParser

_MOST_CHARACTERS = 2_000_000
_UNSHOWN = ("script", "style", "title")
_BLOCKS = re.compile(
    "blockquote|center|d[dlt]|div|footer|h[1-6r]|header|li|[ou]l|p|pre|section|t(able|r)"
)
# Newsletters pad their preview text with these invisible characters.
_INVISIBLE = re.compile("(?:[\u00ad\u034f\u200b\u200c\ufeff]\\s*){2,}")
_ENDLESS_REFERENCE = re.compile("&#[0-9]{100,};?")  # int() refuses numbers this long.


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unshown = self._preformatted = False
        self._link: tuple[str, int] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        self._boundary(tag, True)
        if tag == "a" and (address := given.get("href", "").strip()) and address[0] != "#":
            self._link = re.sub("[\t\n]", "", address), len(self.pieces)
        elif tag == "img":
            self.handle_data(f" {given.get('alt', '')} ")
        elif tag == "br":
            self.pieces.append("\n")
        elif tag == "li":
            self.pieces.append("- ")

    def handle_endtag(self, tag: str) -> None:
        self._boundary(tag, False)

    def handle_data(self, data: str) -> None:
        if not self._unshown:
            self.pieces.append(data if self._preformatted else re.sub(r"\s+", " ", data))

    def parse_marked_section(self, i: int, report: object = 1) -> int:
        """Skips a `<![...>` section, as browsers do. HTMLParser raises on an unknown one."""
        return self.rawdata.find(">", i) + 1 or -1

    def _end_link(self) -> None:
        if self._link:
            address, start = self._link
            if "".join(self.pieces[start:]).strip() != address:
                self.pieces.append(f" <{address}>")
        self._link = None

    def _boundary(self, tag: str, opens: bool) -> None:
        if tag in _UNSHOWN:
            self._unshown = opens
        elif tag == "a":
            self._end_link()
        elif tag in ("td", "th"):
            self.pieces.append(" ")
        elif _BLOCKS.fullmatch(tag) and (opens or tag not in ("li", "tr")):
            self.pieces.append("\n")
        if tag == "pre":
            self._preformatted = opens


def readable(html: str) -> str:
    reader = _Reader()
    # The added </a> flushes the last text and link. close() would do that too, but it takes minutes
    # on input with many unclosed tags.
    reader.feed(_ENDLESS_REFERENCE.sub("", html[:_MOST_CHARACTERS]) + "</a>")
    lines = (
        " ".join(line.split()) for line in _INVISIBLE.sub(" ", "".join(reader.pieces)).split("\n")
    )
    rest = "\n[The rest of this HTML is too long to be shown.]" * (len(html) > _MOST_CHARACTERS)
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip() + rest + "\n"
