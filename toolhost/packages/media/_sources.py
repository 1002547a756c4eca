"""Fetches a file that a call names by URL, by sandbox path, or as a `data:` string."""

from __future__ import annotations

import base64
import re
from pathlib import Path
from urllib.parse import unquote

from splox import service
from splox_constants import MOST_COPIED_BYTES

from . import _youtube

_MOST_NAME_CHARACTERS = 200
_WEB = re.compile(r"https?://", re.IGNORECASE)
_OTHER_URL = re.compile(r"[a-z][a-z0-9+.-]*://", re.IGNORECASE)
_DATA = re.compile(r"data:[^,]{0,200},", re.IGNORECASE)


def obtain(url: str, what: str, limit: int = MOST_COPIED_BYTES) -> Path:
    """Copies the file into a scratch directory. `what` names the kind of file in errors."""
    if head := _DATA.match(url):
        return _decode(head[0], url[head.end() :], limit)
    if _youtube.watch_url(url):
        raise service.InvalidArguments(
            "a YouTube link leads to a page, not to a file. Only media_describe_video takes one."
        )
    if _WEB.match(url):
        return _download(url, what, limit)
    if _OTHER_URL.match(url):
        raise service.InvalidArguments(
            "url must use HTTPS protocol or HTTP, or be a path in this sandbox."
        )
    return service.read_file(url, limit)


def name_of(url: str) -> str:
    """The file's name, for a caption. It leaves out a URL's query, which may hold a signature."""
    if _DATA.match(url):
        return "the given data"
    if _WEB.match(url):
        url = unquote(re.split("[?#]", url)[0].rstrip("/").rpartition("/")[2].rpartition("@")[2])
    return url.rpartition("/")[2][:_MOST_NAME_CHARACTERS]


def _download(url: str, what: str, limit: int) -> Path:
    try:
        return service.obtain(url, limit)
    except service.BadStatus as answer:
        why = f"URL returned HTTP {answer.status}"
    except service.Refusal as refusal:
        why = refusal.message
    raise service.Refusal(f"failed to download {what}: {why}")


def _decode(head: str, data: str, limit: int) -> Path:
    if not head.lower().endswith(";base64,"):
        raise service.InvalidArguments("a data: string must start like data:image/png;base64,")
    try:
        content = base64.b64decode("".join(data.split()), validate=True)
    except ValueError:
        raise service.InvalidArguments("the data: string is not valid base64.") from None
    if len(content) > limit:
        raise service.InvalidArguments(f"the data: string holds more than {limit >> 20} MiB.")
    file = service.scratch() / "file"
    file.write_bytes(content)
    return file
