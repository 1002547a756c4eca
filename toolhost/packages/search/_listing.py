"""A page of search results, in the same form for each backend."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

# No backend has a search type for these, so the query is restricted with `site:`.
SITES = {"x": "x.com", "tg": "t.me", "reddit": "reddit.com"}


@dataclass(frozen=True)
class Hit:
    url: str
    title: str
    snippet: str
    engine: str
    category: str
    published_date: str | None
    img_src: str | None


@dataclass(frozen=True)
class Listing:
    hits: list[Hit]
    milliseconds: dict[str, float]  # How long each engine took to answer.
    # The reason for each engine that failed.
    failures: dict[str, str] = field(default_factory=dict)
    remark: str = ""
    estimated_total: int = 0
    answers: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)
    infoboxes: list[dict[str, Any]] = field(default_factory=list)
