"""PNG, JPEG and WebP pictures: telling them apart, converting them and showing them to a model."""

from __future__ import annotations

import base64
import struct
from pathlib import Path

from splox import service
from splox_constants import MOST_SHOWN_IMAGE_BYTES

from . import _ffmpeg, _sources

LONGEST_SIDE = 1568  # Models scale down any larger picture.
BY_SUFFIX = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}
_MOST_SENT_BYTES = 20 << 20
_ENCODERS = {
    "png": ("-c:v", "png"),
    "jpeg": ("-c:v", "mjpeg", "-q:v", "3"),
    "webp": ("-c:v", "libwebp"),
}


def kind_of(picture: bytes) -> str | None:
    if picture.startswith(b"\x89PNG\r\n\x1a\n"):
        return "png"
    if picture.startswith(b"\xff\xd8\xff"):
        return "jpeg"
    return "webp" if picture.startswith(b"RIFF") and picture[8:12] == b"WEBP" else None


def size_of(png: bytes) -> tuple[int, int]:
    width, height = struct.unpack_from(">II", png, 16)
    return width, height


def obtain(url: str) -> bytes:
    """Fetches a picture that the agent named, and checks that a provider can take it unchanged."""
    picture = _sources.obtain(url, "image", _MOST_SENT_BYTES).read_bytes()
    if kind_of(picture) is None:
        raise service.InvalidArguments(f"{_sources.name_of(url)} is not a PNG, JPEG or WebP file.")
    return picture


def as_one(kind: str) -> list[str]:
    """ffmpeg's options to write one picture."""
    return [*_ENCODERS[kind], "-frames:v", "1", "-f", "image2pipe"]


def converted(picture: bytes, kind: str, filters: str = "null") -> bytes:
    file = service.scratch() / "picture"
    file.write_bytes(picture)
    return taken_from(file, kind, filters)


def taken_from(file: Path, kind: str, filters: str = "null") -> bytes:
    """The file's first picture, turned upright if a camera has noted its orientation."""
    return _ffmpeg.convert(file, [], ["-vf", filters, *as_one(kind)]).read_bytes()


def shown(picture: bytes) -> dict[str, str]:
    """Returns the picture as an entry of a result's `images`, shrunk if it is too large."""
    if len(picture) > MOST_SHOWN_IMAGE_BYTES:
        picture = converted(picture, "jpeg", _ffmpeg.fitted(LONGEST_SIDE))
    return {"media_type": f"image/{kind_of(picture)}", "data": base64.b64encode(picture).decode()}
