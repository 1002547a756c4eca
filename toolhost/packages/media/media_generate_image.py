"""The tool that generates pictures from a prompt."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Annotated, Any, Literal

from splox import Range, service

from . import _drawing, _pictures, _saving

_MOST_REFERENCES = 9
_SEEDS = 2**31


def media_generate_image(
    prompt: str,
    size: str = "1K",
    count: Annotated[int, Range(ge=1, le=4)] = 1,
    images: list[str] | None = None,
    seed: Annotated[int, Range(ge=0, le=2**31 - 1)] | None = None,
    path: str | None = None,
    shape: Literal["square", "landscape", "portrait"] | None = None,
) -> dict[str, Any]:
    """Generate an image from a description, or edit images. It is saved in this sandbox and shown.

    Args:
        prompt: The subject, composition, style and any text. With `images`, what to do with them.
        size: "1K", "2K", "4K" (not with `images`), or pixels as in "1536x1024". Not every model
            has every size.
        count: How many to make. Each is paid for.
        images: Up to 9 to start from: http(s) URLs, `data:` strings or files of this sandbox.
        seed: With the same prompt it gives the same image, if the model has seeds.
        path: Where to save it, ending in .png, .jpg or .webp. Further images get -2, -3 and -4. A
            file that is there is replaced. By default, new files in `~/media`.
        shape: For a size in K. By default, the model chooses.

    Returns:
        path, bytes: The first file's absolute path and size.
        paths: Those of all the files.
        note: What the model said, or the prompt as it rewrote it. Often empty.
        message: Why there are fewer than `count`.
        images: Each as `media_type` and base64 `data`. Do not print them.
    """
    _drawing.check_prompt(prompt)
    suffix = _saving.checked_suffix(path, _pictures.BY_SUFFIX)
    order = _drawing.Order(prompt, _drawing.parse_size(size), shape)
    _check(order, len(images or ()))
    order = replace(order, references=tuple(map(_pictures.obtain, images or ())))
    result: dict[str, Any] = {"paths": [], "images": []}
    for index in range(count):
        try:
            own_seed = None if seed is None else (seed + index) % _SEEDS
            picture, note = _drawing.draw(replace(order, seed=own_seed))
        except service.Refusal as refusal:
            if index == 0:
                raise
            # The earlier pictures have been paid for, so return them.
            return {**result, "message": f"Only {index} of {count} were made: {refusal.message}"}
        if suffix and _pictures.BY_SUFFIX[suffix] != _pictures.kind_of(picture):
            picture = _pictures.converted(picture, _pictures.BY_SUFFIX[suffix])
        saved = _saving.save(picture, _place(path, index, picture))
        if index == 0:
            result = {"path": saved, "bytes": len(picture), "note": note, **result}
        result["paths"].append(saved)
        result["images"].append(_pictures.shown(picture))
    return result


def _check(order: _drawing.Order, references: int) -> None:
    if references > _MOST_REFERENCES:
        raise service.InvalidArguments(f"images may hold at most {_MOST_REFERENCES} pictures.")
    if references and order.size == "4K":
        raise service.InvalidArguments('size "4K" does not go with `images`. Use "2K".')
    if order.shape and isinstance(order.size, tuple):
        raise service.InvalidArguments("a size in pixels has its own shape. Leave `shape` out.")


def _place(path: str | None, index: int, picture: bytes) -> str:
    if path is None:
        return _saving.new_path(f".{_pictures.kind_of(picture)}")
    stem, suffix = os.path.splitext(path)
    return f"{stem}-{index + 1}{suffix}" if index else path
