"""Parses and formats selections of pages, such as "2-5,9,12-" or "all"."""

from __future__ import annotations

import re

from splox import service

_MOST_CHARACTERS = 2000
_RANGE = re.compile(r"\s*([0-9]{1,9})\s*(?:(-)\s*([0-9]{1,9})?\s*)?")


def parse(selection: str, total: int) -> list[range]:
    """Returns ascending ranges that do not overlap. A range past the last page is cut short."""
    if len(selection) > _MOST_CHARACTERS:
        raise service.InvalidArguments(f"pages has more than {_MOST_CHARACTERS} characters.")
    if selection.strip().lower() == "all":
        selection = "1-"
    merged: list[range] = []
    for pages in sorted((_one(part, total) for part in selection.split(",")), key=lambda r: r[0]):
        if merged and pages.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, pages.stop))
        else:
            merged.append(pages)
    return merged


def write_from(page: int, ranges: list[range]) -> str:
    """The part of the selection that starts at that page."""
    ends = [(max(page, pages[0]), pages[-1]) for pages in ranges if pages[-1] >= page]
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in ends)


def _one(part: str, total: int) -> range:
    found = _RANGE.fullmatch(part)
    if not found:
        raise service.InvalidArguments(f'pages: {part!r:.50} is not like "1", "2-5" or "all".')
    first = int(found[1])
    if not 1 <= first <= total:
        raise service.InvalidArguments(f"there is no page {first}: the pages are 1 to {total}.")
    last = int(found[3] or total) if found[2] else first
    if last < first:
        raise service.InvalidArguments(f"pages: {part.strip()} ends before it starts.")
    return range(first, min(last, total) + 1)
