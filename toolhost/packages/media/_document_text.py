"""Extracts a document's text, and returns one part of it at a time."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from splox import service

from . import _libreoffice, _slides

_MOST_CHARACTERS = 30_000


def extracted(file: Path, kind: str, offset: int) -> dict[str, Any]:
    whole = _text(file, kind)
    if offset > len(whole):
        raise service.InvalidArguments(
            f"offset is past the end: there are {len(whole)} characters."
        )
    text = whole[offset : offset + _MOST_CHARACTERS]
    result = {"text": text, "format": kind, "total_characters": len(whole), "truncated": False}
    if offset + len(text) < len(whole):
        text = text[: text.rfind("\n", _MOST_CHARACTERS // 2) + 1] or text
        end = offset + len(text)
        message = f"More follows: call again with offset={end}."
        result.update(text=text, truncated=True, next_offset=end, message=message)
    return result


def _text(file: Path, kind: str) -> str:
    if kind in ("xlsx", "xls", "ods"):
        return _libreoffice.sheets(file)
    if kind in ("pptx", "ppt", "odp"):
        return _slides.text(_libreoffice.saved_as(file, "odp"))
    if kind in ("doc", "rtf"):  # In RTF, pandoc 2.17 drops the letter after an accented one.
        return _markdown(_libreoffice.saved_as(file, "docx"), "docx")
    return _markdown(file, kind)


def _markdown(file: Path, kind: str) -> str:
    # Without --standalone, a document's title and authors are dropped.
    options = ["--sandbox", "--standalone", "--wrap=none", f"--from={kind}", "--to=gfm"]
    try:
        text = service.run(["pandoc", "+RTS", "-M1g", "-RTS", *options, file], "pandoc")
    except service.ProgramFailed as failure:
        why = (
            "needs more than 1 GiB of memory" if "Heap exhausted" in failure.said else "is damaged"
        )
        raise service.Refusal(f"the {kind} document {why}. {failure.message}") from None
    return text.decode(errors="replace")
