"""Finds a story and its comments in a page of Hacker News, which is laid out in tables."""

from __future__ import annotations

import re
from xml.etree.ElementTree import Element, SubElement

from ._article import Article, add_text, of_class, text_of_class

_ADDRESS = re.compile(r"https?://news\.ycombinator\.com/item\?", re.IGNORECASE)
_MOST_DEPTH = 30


def find_item(root: Element, url: str) -> Article | None:
    """Returns the story with its comments.

    Each reply is quoted one level deeper than its parent.
    """
    if not _ADDRESS.match(url) or not (items := of_class(root, "fatitem")):
        return None
    item, body = items[0], Element("div")
    title = root.findtext(".//title", "").removesuffix(" | Hacker News")
    for link in [link for line in of_class(item, "titleline") for link in line.iter("a")][:1]:
        title = "".join(link.itertext())
        add_text(SubElement(body, "h1"), "a", title, href=link.get("href", ""))
    _add_post(body, item)
    for row in of_class(root, "comtr"):
        place = SubElement(body, "div")
        for _ in range(_depth(row)):
            place = SubElement(place, "blockquote")
        _add_post(place, row)
    for link in of_class(root, "morelink"):
        add_text(SubElement(body, "p"), "a", "More comments", href=link.get("href", ""))
    return Article("hackernews_item", title, _byline(item), body)


def _depth(row: Element) -> int:
    given = "".join(cell.get("indent", "") for cell in of_class(row, "ind"))
    return min(int(given), _MOST_DEPTH) if re.fullmatch("[0-9]{1,9}", given) else 0


def _byline(post: Element) -> str:
    time = "".join(age.get("title", "").partition(" ")[0] for age in of_class(post, "age")[:1])
    facts = text_of_class(post, "hnuser"), time, text_of_class(post, "score")
    return ", ".join(filter(None, facts))


def _add_post(parent: Element, post: Element) -> None:
    add_text(parent, "p", _byline(post))
    for link in of_class(post, "reply"):
        link.set("hidden", "")
    for text in of_class(post, "toptext") + of_class(post, "comment"):
        text.tail = None
        SubElement(parent, "p").append(text)
