"""Asks a vision model about pictures, through whichever API its provider has."""

from __future__ import annotations

from typing import Any, Union

from splox import service

from . import _gemini
from ._provider import Provider

# Text, or an entry of a result's `images`.
Part = Union[str, dict[str, str]]
_ANTHROPIC_TOKENS = 8192
_COMPLETE = ("stop", "STOP", "end_turn", "completed")


def configured() -> Provider | None:
    if "vision_provider" not in service.settings():
        return None
    return Provider("vision", _APIS, "model that sees images")


def ask(provider: Provider, parts: list[Part]) -> str:
    return _checked(provider, *_APIS[provider.api](provider, parts))


def watch(provider: Provider, url: str, prompt: str, start: float, end: float | None) -> str:
    """Has Gemini fetch a YouTube video and answer the prompt about it."""
    video: dict[str, Any] = {"fileData": {"fileUri": url}}
    offsets = {"startOffset": start, "endOffset": end}
    if start or end:
        video["videoMetadata"] = {key: f"{at:.3f}s" for key, at in offsets.items() if at}
    reply = _gemini.generate(provider, [video, {"text": prompt}])
    return _checked(provider, reply.text, reply.finish)


def _checked(provider: Provider, text: str, finish: str) -> str:
    if not text.strip():
        raise service.Refusal(f"{provider.model} gave no description: {finish}")
    return text.strip() + ("" if finish in _COMPLETE else f"\n[The model stopped early: {finish}]")


def _chat(provider: Provider, parts: list[Part]) -> tuple[str, str]:
    content: list[dict[str, Any]] = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image_url", "image_url": {"url": _data_url(part)}}
        for part in parts
    ]
    body = {"model": provider.model, "messages": [{"role": "user", "content": content}]}
    reply = provider.post_json("/chat/completions", body)
    with provider.reading(reply):
        choice = reply["choices"][0]
        finish = choice["message"].get("refusal") or choice.get("finish_reason") or "stop"
        return (choice["message"].get("content") or "").strip(), finish


def _responses(provider: Provider, parts: list[Part]) -> tuple[str, str]:
    content: list[dict[str, Any]] = [
        {"type": "input_text", "text": part}
        if isinstance(part, str)
        else {"type": "input_image", "image_url": _data_url(part), "detail": "auto"}
        for part in parts
    ]
    body = {"model": provider.model, "input": [{"role": "user", "content": content}]}
    reply = provider.post_json("/responses", {**body, "store": False})
    with provider.reading(reply):
        said = [p for item in reply["output"] if item["type"] == "message" for p in item["content"]]
        refusal = "".join(part.get("refusal", "") for part in said)
        finish = refusal or (reply.get("incomplete_details") or {}).get("reason") or reply["status"]
        return "".join(part.get("text", "") for part in said), finish


def _anthropic(provider: Provider, parts: list[Part]) -> tuple[str, str]:
    content: list[dict[str, Any]] = [
        {"type": "text", "text": part}
        if isinstance(part, str)
        else {"type": "image", "source": {"type": "base64", **part}}
        for part in parts
    ]
    body = {"model": provider.model, "messages": [{"role": "user", "content": content}]}
    reply = provider.post_json("/messages", {**body, "max_tokens": _ANTHROPIC_TOKENS})
    with provider.reading(reply):
        return "".join(block.get("text", "") for block in reply["content"]), reply["stop_reason"]


def _generate_content(provider: Provider, parts: list[Part]) -> tuple[str, str]:
    content: list[dict[str, Any]] = [
        {"text": part} if isinstance(part, str) else _gemini.inline(**part) for part in parts
    ]
    reply = _gemini.generate(provider, content)
    return reply.text, reply.finish


def _data_url(image: dict[str, str]) -> str:
    return f"data:{image['media_type']};base64,{image['data']}"


_APIS = {
    "anthropic": _anthropic,
    "gemini": _generate_content,
    "openai-chat": _chat,
    "openai-responses": _responses,
}
