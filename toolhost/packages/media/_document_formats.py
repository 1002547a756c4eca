"""Detects a document's format, mostly from its content, since a URL often has no suffix."""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path

from splox import service

_MOST_UNPACKED_BYTES = 1 << 30
_ZIP = b"PK\3\4"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_BY_FOLDER = {"word": "docx", "xl": "xlsx", "ppt": "pptx"}
_BY_MIMETYPE = {
    b"application/vnd.oasis.opendocument.text": "odt",
    b"application/vnd.oasis.opendocument.spreadsheet": "ods",
    b"application/vnd.oasis.opendocument.presentation": "odp",
    b"application/epub+zip": "epub",
}
_BY_STREAM = {"PowerPoint Document": "ppt", "WordDocument": "doc", "Workbook": "xls"}
_BY_SUFFIX = {".html": "html", ".htm": "html", ".xhtml": "html", ".ipynb": "ipynb", ".fb2": "fb2"}
_KNOWN = sorted(
    {
        "rtf",
        *_BY_FOLDER.values(),
        *_BY_MIMETYPE.values(),
        *_BY_STREAM.values(),
        *_BY_SUFFIX.values(),
    }
)
_ENCRYPTED = "the document is encrypted. Only a copy saved without a password can be read."


def identify(file: Path) -> str:
    with file.open("rb") as opened:
        start = opened.read(60)
    if start.startswith(b"%PDF-"):
        raise service.InvalidArguments("the file is a PDF: use media_read_pdf.")
    if start.startswith(_ZIP):
        found = _of_archive(file)
    elif start.startswith(_COMPOUND_FILE):
        found = _of_compound_file(file)
    else:
        found = "rtf" if start.startswith(b"{\\rtf") else _BY_SUFFIX.get(file.suffix)
    if not found:
        what = f"It starts with {start!r}" if start else "It is empty"
        raise service.InvalidArguments(
            f"the file is none of {', '.join(_KNOWN)}. {what}. compute_read_file reads plain text."
        )
    return found


def _of_archive(file: Path) -> str | None:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise service.Refusal("the document unpacks to more than 1 GiB.")
            names = archive.namelist()
            if "mimetype" not in names:
                folders = {name.partition("/")[0] for name in names}
                return next((kind for name, kind in _BY_FOLDER.items() if name in folders), None)
            if b"encryption-data" in _start_of(archive, "META-INF/manifest.xml"):
                raise service.InvalidArguments(_ENCRYPTED)
            return _BY_MIMETYPE.get(
                _start_of(archive, "mimetype").strip().replace(b"-template", b"")
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise service.Refusal(f"the document is damaged, or cut short: {error}.") from None


def _start_of(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.namelist():
        return b""
    with archive.open(name) as entry:
        return entry.read(1 << 16)


def _of_compound_file(file: Path) -> str | None:
    content = file.read_bytes()
    streams = {"EncryptedPackage": "encrypted", **_BY_STREAM}
    found = [kind for name, kind in streams.items() if f"{name}\0".encode("utf-16-le") in content]
    if "encrypted" in found:
        raise service.InvalidArguments(_ENCRYPTED)
    # A document also contains the streams of documents embedded in it, so several formats may
    # match. The suffix then decides.
    if file.suffix[1:] in found:
        return file.suffix[1:]
    return found[0] if found else None
