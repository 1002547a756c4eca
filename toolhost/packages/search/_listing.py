"""A page of search results, in the same form for each backend."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

# No backend has verticals for these, so the query is confined to the site.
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
    milliseconds: dict[str, float]  # What each engine took to answer.
    failures: dict[str, str] = field(default_factory=dict)  # Why each other engine did not.
    remark: str = ""
    estimated_total: int = 0
    answers: list[str] = field(default_factory=list)
    suggestions: list[str] = field(default_factory=list)
    infoboxes: list[dict[str, Any]] = field(default_factory=list)
