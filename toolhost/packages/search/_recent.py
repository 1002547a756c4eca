"""Caches recently fetched documents, so that page 2 continues page 1 even if the site changes."""

from __future__ import annotations

import threading

from ._document import Document

_MOST_DOCUMENTS = 64
_MOST_CHARACTERS = 64_000_000
_documents: dict[str, Document] = {}
_changing = threading.Lock()


def recall(url: str) -> Document | None:
    return _documents.get(url)


def remember(url: str, document: Document) -> None:
    with _changing:
        _documents.pop(url, None)
        _documents[url] = document
        while len(_documents) > _MOST_DOCUMENTS or _characters() > _MOST_CHARACTERS:
            del _documents[next(iter(_documents))]


def _characters() -> int:
    return sum(len(document.content.text) for document in _documents.values())
