"""The tool that generates a 3D model from a prompt or pictures."""

from __future__ import annotations

import re
from typing import Annotated, Any

from splox import Range, service
from splox_constants import RELOAD_ADVICE

from . import _collecting, _drawing, _hunyuan, _jobs, _pictures, _saving, _tencent

_STAGING = "Show this one object whole, seen from the front and a little above, on plain white:"
_NAMES_A_FILE = re.compile(r"(?i)(https?://|data:)\S*|(\S*|[~/].*)\.(png|jpe?g|webp)")


def media_generate_3d(
    prompt: str | None = None,
    image: str | None = None,
    extra_views: dict[str, str] | None = None,
    face_count: Annotated[int, Range(ge=40_000, le=1_500_000)] | None = None,
    geometry_only: bool = False,
    pbr: bool = False,
    path: str | None = None,
    seed: Annotated[int, Range(ge=0, le=2**32 - 1)] = 1234,
    wait: Annotated[float, Range(ge=0, le=600)] = 60,
) -> dict[str, Any]:
    """Generate a 3D model from a description or photographs, and save it in this sandbox as GLB.

    It can take minutes. If `status` is "processing", collect the model with `media_job`.

    Args:
        prompt: The object. Give this or `image`, which is more faithful.
        image: A PNG, JPEG or WebP of the object: an http(s) URL, or a file of this sandbox.
        extra_views: More pictures of the object in `image`, under the keys left, right, back, top,
            bottom, left_front or right_front. Not every server takes them.
        face_count: The most triangles. By default, the server chooses. Give 300000 or less for a
            figure that you will rig.
        geometry_only: Leave the model unpainted.
        pbr: Ask for maps of metalness and roughness. Not every server makes them.
        path: Where to save it, ending in .glb. A file that is there is replaced. By default, a new
            file in `~/media`.
        seed: Another number gives another model.
        wait: Seconds to wait for the model.

    Returns:
        status: "completed" or "processing".
        job_id: For `media_job`.
        path, bytes, faces: The finished file's absolute path, its size and its triangles.
        message: What was asked for and not done.
    """
    _saving.checked_suffix(path, [".glb"])
    if bool(prompt) == bool(image):
        raise service.InvalidArguments("give either prompt or image.")
    _check_views(extra_views or {}, image)
    if pbr and geometry_only:
        raise service.InvalidArguments("pbr adds textures, which geometry_only leaves out.")
    if prompt:
        _check_prompt(prompt)
    path = path or _saving.new_path(".glb")
    if _tencent.is_chosen():
        subject = _photographed(image, extra_views) if image else _tencent.from_prompt(prompt or "")
        uid = _tencent.send(subject, face_count, geometry_only, pbr)
        job = _jobs.Job(uid, path, "tencent", face_count, pbr)
    else:
        picture = _pictures.obtain(image) if image else _drawn(prompt or "")
        limit = {"face_count": face_count} if face_count else {}
        uid = _hunyuan.send(picture, {"texture": not geometry_only, "seed": seed, **limit})
        job = _jobs.Job(uid, path, "hunyuan", face_count, pbr)
    _jobs.record(job)
    return _collecting.outcome(job, wait)


def _check_views(views: dict[str, str], image: str | None) -> None:
    if views and not _tencent.is_chosen():
        raise service.InvalidArguments(
            "this node's 3D server takes one photograph. Leave out extra_views, or ask the "
            "operator to use Tencent Cloud's, which takes several."
        )
    if views and not image:
        raise service.InvalidArguments("extra_views needs `image`, the view from the front.")
    if unknown := [name for name in views if name not in _tencent.VIEWS]:
        raise service.InvalidArguments(
            f"extra_views has no view {unknown[0]!r:.100}. Use: {', '.join(_tencent.VIEWS)}."
        )


def _check_prompt(prompt: str) -> None:
    _drawing.check_prompt(prompt)
    if _NAMES_A_FILE.fullmatch(prompt):
        raise service.InvalidArguments("prompt names a picture. Pass that as `image`.")


def _photographed(image: str, views: dict[str, str] | None) -> dict[str, Any]:
    others = {name: _pictures.obtain(url) for name, url in (views or {}).items()}
    return _tencent.from_pictures(_pictures.obtain(image), others)


def _drawn(prompt: str) -> bytes:
    """Draws a picture from the prompt, because Hunyuan3D's open-source server takes no text."""
    if "image_provider" not in service.settings():
        raise service.Refusal(
            "this node makes 3D models only from an `image`. For a prompt, the operator can set "
            "image_provider and image_model in [packages.media]." + RELOAD_ADVICE
        )
    return _drawing.draw(_drawing.Order(f"{_STAGING}\n\n{prompt}"))[0]
