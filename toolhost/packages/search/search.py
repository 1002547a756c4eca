"""The tool that searches the web through SearXNG or Brave."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from splox import Range, service

from . import _brave, _searxng
from ._listing import Hit, Listing

_MOST_CHARACTERS = 1000


def search(
    query: str,
    search_type: Literal[
        "web", "news", "images", "videos", "repos", "science", "x", "tg", "reddit"
    ] = "web",
    time_range: Literal["day", "week", "month", "year"] | None = None,
    max_results: Annotated[int, Range(ge=1, le=50)] = 10,
) -> dict[str, Any]:
    """Search the web.

    Args:
        query: What to look for, in at most 1,000 characters. Most engines understand `"a phrase"`,
            `-word` and `site:example.com`.
        search_type: Where to look; `tg` is Telegram. It is only a hint, so check the URLs.
        time_range: Only results that are at most this old.
        max_results: The most results to return.

    Returns:
        results: The best first, each with `title`, `url` for fetch, `snippet` (also as `content`),
            `engine`, `score` (1 divided by its rank), `published_date` or null, `category`, and
            for an image `img_src`.
        answers, suggestions, infoboxes: What the engines offered besides.
        partial: Whether results may be missing. `message` then says why.
        number_of_results: How many the engines think there are in all.
        query, search_type, source, engine_stats: What was asked of whom, and how long it took.
    """
    words = _checked(query)
    source = "searxng" if "searxng_url" in service.settings() else "brave"
    backend = _searxng.listings if source == "searxng" else _brave.listings
    listings: list[Listing] = []
    found: dict[tuple[str, str | None], Hit] = {}
    cut_short = ""
    try:
        for listing in backend(words, search_type, time_range):
            listings.append(listing)
            known = len(found)
            for hit in listing.hits:
                found.setdefault((hit.url, hit.img_src), hit)
            # Stop if a page adds nothing, because an engine without paging repeats its first page.
            if len(found) == known or len(found) >= max_results:
                break
    except service.Refusal as refusal:
        if not found:
            raise
        cut_short = f"There may be more results, but {refusal.message}"
    first, best = listings[0], list(found.values())[:max_results]
    message = cut_short or next((listing.remark for listing in listings if listing.remark), "")
    return {
        "query": query,
        "search_type": search_type,
        "source": source,
        "number_of_results": max(first.estimated_total, len(found)),
        "partial": bool(cut_short) or any(listing.failures for listing in listings),
        "results": [_result(hit, rank) for rank, hit in enumerate(best, 1)],
        "answers": first.answers,
        "suggestions": first.suggestions,
        "infoboxes": first.infoboxes,
        "engine_stats": _engine_stats(listings),
        **({"message": message} if message else {}),
    }


def _checked(query: str) -> str:
    if len(query) > _MOST_CHARACTERS:
        raise service.InvalidArguments(
            f"the query has {len(query)} characters, and the most is {_MOST_CHARACTERS}."
        )
    if not (words := _one_line(query)):
        raise service.InvalidArguments("the query is empty.")
    return words


def _result(hit: Hit, rank: int) -> dict[str, Any]:
    snippet = _one_line(hit.snippet)
    return {
        "title": _one_line(hit.title),
        "url": hit.url,
        "snippet": snippet,
        "content": snippet,
        "engine": hit.engine,
        # The score comes from the rank, because a backend's own scores restart on each page.
        "score": round(1 / rank, 4),
        "published_date": hit.published_date,
        "category": hit.category,
        **({"img_src": hit.img_src} if hit.img_src else {}),
    }


def _engine_stats(listings: list[Listing]) -> dict[str, dict[str, Any]]:
    stats: dict[str, dict[str, Any]] = {}
    for listing in listings:
        engines = [hit.engine for hit in listing.hits]
        for name in dict.fromkeys([*engines, *listing.milliseconds, *listing.failures]):
            entry = stats.setdefault(name, {"results": 0, "duration_ms": None, "error": None})
            entry["results"] += engines.count(name)
            if name in listing.milliseconds:
                entry["duration_ms"] = (entry["duration_ms"] or 0) + round(
                    listing.milliseconds[name]
                )
            entry["error"] = listing.failures.get(name, entry["error"])
    return stats


def _one_line(text: str) -> str:
    return " ".join(text.replace("\ufeff", "").split())
