"""Extracts the article from a Wikipedia page, without the menus around it."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element

from ._article import Article

_ADDRESS = re.compile(r"https?://([\w-]+\.)*wikipedia\.org(:\d+)?/wiki/", re.IGNORECASE)
# Classes of the links for editing, the marks of footnotes, and the boxes of related articles.
_CLUTTER = {"mw-editsection", "reference", "navbox", "printfooter", "shortdescription"}


def find_article(root: Element, url: str) -> Article | None:
    """Marks the article's clutter as hidden. None if this is no article of Wikipedia."""
    heading, body = (root.find(f".//*[@id='{id}']") for id in ("firstHeading", "mw-content-text"))
    if not _ADDRESS.match(url) or heading is None or body is None:
        return None
    description = ""
    for element in body.iter():
        classes = element.get("class", "").split()
        if "shortdescription" in classes:
            description = description or "".join(element.itertext())
        if not _CLUTTER.isdisjoint(classes):
            element.set("hidden", "")
    body.tail = None
    return Article("wikipedia", "".join(heading.itertext()), description, body)
