"""The tool that crops a picture and shows the result."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, service

from . import _ffmpeg, _pictures


def media_crop_image(
    url: str,
    x1: Annotated[float, Range(ge=0, le=1)],
    y1: Annotated[float, Range(ge=0, le=1)],
    x2: Annotated[float, Range(ge=0, le=1)],
    y2: Annotated[float, Range(ge=0, le=1)],
) -> Any:
    """Look at a part of an image, which costs fewer tokens than the whole and shows more detail.

    Args:
        url: An http(s) URL, or a file of this sandbox: PNG, JPEG, WebP, GIF, BMP or TIFF.
        x1: The part's left edge, from 0 at the image's left to 1 at its right.
        y1: Its top edge, from 0 at the image's top to 1 at its bottom.
        x2: Its right edge.
        y2: Its bottom edge.

    Returns:
        caption: The sizes of the part and the whole. Python code gets only this string, and you
            see the part.
    """
    if x2 <= x1 or y2 <= y1:
        raise service.InvalidArguments("x2 must be greater than x1, and y2 greater than y1.")
    file = _ffmpeg.obtain(url, "image")
    if not _ffmpeg.probe(file, "v:0", "stream=index").get("streams"):
        raise service.InvalidArguments("the file has no picture.")
    # Decode the picture before measuring it, because a photograph may be stored rotated.
    whole = _pictures.taken_from(file, "png", "setsar=1")
    if not whole:
        raise service.Refusal("the image is damaged, and cannot be decoded.")
    whole_width, whole_height = _pictures.size_of(whole)
    (left, width), (top, height) = _span(x1, x2, whole_width), _span(y1, y2, whole_height)
    filters = f"crop={width}:{height}:{left}:{top},{_ffmpeg.fitted(_pictures.LONGEST_SIDE)}"
    caption = (
        f"Cropped to ({x1:.2f},{y1:.2f})-({x2:.2f},{y2:.2f}): {width}x{height}px "
        f"(original {whole_width}x{whole_height}px)"
    )
    part = _pictures.converted(whole, "png", filters)
    return {"caption": caption, "images": [_pictures.shown(part)]}


def _span(start: float, end: float, pixels: int) -> tuple[int, int]:
    """Converts a range of fractions to its first pixel and its length, which is at least 1."""
    first = min(round(start * pixels), pixels - 1)
    return first, max(round(end * pixels) - first, 1)
