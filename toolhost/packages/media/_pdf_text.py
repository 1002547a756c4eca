"""Extracts the text of a PDF's pages for a tool's result."""

from __future__ import annotations

from itertools import chain
from typing import Any

from . import _page_ranges, _pictures
from ._poppler import Pdf

_MOST_CHARACTERS = 30_000
_MOST_PAGES = 50
_MOST_IMAGES = 5


def extracted(pdf: Pdf, pages: str, layout: bool, images: str, offset: int) -> dict[str, Any]:
    total = pdf.count_pages()
    ranges = _page_ranges.parse(pages, total)
    texts: dict[int, str] = {}
    shown: list[int] = []
    rest: dict[str, Any] = {"truncated": False}
    for page in chain(*ranges):
        whole = pdf.text(page, layout)
        text = whole if texts else whole[offset:]
        room = _MOST_CHARACTERS - sum(map(len, texts.values()))
        if len(texts) == _MOST_PAGES or len(shown) == _MOST_IMAGES or (texts and len(text) > room):
            rest = _read_on(_page_ranges.write_from(page, ranges), 0)
            break
        texts[page] = text[:room] if whole else "[No text: the page is scanned, drawn or blank.]"
        if images == "all" or (images == "scanned" and not whole):
            shown.append(page)
        if len(text) > room:
            rest = _read_on(_page_ranges.write_from(page, ranges), offset + room)
            break

    text = "\n\n".join(f"--- Page {page} ---\n{text}" for page, text in texts.items())
    result = {"text": text, "pages": list(texts), "total_pages": total, **rest}
    if shown:
        result.update(image_pages=shown, images=[_pictures.shown(pdf.jpeg(page)) for page in shown])
    return result


def _read_on(pages: str, offset: int) -> dict[str, Any]:
    arguments = f'text=True, pages="{pages}"' + (f", offset={offset}" if offset else "")
    message = f"More follows: call again with {arguments}."
    return {"truncated": True, "next_pages": pages, "next_offset": offset, "message": message}
