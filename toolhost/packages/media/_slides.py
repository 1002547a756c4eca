"""Extracts the text of an OpenDocument presentation that LibreOffice has written."""

from __future__ import annotations

import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_BLANKS = {"s": " ", "tab": "\t", "line-break": "\n"}


def text(odp: Path) -> str:
    with zipfile.ZipFile(odp) as archive, archive.open("content.xml") as content:
        slides = ElementTree.parse(content).findall("{*}body/{*}presentation/{*}page")
    lines = []
    for number, slide in enumerate(slides, 1):
        lines += [f"--- Slide {number} ---", *_lines(slide)]
        notes = list(_lines(slide.iterfind("{*}notes/*")))
        lines += ["Notes:", *notes, ""] if notes else [""]
    return "\n".join(lines)


def _lines(elements: Iterable[Element]) -> Iterator[str]:
    for element in elements:
        name = _name(element)
        if name == "table-row":
            yield " | ".join(" ".join(_lines(cell)) for cell in element)
        elif name in ("p", "h"):
            yield from filter(str.strip, _inline(element).split("\n"))
        elif name != "notes":
            yield from _lines(element)


def _inline(element: Element) -> str:
    if _name(element) == "page-number":  # This element holds only a placeholder.
        return ""
    inner = "".join(_inline(child) + (child.tail or "") for child in element)
    return _BLANKS.get(_name(element), element.text or "") + inner


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
