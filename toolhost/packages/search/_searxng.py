"""SearXNG's JSON API: https://docs.searxng.org/dev/search_api.html"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from splox import service
from splox_constants import RELOAD_ADVICE

from ._listing import SITES, Hit, Listing

_MOST_PAGES = 10
# SearXNG reads a word that starts with one of these characters as a command to choose an engine, a
# language or a time-out, or to redirect. Such words are put in single quotes: there is no escape
# character, and double quotes would end a phrase that contains the word.
_COMMAND = re.compile(r'(?<!\S)[!?:<][^\s"]+')
_TIMING = re.compile(r"total_\d+_([^;,]+);dur=(\d+(?:\.\d+)?)")
_ADVICE = {
    403: "The operator must add json to search.formats in its settings.yml.",
    404: "The operator must set searxng_url to its front page, without /search." + RELOAD_ADVICE,
    429: "Its limiter takes the node for a bot. The operator can add the node's address to "
    "pass_ip in its limiter.toml.",
}


def listings(query: str, search_type: str, time_range: str | None) -> Iterator[Listing]:
    query = _COMMAND.sub(r"'\g<0>'", query)
    filters = {"time_range": time_range} if time_range else {}
    if search_type in SITES:
        query += f" site:{SITES[search_type]}"
    elif search_type != "web":
        filters["categories"] = search_type  # Each remaining search type is a SearXNG category.
    for number in range(1, _MOST_PAGES + 1):
        listing = _ask({"q": query, "pageno": number, **filters})
        if number == 1 and listing.answers and not listing.hits:
            # SearXNG answers queries such as "random string" or "max 1 2" itself, and asks no
            # engine. Quoting the first word makes it search.
            query = re.sub(r"^\w+", r"'\g<0>'", query)
            listing = _ask({"q": query, "pageno": number, **filters})
        if number == 1 and listing.failures and not listing.hits:
            raise service.Refusal(f"SearXNG found nothing. {listing.remark}")
        yield listing


def _listing(page: dict[str, Any], timing: str) -> Listing:
    failures = dict(page.get("unresponsive_engines", []))
    failed = ", ".join(f"{name} ({why})" for name, why in failures.items())
    # An answer is a string in older versions, and an object in newer ones.
    answers = [a.get("answer") if isinstance(a, dict) else a for a in page.get("answers", [])]
    return Listing(
        hits=[_hit(result) for result in page["results"] if result.get("url")],
        milliseconds={name: float(taken) for name, taken in _TIMING.findall(timing)},
        failures=failures,
        remark=f"These engines failed: {failed}." if failed else "",
        estimated_total=int(page.get("number_of_results") or 0),
        answers=list(filter(None, answers)),
        suggestions=page.get("suggestions", []),
        infoboxes=page.get("infoboxes", []),
    )


def _hit(result: dict[str, Any]) -> Hit:
    # Versions that have `pubdate` put words such as "2 hours ago" in `publishedDate`.
    published = result.get("pubdate") or result.get("publishedDate") or ""
    category = result.get("category") or "general"
    return Hit(
        url=result["url"],
        title=result.get("title") or "",
        snippet=result.get("content") or "",
        engine=result.get("engine") or "searxng",
        category=category,
        published_date=published.replace(" ", "T", 1) or None,
        img_src=result.get("img_src") if category == "images" else None,
    )


def _ask(parameters: dict[str, Any]) -> Listing:
    query = urlencode({**parameters, "format": "json"})
    answer = service.request("GET", f"{service.settings()['searxng_url']}/search?{query}")
    if place := answer.headers["Location"]:
        raise service.Refusal(
            f"SearXNG redirects to {place.partition('?')[0]}. The operator must fix searxng_url."
            + RELOAD_ADVICE
        )
    if answer.status != 200:
        said = _ADVICE.get(answer.status) or answer.excerpt()
        raise service.Refusal(f"SearXNG answered {answer.status}. {said}")
    page = answer.json()
    if not isinstance(page, dict) or not isinstance(page.get("results"), list):
        raise service.Refusal(f"the answer from searxng_url is not SearXNG's: {answer.excerpt()}")
    return _listing(page, answer.headers.get("Server-Timing", ""))
