"""Downloads a document, detects its type, and decodes it."""

from __future__ import annotations

import gzip
import re
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from splox import service

from ._content import Content, short_line
from ._markdown import convert
from ._pdf import read_pdf

_MOST_BYTES = 32 << 20
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_HTML_START = re.compile(r"\s*<(!doctype html|html|head|body)\b", re.IGNORECASE)
_XML_CHARSET = re.compile(rb"""<\?xml[^>]{1,100}encoding=["']([\w-]+)""")
_NEVER_IN_TEXT = re.compile("[\x00-\x06\x10-\x19]")
# Documents are decoded one at a time. Decoding takes many times a document's size in memory, and
# threads would not make it faster.
_decoding = threading.Lock()


@dataclass(frozen=True)
class Document:
    url: str
    content_type: str
    content: Content
    message: str = ""  # A note on what failed first, or on what was read instead of the URL.
    error: str = ""  # The HTTP status if the site refused. The content is then empty.


def read(url: str, post: object = None, stands_for: str = "") -> Document:
    """Downloads and decodes `url`.

    If that is an archived copy, `stands_for` is the original URL.
    """
    got = service.download(url, _MOST_BYTES, post=post)
    got = replace(got, url=stands_for or got.url)
    kind = got.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    with _decoding_lock_held():
        content = _decode(got, kind)
    content = content or read_pdf(got.path, got.url)
    got.path.unlink()  # Files in a service sandbox count toward its memory limit.
    lang = content.lang or short_line(got.headers.get("Content-Language", ""))
    return Document(got.url, kind, content._replace(lang=lang))


def from_html(html: str, url: str) -> Content:
    with _decoding_lock_held():
        return convert(html.encode(), url, "utf-8", "utf-8")


@contextmanager
def _decoding_lock_held() -> Iterator[None]:
    try:
        with _decoding:
            yield
    except ModuleNotFoundError as missing:
        raise service.Refusal(
            f"this needs Python's {missing.name}, which the node lacks. The operator can install "
            "Debian's python3-html5lib and python3-html2text on the host, or in the package's "
            "`image`."
        ) from None


def _decode(got: service.Download, kind: str) -> Content | None:
    """Decodes HTML or text.

    For a PDF it returns None, and leaves the uncompressed file in place.
    """
    body = _body(got)
    if kind == "application/pdf" or body.startswith(b"%PDF-"):
        got.path.write_bytes(body)
        return None
    declared, likely = got.headers.get_content_charset(), _likely_charset(body)
    import webencodings  # type: ignore[import]

    charset = webencodings.lookup(declared or "") or webencodings.lookup(likely) or "utf-8"
    text: str = webencodings.decode(body, charset)[0]
    if kind in _HTML_TYPES or (not kind and _HTML_START.match(text)):
        return convert(body, got.url, declared, likely)
    # Detect binary data by its content, because servers label source code with all kinds of types.
    if _NEVER_IN_TEXT.search(text, 0, 4096):
        raise service.Refusal(
            f"{got.url} is not text, but {len(body)} bytes of {kind or 'an unknown type'}. "
            "tools.media reads office documents, audio and video."
        )
    return Content("page", text)


def _body(got: service.Download) -> bytes:
    """Returns the uncompressed body. Some servers compress it without being asked to."""
    coding = got.headers.get("Content-Encoding", "identity").lower()
    if coding in ("br", "zstd", "deflate"):
        raise service.Refusal(f"{got.url} came compressed with {coding}, which was not asked for.")
    if coding != "gzip":
        return got.path.read_bytes()
    try:
        with gzip.open(got.path) as file:
            body = file.read(_MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise service.Refusal(f"{got.url} came as damaged gzip: {error}.") from None
    if len(body) > _MOST_BYTES:
        raise service.Refusal(f"{got.url} unpacks to more than {_MOST_BYTES >> 20} MiB.")
    return body


def _likely_charset(body: bytes) -> str:
    if declaration := _XML_CHARSET.match(body):
        return declaration[1].decode()
    try:
        body.decode()
    except UnicodeDecodeError:
        return "windows-1252"
    return "utf-8"
