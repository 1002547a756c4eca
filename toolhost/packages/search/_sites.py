"""Chooses how to read a URL: through its site's API, as a page, or from the Wayback Machine.

Each of these downloads is made for the caller, so the caller's network rules apply to all.
"""

from __future__ import annotations

from dataclasses import replace
from xml.etree.ElementTree import ParseError

from splox import ToolError, service

from . import _github, _reddit, _wayback, _youtube
from ._content import Content, short_line
from ._document import Document, read

_READERS = (
    (_github.REPOSITORY, _github.read_repository),
    (_github.ISSUE, _github.read_issue),
    (_github.FILE, _github.read_file),
    (_reddit.THREAD, _reddit.read_thread),
    (_reddit.SUBREDDIT, _reddit.read_subreddit),
    (_youtube.VIDEO, _youtube.read_transcript),
)
# The errors that a refusal, or an answer of an unexpected shape, can cause.
_FAULTS = (ToolError, LookupError, TypeError, ValueError, AttributeError, ParseError)


def read_address(url: str) -> Document:
    for pattern, reader in _READERS:
        if address := pattern.fullmatch(url.strip()):
            try:
                document = reader(address)
            except _FAULTS as fault:
                note = f"The reader for this site failed, so the page was asked for: {_why(fault)}"
                return _with_note(_read_page(url), note)
            return document or _read_page(url)
    return _read_page(url)


def _read_page(url: str) -> Document:
    try:
        return read(url)
    except service.BadStatus as refusal:
        refused = Document(url, "", Content("page", ""), error=f"HTTP {refusal.status}")
    if not service.settings()["wayback"]:
        return refused
    try:
        return _with_note(_wayback.read_copy(url), f"The site answered {refused.error}.")
    except _FAULTS as fault:
        return _with_note(refused, f"The Wayback Machine did not help: {_why(fault)}")


def _with_note(document: Document, note: str) -> Document:
    return replace(document, message=f"{note} {document.message}".strip())


def _why(fault: Exception) -> str:
    unexpected = f"its answer was not as expected ({fault!r:.100})."
    return short_line(fault.message if isinstance(fault, ToolError) else unexpected)
