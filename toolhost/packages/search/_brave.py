"""Brave's Search API: https://api-dashboard.search.brave.com/documentation"""

from __future__ import annotations

import html
import json
import re
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from splox import service
from splox_constants import RELOAD_ADVICE

from ._listing import SITES, Hit, Listing

_MOST_CHARACTERS, _MOST_WORDS, _MOST_OFFSET = 400, 50, 9
# Brave has one endpoint for each vertical (kind of search). These are their largest page sizes.
_COUNTS = {"web": 20, "news": 50, "videos": 50, "images": 50}
_SITES = {**SITES, "repos": "github.com"}
_FRESHNESS = {"day": "pd", "week": "pw", "month": "pm", "year": "py"}
_RETRIES = 3
_LONGEST_WAIT = 5


def listings(query: str, search_type: str, time_range: str | None) -> Iterator[Listing]:
    vertical = search_type if search_type in _COUNTS else "web"
    if search_type in _SITES:
        query += f" site:{_SITES[search_type]}"
    _check(query, vertical, time_range)
    parameters = {"q": query, "count": _COUNTS[vertical]}
    if time_range:
        parameters["freshness"] = _FRESHNESS[time_range]
    for offset in range(_MOST_OFFSET + 1):  # Brave's offset counts pages, not results.
        began = time.monotonic()
        page = _ask(vertical, {**parameters, "offset": offset} if offset else parameters)
        taken = (time.monotonic() - began) * 1000
        results = ((page.get("web") or {}) if vertical == "web" else page).get("results", [])
        about = page.get("query") or {}
        hits = [_hit(result, vertical) for result in results if result.get("url")]
        yield Listing(hits, {"brave": taken}, remark=_remark(about.get("altered"), search_type))
        # Only web search needs paging: one page of any other vertical holds the most results that a
        # call may ask for.
        if vertical != "web" or not about.get("more_results_available"):
            return


def _check(query: str, vertical: str, time_range: str | None) -> None:
    words = len(query.split())
    if len(query) > _MOST_CHARACTERS or words > _MOST_WORDS:
        raise service.InvalidArguments(
            f"the query has {len(query)} characters and {words} words, and Brave takes at most "
            f"{_MOST_CHARACTERS} and {_MOST_WORDS}."
        )
    if vertical == "images" and time_range:
        raise service.InvalidArguments("Brave cannot search images by age: leave out `time_range`.")


def _remark(altered: str | None, search_type: str) -> str:
    if altered:
        return f"Brave corrected the query to: {altered}"
    if search_type == "science":
        return "Brave has no vertical for science, so it searched the whole web."
    return ""


def _hit(result: dict[str, Any], vertical: str) -> Hit:
    return Hit(
        url=result["url"],
        title=_plain(result.get("title") or ""),
        snippet=_plain(result.get("description") or ""),
        engine="brave",
        category="general" if vertical == "web" else vertical,
        published_date=result.get("page_age"),
        img_src=(result.get("properties") or {}).get("url") if vertical == "images" else None,
    )


def _ask(vertical: str, parameters: dict[str, Any]) -> dict[str, Any]:
    settings = service.settings()
    url = f"{settings['brave_url']}/res/v1/{vertical}/search?{urlencode(parameters)}"
    headers = {"Accept": "application/json", "X-Subscription-Token": settings["brave_api_key"]}
    answer = service.request("GET", url, headers)
    for _ in range(_RETRIES):
        if answer.status != 429 or _seconds_to_wait(answer) > _LONGEST_WAIT:
            break
        time.sleep(_seconds_to_wait(answer))
        answer = service.request("GET", url, headers)
    if answer.status != 200:
        raise service.Refusal(_explain(answer))
    page: dict[str, Any] = answer.json()
    return page


def _seconds_to_wait(answer: service.Response) -> int:
    """Returns the seconds until Brave's rate limit allows another request.

    Each header has one number for the per-second window and one for the monthly window. A limit of
    0 means unlimited.
    """
    columns = (
        map(int, re.findall(r"\d+", answer.headers.get(f"X-RateLimit-{name}", "")))
        for name in ("Limit", "Remaining", "Reset")
    )
    return max((reset for limit, left, reset in zip(*columns) if limit and not left), default=1)


def _explain(answer: service.Response) -> str:
    try:
        error = json.loads(answer.body)["error"]
        said = f"Brave answered {answer.status} {error['code']}: {error['detail'].rstrip('.')}."
    except (ValueError, LookupError, TypeError):
        return f"Brave answered {answer.status}: {answer.excerpt()}"
    if answer.status == 429:
        return f"{said} The plan allows the next search in {_seconds_to_wait(answer)} s."
    if error["code"] == "SUBSCRIPTION_TOKEN_INVALID":
        return f"{said} The operator must correct brave_api_key." + RELOAD_ADVICE
    return f"{said} {json.dumps(error['meta']):.400}" if error.get("meta") else said


def _plain(marked: str) -> str:
    return html.unescape(re.sub("</?strong>", "", marked))
