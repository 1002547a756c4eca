"""Asks the image provider for one picture, through OpenAI's or Gemini's API."""

from __future__ import annotations

import base64
import math
import re
from dataclasses import dataclass
from typing import Any

from splox import service

from . import _gemini, _pictures
from ._provider import OPENAI_APIS, Provider, Upload

_MOST_PROMPT_CHARACTERS = 32_000
_LONGEST_SIDE = 4096
_CLASSES = {"1K": 1024, "2K": 2048, "4K": 4096}
_SHAPES = {"square": "1:1", "landscape": "3:2", "portrait": "2:3"}
_GEMINI_RATIOS = ("1:1", "2:3", "3:2", "3:4", "4:3", "9:16", "16:9", "21:9")
_OPENAI_SIZES = {
    "1K": {"square": "1024x1024", "landscape": "1536x1024", "portrait": "1024x1536"},
    "2K": {"square": "2048x2048", "landscape": "2048x1360", "portrait": "1360x2048"},
    "4K": {"square": "2880x2880", "landscape": "3840x2160", "portrait": "2160x3840"},
}
_DALL_E_3_SIZES = {"square": "1024x1024", "landscape": "1792x1024", "portrait": "1024x1792"}


@dataclass(frozen=True)
class Order:
    """What to draw. `size` is a key of _CLASSES, or the width and the height."""

    prompt: str
    size: str | tuple[int, int] = "1K"
    shape: str | None = None
    references: tuple[bytes, ...] = ()
    seed: int | None = None


def check_prompt(prompt: str) -> None:
    if not prompt.strip() or len(prompt) > _MOST_PROMPT_CHARACTERS:
        raise service.InvalidArguments("prompt must have 1 to 32,000 characters.")


def parse_size(size: str) -> str | tuple[int, int]:
    size = size.strip().upper()
    if size in _CLASSES:
        return size
    found = re.fullmatch("([0-9]{2,4})X([0-9]{2,4})", size)
    if not found or not all(64 <= int(side) <= _LONGEST_SIDE for side in found.groups()):
        raise service.InvalidArguments(
            'size must be "1K", "2K", "4K", or like "1536x1024" with sides of 64 to 4096 pixels.'
        )
    return int(found[1]), int(found[2])


def draw(order: Order) -> tuple[bytes, str]:
    """Returns the picture, and any text that the model sent with it."""
    provider = Provider("image", (*OPENAI_APIS, "gemini"), "image generation")
    picture, note = (_by_gemini if provider.api == "gemini" else _by_openai)(provider, order)
    kind = _pictures.kind_of(picture)
    if kind is None:
        raise service.Refusal(f"the image_provider sent no PNG, JPEG or WebP: {picture[:60]!r}")
    if provider.api == "gemini" and isinstance(order.size, tuple):
        # Gemini accepts only an aspect ratio, so scale and crop to the exact size.
        sides = "{}:{}".format(*order.size)
        filters = f"scale={sides}:force_original_aspect_ratio=increase,format=rgba,crop={sides}"
        picture = _pictures.converted(picture, "png", f"{filters},setsar=1")
    return picture, note


def _by_openai(provider: Provider, order: Order) -> tuple[bytes, str]:
    fields: dict[str, Any] = {"model": provider.model, "prompt": order.prompt}
    if size := _openai_size(provider.model, order):
        fields["size"] = size
    # gpt-image models always answer in base64, and refuse the response_format field.
    if "gpt-image" not in provider.model:
        fields["response_format"] = "b64_json"
    if order.seed is not None:
        if re.search("gpt-image|dall-e", provider.model):
            # OpenAI's models have no seed, but other servers with this API accept one.
            raise service.InvalidArguments(f"{provider.model} has no seed. Leave `seed` out.")
        fields["seed"] = order.seed
    if order.references:
        field = "image[]" if len(order.references) > 1 else "image"
        kinds = map(_pictures.kind_of, order.references)
        uploads = [
            Upload(field, f"{number}.{kind}", f"image/{kind}", picture)
            for number, (kind, picture) in enumerate(zip(kinds, order.references), 1)
        ]
        reply = provider.post_form("/images/edits", fields, uploads)
    else:
        reply = provider.post_json("/images/generations", fields)
    with provider.reading(reply):
        image = reply["data"][0]
        return base64.b64decode(image["b64_json"]), image.get("revised_prompt") or ""


def _openai_size(model: str, order: Order) -> str | None:
    if isinstance(order.size, tuple):
        return "{}x{}".format(*order.size)
    if order.size != "1K":
        return _OPENAI_SIZES[order.size][order.shape or "square"]
    sizes = _DALL_E_3_SIZES if "dall-e-3" in model else _OPENAI_SIZES["1K"]
    return sizes[order.shape] if order.shape else None


def _by_gemini(provider: Provider, order: Order) -> tuple[bytes, str]:
    config: dict[str, Any] = {"responseModalities": ["TEXT", "IMAGE"]}
    if frame := _gemini_frame(order):
        config["imageConfig"] = frame
    if order.seed is not None:
        config["seed"] = order.seed
    parts = [
        _gemini.inline(f"image/{_pictures.kind_of(picture)}", base64.b64encode(picture).decode())
        for picture in order.references
    ]
    reply = _gemini.generate(provider, [*parts, {"text": order.prompt}], **config)
    if not reply.files:
        raise service.Refusal(f"Gemini made no image ({reply.finish}). {reply.text:.1000}".strip())
    with provider.reading(reply.files):
        return base64.b64decode(reply.files[-1]), reply.text.strip()


def _gemini_frame(order: Order) -> dict[str, str]:
    if isinstance(order.size, tuple):
        width, height = order.size
        frame = {"aspectRatio": min(_GEMINI_RATIOS, key=lambda ratio: _gap(ratio, width / height))}
        size = next(name for name, side in _CLASSES.items() if width * height <= side * side)
    else:
        frame, size = {"aspectRatio": _SHAPES[order.shape]} if order.shape else {}, order.size
    # 1K is the default, and models that have no other size refuse the field.
    return frame if size == "1K" else {**frame, "imageSize": size}


def _gap(ratio: str, wanted: float) -> float:
    width, height = map(int, ratio.split(":"))
    return abs(math.log(width / height / wanted))
