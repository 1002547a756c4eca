"""Finds a page's latest copy in the Internet Archive's Wayback Machine."""

from __future__ import annotations

import json
from dataclasses import replace
from urllib.parse import quote

from splox import service

from ._document import Document, read


def read_copy(url: str) -> Document:
    known = read(f"https://archive.org/wayback/available?url={quote(url, safe='')}")
    if not (copy := json.loads(known.content.text)["archived_snapshots"].get("closest")):
        raise service.Refusal("it has no copy.")
    time = f"{int(copy['timestamp']):014}"
    # With id_, the page comes as it was, without the archive's toolbar and links.
    document = read(f"https://web.archive.org/web/{time}id_/{url}", stands_for=url)
    day = f"{time[:4]}-{time[4:6]}-{time[6:8]}"
    return replace(document, message=f"This is the Wayback Machine's copy of {day}.")
