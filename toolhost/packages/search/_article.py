"""The part of a page that is worth reading, as found by a reader that knows the site."""

from __future__ import annotations

from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement


class Article(NamedTuple):
    kind: str
    title: str
    description: str
    body: Element
    summary: str = ""  # By default, the body's first paragraph of some length.


def of_class(root: Element, name: str) -> list[Element]:
    return [element for element in root.iter() if name in element.get("class", "").split()]


def text_of_class(root: Element, name: str) -> str:
    """That of the first element of this class, or empty."""
    return "".join(text for first in of_class(root, name)[:1] for text in first.itertext()).strip()


def add_text(parent: Element, tag: str, text: str, **attributes: str) -> None:
    if text:
        SubElement(parent, tag, attributes).text = text
