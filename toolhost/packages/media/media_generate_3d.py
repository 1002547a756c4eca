from __future__ import annotations

import re
import time
from typing import Annotated, Any

from splox import Range, service

from . import _drawing, _hunyuan, _jobs, _pictures, _saving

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
    """Generate a 3D model from a description or a photograph, and save it in this sandbox as GLB.

    It can take minutes. If `status` is "processing", collect the model with `media_job`.

    Args:
        prompt: The object. Give this or `image`, which is more faithful.
        image: A PNG, JPEG or WebP of the object: an http(s) URL, or a file of this sandbox.
        extra_views: Not available: this node's 3D server takes one photograph.
        face_count: The most triangles. By default, the server chooses.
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
    if extra_views:
        raise service.InvalidArguments(
            "this node's 3D server takes one photograph. Leave out extra_views."
        )
    if pbr and geometry_only:
        raise service.InvalidArguments("pbr adds textures, which geometry_only leaves out.")
    picture = _pictures.obtain(image) if image else _drawn(prompt or "")
    limit = {"face_count": face_count} if face_count else {}
    uid = _hunyuan.send(picture, {"texture": not geometry_only, "seed": seed, **limit})
    job = _jobs.Job(uid, time.time(), path or _saving.new_path(".glb"), face_count, pbr)
    return _jobs.outcome(_jobs.record(job), job, wait)


def _drawn(prompt: str) -> bytes:
    """The 3D server starts only from a picture."""
    _drawing.check_prompt(prompt)
    if _NAMES_A_FILE.fullmatch(prompt):
        raise service.InvalidArguments("prompt names a picture. Pass that as `image`.")
    if "image_provider" not in service.settings():
        raise service.Refusal(
            "this node makes 3D models only from an `image`. For a prompt, the operator can set "
            "image_provider and image_model in [packages.media]."
        )
    return _drawing.draw(_drawing.Order(f"{_STAGING}\n\n{prompt}"))[0]
