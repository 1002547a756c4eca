"""Calls Gemini's generateContent API, which handles audio, images, video and image generation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from splox import service

from ._provider import Provider


@dataclass(frozen=True)
class Reply:
    text: str
    files: list[str]  # In base64.
    finish: str


def inline(media_type: str, data: str) -> dict[str, Any]:
    return {"inlineData": {"mimeType": media_type, "data": data}}


def generate(provider: Provider, parts: list[dict[str, Any]], **config: Any) -> Reply:
    path = f"/models/{quote(provider.model.removeprefix('models/'), safe='')}:generateContent"
    body = {"contents": [{"role": "user", "parts": parts}], "generationConfig": config}
    reply = provider.post_json(path, body)
    with provider.reading(reply):
        if reason := reply.get("promptFeedback", {}).get("blockReason"):
            raise service.Refusal(f"Gemini blocked the request: {reason}.")
        candidate = reply["candidates"][0]
        # Skip the model's thoughts, which include drafts of an image.
        said = [p for p in candidate.get("content", {}).get("parts", []) if not p.get("thought")]
        return Reply(
            "".join(part.get("text", "") for part in said),
            [part["inlineData"]["data"] for part in said if "inlineData" in part],
            candidate.get("finishReason", "STOP"),
        )
