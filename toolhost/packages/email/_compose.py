"""Builds an outgoing message.

This module encodes the headers itself. EmailMessage would decode any text that looks like an
encoded word, and some versions lose a name's quotes when they fold a line.
"""

from __future__ import annotations

import mimetypes
import re
from collections.abc import Mapping, Sequence
from email import policy
from email.header import Header
from email.message import EmailMessage, MIMEPart
from pathlib import PurePosixPath
from urllib.parse import quote

from splox import service

from ._addresses import Mailbox

_MOST_BYTES = 25 << 20
_POLICY = policy.SMTP.clone(refold_source="none")
_FOLD = "\r\n "


def subject_header(text: str) -> str:
    line = " ".join(text.splitlines()).strip()
    if line.isascii() and line.isprintable() and "=?" not in line:
        return Header(line, header_name="Subject").encode(linesep="\r\n")
    return _encoded(line)


def address_header(mailboxes: Sequence[Mailbox]) -> str:
    return f",{_FOLD}".join(
        f"{_name(name)} <{address}>" if name else address for name, address in mailboxes
    )


def composed(
    headers: Mapping[str, str], text: str, html: str | None, paths: Sequence[str]
) -> bytes:
    room = _MOST_BYTES - len(text.encode()) - len((html or "").encode())
    _check_room(room)
    body = EmailMessage(_POLICY)
    body.set_content(text, cte="quoted-printable")
    if html:
        body.add_alternative(html, subtype="html", cte="quoted-printable")
    if paths:
        body.make_mixed()
    for path in paths:
        data = service.read_file(path, _MOST_BYTES).read_bytes()
        room -= len(data)
        _check_room(room)
        body.attach(_attachment(PurePosixPath(path).name, data))
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value)
    return head.encode() + body.as_bytes()


def _check_room(room: int) -> None:
    if room < 0:
        raise service.InvalidArguments(
            f"the text and the attachments together are larger than {_MOST_BYTES >> 20} MiB."
        )


def _attachment(name: str, data: bytes) -> MIMEPart:
    kind, compression = mimetypes.guess_type(f"/{name}")
    # RFC 2046 forbids base64 for message/* and multipart/* parts, and no other encoding keeps every
    # byte. So such files are sent as plain binary data.
    if not kind or compression or kind.startswith(("message/", "multipart/")):
        kind = "application/octet-stream"
    part = MIMEPart(_POLICY)
    part.set_content(data, *kind.split("/"))
    plain = re.fullmatch(r"[\w .,+()-]+", name, re.ASCII)
    parameter = f'filename="{name}"' if plain else f"filename*=utf-8''{quote(name, '')}"
    part.set_raw("Content-Disposition", f"attachment;{_FOLD}{parameter}")
    return part


def _name(name: str) -> str:
    if re.fullmatch(r"[ !#-\[\]-~]+", name) and "=?" not in name:
        return f'"{name}"'
    return _encoded(" ".join(name.splitlines()))


def _encoded(text: str) -> str:
    return Header(text, "utf-8", header_name="Subject").encode(linesep="\r\n")
