"""Calls Hunyuan 3D on Tencent Cloud. Unlike the open-source server, it accepts several views."""

from __future__ import annotations

import base64
import hashlib
import hmac
import json
import time
from typing import Any
from urllib.parse import urlsplit

from splox import service
from splox_constants import RELOAD_ADVICE

from . import _ffmpeg, _glb, _pictures

_VIEWS_OF_EVERY_MODEL = {"left", "right", "back"}
VIEWS = ("left", "right", "back", "top", "bottom", "left_front", "right_front")
_MOST_PROMPT_CHARACTERS = 1024
_MOST_PICTURE_BYTES = 6_000_000  # The limit is for all pictures together.
_JSON = "application/json"


def is_chosen() -> bool:
    return "generate_3d_secret_id" in service.settings()


def from_prompt(prompt: str) -> dict[str, Any]:
    if len(prompt) > _MOST_PROMPT_CHARACTERS:
        raise service.InvalidArguments(
            f"prompt has more than {_MOST_PROMPT_CHARACTERS:,} characters."
        )
    return {"Prompt": prompt}


def from_pictures(front: bytes, views: dict[str, bytes]) -> dict[str, Any]:
    pictures = [front, *map(_without_webp, views.values())]
    if sum(map(len, pictures)) > _MOST_PICTURE_BYTES:
        smaller = _ffmpeg.fitted(_pictures.LONGEST_SIDE)
        pictures = [_pictures.converted(each, "jpeg", smaller) for each in pictures]
    first, *others = (base64.b64encode(each).decode() for each in pictures)
    subject: dict[str, Any] = {"ImageBase64": first}
    if views:
        subject["MultiViewImages"] = [
            {"ViewType": name, "ViewImageBase64": data} for name, data in zip(views, others)
        ]
    if set(views) - _VIEWS_OF_EVERY_MODEL:
        subject["Model"] = "3.1"
    return subject


def _without_webp(picture: bytes) -> bytes:
    return _pictures.converted(picture, "png") if _pictures.kind_of(picture) == "webp" else picture


def send(subject: dict[str, Any], face_count: int | None, geometry_only: bool, pbr: bool) -> str:
    """Starts a model, and returns Tencent's id for it."""
    options = {"GenerateType": "Geometry" if geometry_only else "Normal", "EnablePBR": pbr}
    limit = {"FaceCount": face_count} if face_count else {}
    uid = _ask("SubmitHunyuanTo3DProJob", {**subject, **options, **limit}).get("JobId")
    if not isinstance(uid, str):
        raise service.Refusal("Tencent Cloud's answer has no JobId.")
    return uid


def collect(uid: str) -> bytes | None:
    """The model, or None while it is being made."""
    reply = _ask("QueryHunyuanTo3DProJob", {"JobId": uid})
    if reply.get("Status") in ("WAIT", "RUN"):
        return None
    for file in reply.get("ResultFile3Ds") or []:
        if file.get("Type") == "GLB":
            return _glb.download(file.get("Url"))
    reason = reply.get("ErrorMessage") or json.dumps(reply)
    raise service.Refusal(f"Tencent Cloud made no model: {reason:.1000}")


def _ask(action: str, parameters: dict[str, Any]) -> dict[str, Any]:
    settings, body, now = service.settings(), json.dumps(parameters).encode(), int(time.time())
    host = urlsplit(settings["generate_3d_url"]).netloc
    headers = {
        "Host": host,
        "Content-Type": _JSON,
        "Authorization": _authorization(host, body, now),
        "X-TC-Action": action,
        "X-TC-Language": "en-US",
        "X-TC-Region": settings["generate_3d_region"],
        "X-TC-Timestamp": str(now),
        "X-TC-Version": "2025-05-13",
    }
    answer = service.request("POST", settings["generate_3d_url"], headers, body)
    whole = answer.json() if answer.status == 200 else None
    if not isinstance(whole, dict) or not isinstance(reply := whole.get("Response"), dict):
        raise service.Refusal(f"Tencent Cloud answered {answer.status}: {answer.excerpt()}")
    if error := reply.get("Error"):
        raise service.Refusal(f"Tencent Cloud refused: {json.dumps(error):.1000}")
    return reply


def _authorization(host: str, body: bytes, now: int) -> str:
    """Returns the Authorization header, with Tencent Cloud's version 3 signature."""
    settings = service.settings()
    if "generate_3d_key" not in settings:
        raise service.Refusal(
            "[packages.media] has generate_3d_secret_id, and needs its secret key too, as "
            "generate_3d_key_env or generate_3d_key_file." + RELOAD_ADVICE
        )
    scope = f"{time.strftime('%Y-%m-%d', time.gmtime(now))}/ai3d/tc3_request"
    request = f"POST\n/\n\ncontent-type:{_JSON}\nhost:{host}\n\ncontent-type;host\n{_sha256(body)}"
    signature = f"TC3{settings['generate_3d_key']}".encode()
    for text in *scope.split("/"), f"TC3-HMAC-SHA256\n{now}\n{scope}\n{_sha256(request.encode())}":
        signature = hmac.digest(signature, text.encode(), "sha256")
    return (
        f"TC3-HMAC-SHA256 Credential={settings['generate_3d_secret_id']}/{scope}, "
        f"SignedHeaders=content-type;host, Signature={signature.hex()}"
    )


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
