"""The main content of a page, as a site-specific reader finds it, and helpers for such readers."""

from __future__ import annotations

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement


class Article(NamedTuple):
    kind: str
    title: str
    description: str
    body: Element
    summary: str = ""  # If it is empty, the body's first long paragraph is used.


def of_class(root: Element, name: str) -> list[Element]:
    return [element for element in root.iter() if name in element.get("class", "").split()]


def text_of_class(root: Element, name: str) -> str:
    """Returns the text of the first element with this class, or "" if there is none."""
    return "".join(text for first in of_class(root, name)[:1] for text in first.itertext()).strip()


def add_text(parent: Element, tag: str, text: str, **attributes: str) -> None:
    if text:
        SubElement(parent, tag, attributes).text = text
