"""The API of Hunyuan3D's api_server.py, which makes a model in the background."""

from __future__ import annotations

import base64
import json
from typing import Any
from urllib.parse import quote

from splox import service

from . import _glb

_MOST_ANSWER_BYTES = 342 << 20  # A model of 256 MiB, in base64.
_SILENCE_SECONDS = 300


def send(picture: bytes, options: dict[str, Any]) -> str:
    """Starts a model, and returns the server's id for it."""
    body = json.dumps({"image": base64.b64encode(picture).decode(), **options})
    uid = _ask("POST", "/send", body.encode()).get("uid")
    if not isinstance(uid, str):
        raise service.Refusal("the 3D server's answer to /send has no uid.")
    return uid


def collect(uid: str) -> bytes | None:
    """The model, or None while it is being made."""
    reply = _ask("GET", f"/status/{quote(uid, safe='')}")
    if reply.get("status") in ("processing", "texturing"):
        return None
    try:
        model = base64.b64decode(reply["model_base64"])
    except (LookupError, TypeError, ValueError):
        raise service.Refusal(f"the 3D server made no model: {json.dumps(reply):.300}") from None
    return None if _glb.is_unfinished(model) else model


def _ask(method: str, path: str, body: bytes | None = None) -> dict[str, Any]:
    settings, headers = service.settings(), {"Content-Type": "application/json"}
    if key := settings.get("generate_3d_key"):
        headers["Authorization"] = f"Bearer {key}"
    url = settings["generate_3d_url"] + path
    answer = service.request(method, url, headers, body, _SILENCE_SECONDS, _MOST_ANSWER_BYTES)
    if answer.status != 200 or not isinstance(reply := answer.json(), dict):
        raise service.Refusal(f"the 3D server answered {answer.status}: {answer.excerpt()}")
    return reply
