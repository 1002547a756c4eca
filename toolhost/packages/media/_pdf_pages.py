"""Renders a PDF's pages as the images of a tool's result."""

from __future__ import annotations

from itertools import chain, islice
from typing import Any

from . import _page_ranges, _pictures
from ._poppler import Pdf

_MOST_PAGES = 10


def rendered(pdf: Pdf, name: str, selection: str) -> dict[str, Any]:
    total = pdf.count_pages()
    ranges = _page_ranges.parse(selection, total)
    wanted = list(islice(chain(*ranges), _MOST_PAGES + 1))
    pages, later = wanted[:_MOST_PAGES], wanted[_MOST_PAGES:]
    result: dict[str, Any] = {
        "caption": f"{name} ({len(pages)} page(s) rendered)",
        "pages": pages,
        "total_pages": total,
        "truncated": bool(later),
    }
    if later:
        result["next_pages"] = _page_ranges.write_from(later[0], ranges)
        # Code gets only the caption, and must learn from it that pages are missing.
        result["caption"] += f'. More follows: call again with pages="{result["next_pages"]}".'
    return {**result, "images": [_pictures.shown(pdf.jpeg(page)) for page in pages]}
