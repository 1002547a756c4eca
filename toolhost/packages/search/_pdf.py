"""Extracts a PDF's text with poppler's programs."""

from __future__ import annotations

import re
from pathlib import Path

from splox import service

from ._content import Content, short_line

_ADVICE = "media_read_pdf, of tools.media, takes a password and shows pages as images."


def read_pdf(file: Path, url: str) -> Content:
    try:
        facts = service.run(["pdfinfo", file], "poppler-utils").decode(errors="replace")
        pages = service.run(["pdftotext", file, "-"], "poppler-utils").decode(errors="replace")
    except service.ProgramFailed as failure:
        if "Incorrect password" in failure.said:
            raise service.Refusal(f"{url} is an encrypted PDF. {_ADVICE}") from None
        raise service.Refusal(f"{url} is a damaged PDF. {failure.message}") from None
    text = "\n\n".join(filter(None, map(str.strip, pages.split("\f"))))
    if not text:
        raise service.Refusal(f"{url} is a PDF without text, such as a scan. {_ADVICE}")
    return Content("pdf", text, _fact(facts, "Title"), _fact(facts, "Subject"))


def _fact(facts: str, name: str) -> str:
    found = re.search(rf"^{name}:(.*)", facts, re.MULTILINE)
    return short_line(found[1]) if found else ""
