"""The tool that reads web pages and documents as text."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, service

from ._batch import failure, run_batch
from ._recent import recall, remember
from ._sites import read_address

_PAGE_CHARACTERS = 20_000


def fetch(url: str | list[str], page: Annotated[int, Range(ge=1)] = 1) -> dict[str, Any]:
    """Read a web page or a PDF as text, about 20,000 characters at a time, or several at once.

    HTML becomes Markdown with absolute links. Other text, such as JSON or source code, comes as it
    is. No JavaScript runs and no cookie is sent. Wikipedia, GitHub, Hacker News, Reddit and arXiv
    come without their menus, and a YouTube video as its transcript.

    Args:
        url: An http or https address, or a list of at most 32, which are fetched in parallel. The
            network rules hold for each address and each redirect.
        page: Which part of a long text to return. Page 1 downloads it anew.

    Returns:
        content, content_chars: This part of the text, and its length.
        truncated, page, pages: Whether more follows, this part's number, and how many there are.
        url: The address after the redirects.
        kind, content_type: How it was read, such as `page` or `github_issue`, and its media type.
        title, description, summary, lang: Empty if the page has none.
        error: Takes the place of the text if the site refused, as in `HTTP 404`.
        message: Why it was not read in the usual way.
        results: For a list, such a result for each address in order, with `error` for any failure.
            `requested`, `succeeded` and `failed` count them.
    """
    if isinstance(url, str):
        return _fetch_one(url, page)
    return run_batch(url, lambda each: _fetch_one(each, page))


def _fetch_one(url: str, page: int) -> dict[str, Any]:
    document = (recall(url) if page > 1 else None) or read_address(url)
    note = {"message": document.message} if document.message else {}
    if document.error:
        return {**failure(url, document.error), **note}
    remember(url, document)
    content = document.content
    pages = _split(content.text)
    if page > len(pages):
        raise service.InvalidArguments(f"there is no page {page}: the last is {len(pages)}.")
    return {
        "url": document.url,
        "kind": content.kind,
        "title": content.title,
        "description": content.description,
        "summary": content.summary,
        "content": pages[page - 1],
        "content_chars": len(pages[page - 1]),
        "lang": content.lang,
        "truncated": page < len(pages),
        "content_type": document.content_type,
        "page": page,
        "pages": len(pages),
        **note,
    }


def _split(text: str) -> list[str]:
    """Splits the text into pages, at a line end or else a space in the last quarter of each."""
    pages, start = [], 0
    while (end := start + _PAGE_CHARACTERS) < len(text):
        earliest = end - _PAGE_CHARACTERS // 4
        cut = text.rfind("\n", earliest, end) + 1 or text.rfind(" ", earliest, end) + 1 or end
        pages.append(text[start:cut])
        start = cut
    return [*pages, text[start:]]
