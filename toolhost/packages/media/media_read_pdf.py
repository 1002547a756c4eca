"""The tool that reads a PDF, as page images or as text."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from splox import Range

from . import _pdf_pages, _pdf_text, _poppler, _sources


def media_read_pdf(
    url: str,
    pages: str | None = None,
    layout: bool = False,
    images: Literal["scanned", "all", "none"] | None = None,
    password: str = "",
    offset: Annotated[int, Range(ge=0)] | None = None,
    text: bool = False,
) -> Any:
    """Look at a PDF's pages as images, 10 at a time, or get their text.

    Args:
        url: An http(s) URL, or a file of this sandbox.
        pages: Counting from 1, as in "1", "2-5,9", "12-" or "all". The default is the first page,
            and with `text` all.
        layout: Get the text, kept where it is on the page, which suits tables and forms.
        images: Get the text, and see up to 5 of these pages too. "scanned", the default with
            `text`, is those without text.
        password: For an encrypted PDF.
        offset: Get the text, skipping this many characters of the first page.
        text: Get the text in place of images: at most 50 pages and 30,000 characters a call.

    Returns:
        caption: Such as "a.pdf (2 page(s) rendered)". Python code gets only this string, and you
            see the pages. With `text` there is none, and code gets the fields below.
        text: The pages' text, each below a line such as `--- Page 3 ---`.
        pages, total_pages: The numbers of the pages, and how many the PDF has.
        truncated: Whether more of the selection follows. Then pass `next_pages` as `pages`, and any
            `next_offset` as `offset`.
        images, image_pages: The pictures, and with `text` the page of each.
    """
    pdf = _poppler.Pdf(_sources.obtain(url, "PDF"), password)
    if text or layout or images or offset is not None:
        return _pdf_text.extracted(pdf, pages or "all", layout, images or "scanned", offset or 0)
    return _pdf_pages.rendered(pdf, _sources.name_of(url), pages or "1")
