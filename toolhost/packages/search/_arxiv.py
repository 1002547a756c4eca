"""Reads the page of a paper on arXiv, from the tags that it carries for Google Scholar."""

from __future__ import annotations

import re
from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement

from ._article import Article, add_text, text_of_class

_ADDRESS = re.compile(r"https?://((www|export)\.)?arxiv\.org/abs/", re.IGNORECASE)


def find_paper(root: Element, url: str) -> Article | None:
    if not _ADDRESS.match(url):
        return None
    tags = defaultdict(list)
    for meta in root.iter("meta"):
        tags[meta.get("name", "")].append(meta.get("content", ""))
    title, authors, date, abstract, pdf = (
        "; ".join(tags[f"citation_{name}"])
        for name in ("title", "author", "date", "abstract", "pdf_url")
    )
    if not (title and abstract):
        return None
    body = Element("div")
    add_text(body, "h1", title)
    for text in authors, date, text_of_class(root, "subjects"), abstract:
        add_text(body, "p", text)
    add_text(SubElement(body, "p"), "a", pdf and "The whole paper, as a PDF", href=pdf)
    return Article("arxiv", title, authors, body, abstract)
