"""Reads threads and subreddits from their Atom feeds, since Reddit's JSON needs an account."""

from __future__ import annotations

import re
from html import escape
from xml.etree import ElementTree

from ._content import short_line
from ._document import Document, from_html, read

_SITE = r"https?://(?:(?:www|old|new|np|m)\.)?reddit\.com"
_END = r"/?(\?[^#]*)?(?:#.*)?"
THREAD = re.compile(rf"{_SITE}((?:/r/\w+)?/comments/\w+(?:/[^/.?#]+){{0,2}}){_END}", re.IGNORECASE)
SUBREDDIT = re.compile(
    rf"{_SITE}(/r/[\w+]+(?:/(?:hot|new|top|rising|controversial))?){_END}", re.IGNORECASE
)
_ATOM = {"": "http://www.w3.org/2005/Atom"}


def read_thread(address: re.Match[str]) -> Document:
    return _read_feed(address, "reddit_thread")


def read_subreddit(address: re.Match[str]) -> Document:
    return _read_feed(address, "reddit_subreddit")


def _read_feed(address: re.Match[str], kind: str) -> Document:
    got = read(f"https://www.reddit.com{address[1]}/.rss{address[2] or ''}")
    feed = ElementTree.fromstring(got.content.text)
    if feed.tag != f"{{{_ATOM['']}}}feed":
        raise ValueError("it is no Atom feed")
    entries = "".join(map(_as_html, feed.iterfind("entry", _ATOM)))
    title, about = (short_line(feed.findtext(tag, "", _ATOM)) for tag in ("title", "subtitle"))
    content = from_html(entries, got.url)._replace(kind=kind, title=title, description=about)
    return Document(address[0], got.content_type, content)


def _as_html(entry: ElementTree.Element) -> str:
    kind, title, author, time, html = (
        entry.findtext(path, "", _ATOM)
        for path in ("id", "title", "author/name", "updated", "content")
    )
    byline = escape(", ".join(filter(None, (author, time))))
    if kind.startswith("t1_"):  # The entry is a comment, and its title only repeats the post's.
        return f"<h3>{byline}</h3>{html}"
    return f"<h2>{escape(title)}</h2><p>{byline}</p>{html}"
