"""The tool that reads an office document, as page images or as text."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, service

from . import _document_formats, _document_text, _libreoffice, _pdf_pages, _poppler, _sources


def media_read_document(
    url: str,
    pages: str | None = None,
    text: bool = False,
    offset: Annotated[int, Range(ge=0)] | None = None,
) -> Any:
    """Look at the pages of a document, spreadsheet or presentation, 10 at a time, or get its text.

    It takes docx, xlsx, pptx, doc, xls, ppt, odt, ods, odp and rtf. epub, fb2, html and ipynb have
    no pages, and always come as text. For a PDF, use `media_read_pdf`.

    Args:
        url: An http(s) URL, or a file of this sandbox.
        pages: Counting from 1, as in "1", "2-5,9" or "all". The default is the first page.
        text: Get text in place of images, 30,000 characters a call: Markdown, each sheet as CSV, or
            each slide with its notes.
        offset: Get the text, skipping this many characters.

    Returns:
        caption: Such as "a.docx (2 page(s) rendered)". Python code gets only this string, and you
            see the pages. With `text` there is none, and code gets the fields below.
        pages, total_pages, images: The pages that are shown, and how many there are.
        text, total_characters: This part of the text, and the length of the whole.
        format: What the file turned out to be, such as "docx".
        truncated: Whether more follows. Then `next_pages` or `next_offset` says where.
    """
    file = _sources.obtain(url, "document")
    kind = _document_formats.identify(file)
    file = file.rename(file.with_suffix(f".{kind}"))
    if not text and offset is None and kind in _libreoffice.PARTS:
        pdf = _poppler.Pdf(_libreoffice.saved_as(file, "pdf"))
        return {"format": kind, **_pdf_pages.rendered(pdf, _sources.name_of(url), pages or "1")}
    if pages and pages.strip().lower() != "all":
        raise service.InvalidArguments(
            f"the text of this {kind} file has no pages. Use `offset` in place of `pages`."
        )
    return _document_text.extracted(file, kind, offset or 0)
