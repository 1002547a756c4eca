"""Converts HTML to Markdown. html5lib parses it as a browser would, and html2text writes it."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import quote, urljoin
from xml.etree.ElementTree import Element

from splox import service

from ._arxiv import find_paper
from ._content import Content, short_line
from ._hackernews import find_item
from ._wikipedia import find_article

_MOST_BYTES = 8 << 20
_MOST_DEPTH = 1000
_LEAST_SUMMARY_CHARACTERS = 80  # A shorter paragraph is more often a byline or a menu's item.
_UNSEEN = {"head", "title", "script", "style", "template", "iframe", "noembed", "noframes"}
_SVG = "{http://www.w3.org/2000/svg}svg"
# html2text does not know these as block elements, and would run their texts together.
_BLOCKS = {"article", "aside", "caption", "details", "figcaption", "figure", "footer", "header"}
_BLOCKS |= {"address", "legend", "main", "nav", "option", "section", "summary"}
_LINKS = {"a": "href", "img": "src"}


def convert(body: bytes, url: str, declared: str | None, likely: str) -> Content:
    """Converts a page. The charset comes from a BOM, else `declared`, a <meta> tag or `likely`."""
    import html2text
    import html5lib  # type: ignore[import]

    if len(body) > _MOST_BYTES:
        raise service.Refusal(f"{url} has more than {_MOST_BYTES >> 20} MiB of HTML.")
    parser = html5lib.HTMLParser(namespaceHTMLElements=False)
    _limit_depth(parser.tree, url)
    root = parser.parse(body, transport_encoding=declared, likely_encoding=likely, useChardet=False)
    kind, lang, base = "page", root.get("lang", ""), root.find(".//base[@href]")
    title, description = root.findtext(".//title", ""), _description(root)
    summary = ""
    if article := find_article(root, url) or find_item(root, url) or find_paper(root, url):
        kind, title, description, root, summary = article
    _tidy(root, url if base is None else _absolute(url, base.get("href")) or url)
    writer = html2text.HTML2Text(bodywidth=0)
    writer.unicode_snob = True
    writer.ignore_emphasis = True  # Otherwise html2text adds spaces to "<b>un</b>done".
    text = writer.handle(html5lib.serialize(root, omit_optional_tags=False))
    text = re.sub(r"\n{3,}", "\n\n", text).strip("\n")
    summary = summary or _summary(root)
    return Content(kind, text, *map(short_line, (title, description, summary, lang)))


def _description(root: Element) -> str:
    described = {
        (meta.get("name") or meta.get("property") or "").lower(): meta.get("content") or ""
        for meta in root.iter("meta")
    }
    return described.get("description") or described.get("og:description") or ""


def _summary(root: Element) -> str:
    """The first paragraph of some length that is not in a table."""
    in_tables = {inner for table in root.iter("table") for inner in table.iter("p")}
    texts = (short_line("".join(p.itertext())) for p in root.iter("p") if p not in in_tables)
    return next((text for text in texts if len(text) >= _LEAST_SUMMARY_CHARACTERS), "")


def _limit_depth(builder: Any, url: str) -> None:
    """Makes the parser refuse deep nesting, since its time grows with the square of the depth."""
    make = builder.elementClass

    def checked(*arguments: Any) -> Any:
        if len(builder.openElements) > _MOST_DEPTH:
            raise service.Refusal(f"{url} nests its elements more than {_MOST_DEPTH} deep.")
        return make(*arguments)

    builder.elementClass = checked


def _tidy(root: Element, base: str) -> None:
    """Leaves only what a reader sees, and no attribute but those that Markdown shows."""
    for element in list(root.iter()):
        given = element.attrib
        hidden = given.get("hidden", "until-found") != "until-found"
        is_comment = not isinstance(element.tag, str)
        if hidden or is_comment or element.tag in _UNSEEN or element.tag == _SVG:
            element.tag, element.text, element[:] = "span", None, []
        elif element.tag in _BLOCKS:
            element.tag = "div"
        elif element.tag in ("td", "th") and [child.tag for child in element] == ["p"]:
            element[0].tag = "span"  # A paragraph would end the row.
        element.attrib = {name: given[name] for name in ("alt", "start") if name in given}
        if (name := _LINKS.get(element.tag)) and (link := _absolute(base, given.get(name))):
            element.set(name, link)


def _absolute(base: str, link: str | None) -> str | None:
    """Returns the absolute URL, or None if the link leads nowhere useful.

    Brackets and spaces are percent-encoded, because they would end a Markdown link.
    """
    if not link or link.startswith("#"):
        return None
    try:
        whole = urljoin(base, link.strip())
    except ValueError:
        return None
    if not whole.lower().startswith(("http:", "https:", "mailto:", "tel:", "ftp:")):
        return None
    return re.sub(r"[\s()<>\\]", lambda found: quote(found[0]), whole)
