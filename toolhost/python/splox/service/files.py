"""Reads and writes files of the calling sandbox. The node copies them as that sandbox's `user`."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from splox_constants import MOST_COPIED_BYTES

from splox import node

from .call import scratch
from .web import download


def read_file(path: str, limit: int = MOST_COPIED_BYTES) -> Path:
    """Copies a regular file to a scratch directory, under the name `file` plus its suffix."""
    copy = scratch() / f"file{_plain_suffix(path)}"
    node.call("files.read", path=path, to=str(copy), most_bytes=limit)
    return copy


def obtain(path_or_url: str, limit: int = MOST_COPIED_BYTES) -> Path:
    """As `download` for an http(s) URL, and otherwise as `read_file`."""
    if not path_or_url.lower().startswith(("http://", "https://")):
        return read_file(path_or_url, limit)
    got = download(path_or_url, limit)
    address = got.url.partition("#")[0].partition("?")[0].split("/", 3)
    return got.path.rename(got.path.with_suffix(_plain_suffix("".join(address[3:]))))


def write_file(source: Path, path: str) -> str:
    """Puts a copy of `source` at `path`, whole or not at all. Returns its absolute path."""
    size = source.stat().st_size
    written: str = node.call("files.write", source=str(source), path=path, bytes=size)
    return written


def _plain_suffix(path: str) -> str:
    suffix = PurePosixPath(path).suffix.lower()
    return suffix if suffix[1:].isascii() and suffix[1:].isalnum() and len(suffix) < 16 else ""
