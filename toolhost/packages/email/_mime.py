"""Parses a received message, even a malformed one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from email.utils import getaddresses
from typing import Any

from ._html import readable

_MOST_HEADER_CHARACTERS = 20_000
_MOST_NAME_BYTES = 200
_MOST_DEPTH = 50
_WORD = r"=\?[!->@-~]+\?[bBqQ]\?[ ->@-~]*\?="
_WORDS = re.compile(rf"{_WORD}(?:\s*{_WORD})*")
# Maps a declared charset to the one that mail programs really use under that name.
_WIDER = {
    "us-ascii": "utf-8",
    "iso-8859-1": "cp1252",
    "gb2312": "gb18030",
    "ks_c_5601-1987": "cp949",
    "windows-874": "cp874",
    "iso-8859-8-i": "iso-8859-8",
}


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    data: bytes


class _Lenient(Compat32):
    """A lenient parsing policy. Python's newer policies raise on headers found in real mail."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        raw = value[:_MOST_HEADER_CHARACTERS].encode("utf-8", "surrogateescape")
        return re.sub("[\r\n]", "", _decoded(raw, None))


class _Part(Message):
    def get_param(self, param: str, failobj: Any = None, *args: Any, **options: Any) -> Any:
        try:
            value = super().get_param(param, failobj, *args, **options)
        except (TypeError, ValueError):
            # The parameter's RFC 2231 continuations are wrongly numbered.
            return failobj
        if isinstance(value, tuple):
            return _decoded(value[2].encode("raw-unicode-escape"), value[0])
        return value


class Mail:
    def __init__(self, source: bytes) -> None:
        parser = BytesParser(_Part, policy=_Lenient(linesep="\r\n", mangle_from_=False))
        source = source.removeprefix(b"\xef\xbb\xbf")
        try:
            self._root = parser.parsebytes(source)
        except RecursionError:
            self._root = parser.parsebytes(source, headersonly=True)

    def subject(self) -> str:
        return _words(self._root.get("Subject", ""))

    def mailboxes(self, header: str) -> list[tuple[str, str]]:
        """Returns the names and addresses in a header.

        Names are decoded after parsing, so that an encoded name cannot pass for an address.
        """
        with suppress(RecursionError):
            pairs = getaddresses([self._root.get(header, "")])
            return [(_words(name), address) for name, address in pairs if address]
        return []

    def message_ids(self, header: str) -> list[str]:
        return re.findall(r"<[!-;=?-~]{1,900}>", self._root.get(header, ""))

    def text(self, prefer_html: bool) -> str:
        return _text(self._root, prefer_html, 0)

    def attachments(self) -> list[Attachment]:
        return [
            Attachment(_file_name(part), part.get_content_type()[:100], _data(part))
            for part in _leaves(self._root, 0)
            if not _is_body(part)
        ]


def _children(part: Message, depth: int) -> list[Message]:
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        return []
    children: list[Message] = part.get_payload()
    return children if depth < _MOST_DEPTH else []


def _leaves(part: Message, depth: int) -> Iterator[Message]:
    if not (children := _children(part, depth)):
        yield part
    for child in children:
        yield from _leaves(child, depth + 1)


def _is_body(part: Message) -> bool:
    if part.get_content_maintype() == "multipart":
        return not part.is_multipart()  # A multipart without its boundary is shown as raw text.
    attached = part.get_content_disposition() == "attachment" or part.get_filename()
    return not attached and part.get_content_type() in (
        "text/plain",
        "text/html",
        "message/delivery-status",
    )


def _text(part: Message, prefer_html: bool, depth: int) -> str:
    if children := _children(part, depth):
        # Alternatives are ordered from the plainest to the richest.
        choice = part.get_content_subtype() == "alternative"
        ordered = children[::-1] if choice and prefer_html else children
        texts = filter(str.strip, (_text(child, prefer_html, depth + 1) for child in ordered))
        return next(texts, "") if choice else "\n".join(texts)
    if not _is_body(part):
        return ""
    text = re.sub(r"\r\n?", "\n", _decoded(_data(part), part.get_content_charset()))
    return readable(text) if part.get_content_subtype() == "html" else text


def _data(part: Message) -> bytes:
    if not part.is_multipart():
        data: bytes = part.get_payload(decode=True) or b""
        return data
    with suppress(RecursionError, UnicodeError):
        as_written = part.policy.clone(max_line_length=0)
        return b"".join(inner.as_bytes(policy=as_written) for inner in part.get_payload())
    return b""


def _file_name(part: Message) -> str:
    """Returns a safe file name for an attachment.

    The sender chose the name, so it must not lead to another directory or make a hidden file.
    """
    last = re.split(r"[/\\]", _words(part.get_filename("")))[-1]
    name = "".join(filter(str.isprintable, last)).lstrip(". ").rstrip()
    unnamed = "message.eml" if part.get_content_type() == "message/rfc822" else "attachment"
    return name.encode()[-_MOST_NAME_BYTES:].decode(errors="ignore").lstrip(". ") or unnamed


def _words(header: str) -> str:
    """Decodes the RFC 2047 encoded words in a header, and joins its lines."""

    def decoded(run: re.Match[str]) -> str:
        try:
            return "".join(_decoded(data, charset) for data, charset in decode_header(run[0]))
        except HeaderParseError:
            return run[0]

    return " ".join(_WORDS.sub(decoded, header).splitlines()).strip()


def _decoded(data: bytes, charset: str | None) -> str:
    name = (charset or "").lower().partition("*")[0]
    try:
        text = data.decode(_WIDER.get(name, name), "strict" if name == "us-ascii" else "replace")
    except (LookupError, ValueError):
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode("cp1252", "replace")
    # UTF-7 can spell half of a surrogate pair, which JSON cannot carry.
    return text.encode(errors="replace").decode().removeprefix("\ufeff")
