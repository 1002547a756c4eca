"""Replies in the words of the other APIs, and checks that refuse what the real ones would."""

import json
import re

from loop.chat_server import KEY, frame, stream

ADAPTIVE = "claude-opus-5-5"
NEEDS_SIGNATURES = "gemini-3-pro"


def alternate(turns, other):
    assert [turn["role"] for turn in turns] == ["user", other] * (len(turns) // 2) + ["user"]


def check_anthropic(headers, body):
    sampling = {"temperature", "top_p", "top_k"}
    known = {"model", "stream", "max_tokens", "system", "messages", "tools", "tool_choice"}
    assert set(body) <= known | sampling | {"stop_sequences", "thinking", "output_config"}
    assert (headers["x-api-key"], headers["Authorization"]) == (KEY, None)
    assert headers["anthropic-version"] == "2023-06-01" and body["max_tokens"] > 0
    assert "tools" in body or "tool_choice" not in body
    assert json.dumps(body).count('"cache_control"') <= 4
    thinking = body.get("thinking", {})
    forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    if body["model"] == ADAPTIVE:
        assert thinking["type"] == "adaptive" and not forced and not sampling & set(body)
        assert thinking["block_binding"] == {"prefix_mismatch_behavior": "drop_block"}
        assert headers["anthropic-beta"] == "thinking-binding-controls-2026-08-01"
    elif thinking:
        assert 1024 <= thinking["budget_tokens"] < body["max_tokens"]
        assert not forced and not (sampling | {"output_config"}) & set(body)
    assert body.get("temperature", 0) <= 1 and not {"temperature", "top_p"} <= set(body)
    alternate(body["messages"], "assistant")
    asked, used = [], []
    for message in body["messages"]:
        blocks = message["content"]
        assert [block["tool_use_id"] for block in blocks[: len(asked)]] == asked
        assert all(block["text"].strip() for block in blocks if block["type"] == "text")
        asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
        used += asked
    assert len(set(used)) == len(used) and all(re.fullmatch(r"[\w-]+", each) for each in used)


def check_responses(headers, body):
    known = {"model", "stream", "store", "include", "instructions", "input", "tools", "reasoning"}
    assert set(body) <= known | {"tool_choice", "max_output_tokens", "temperature", "top_p"}
    assert headers["Authorization"] == f"Bearer {KEY}" and body["store"] is False
    assert "tools" in body or "tool_choice" not in body
    assert all(tool["strict"] is False for tool in body.get("tools", []))
    unanswered = []
    for item in body["input"]:
        if item.get("type") == "reasoning":
            assert item["encrypted_content"]
        elif item.get("type") == "function_call":
            assert isinstance(json.loads(item["arguments"]), dict)
            unanswered.append(item["call_id"])
        elif item.get("type") == "function_call_output":
            assert unanswered.pop(0) == item["call_id"]
    assert not unanswered


def check_gemini(headers, body, model):
    assert set(body) <= {"contents", "systemInstruction", "tools", "toolConfig", "generationConfig"}
    assert headers["x-goog-api-key"] == KEY and ("tools" in body or "toolConfig" not in body)
    alternate(body["contents"], "model")
    asked = []
    for turn in body["contents"]:
        answers = [part["functionResponse"] for part in turn["parts"] if "functionResponse" in part]
        assert [(each["name"], each.get("id")) for each in answers] == asked
        calls = [part for part in turn["parts"] if "functionCall" in part]
        assert not calls or model != NEEDS_SIGNATURES or calls[0]["thoughtSignature"]
        asked = [(part["functionCall"]["name"], part["functionCall"].get("id")) for part in calls]


def check_any_api(path, headers, body):
    if path == "/v1/messages":
        check_anthropic(headers, body)
    elif path == "/v1/responses":
        check_responses(headers, body)
    elif named := re.fullmatch(r"/v1beta/models/(.+):streamGenerateContent\?alt=sse", path):
        check_gemini(headers, body, named[1])
    else:
        assert path == "/v1/chat/completions", path


def anthropic(*blocks, stop="end_turn"):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 80, "cache_creation_input_tokens": 10}
    events = [{"type": "message_start", "message": {"usage": usage}}, {"type": "ping"}]
    for index, block in enumerate(blocks):
        start, deltas = dict(block), []
        for key in ("text", "thinking", "signature"):
            if key in block:
                start[key] = ""
                deltas += [{"type": f"{key}_delta", key: letter} for letter in block[key]]
        if "input" in block:
            start["input"] = {}
            text = json.dumps(block["input"])
            deltas += [{"type": "input_json_delta", "partial_json": letter} for letter in text]
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}
    return stream(*map(frame, [*events, end, {"type": "message_stop"}]))


def responses(*items):
    usage = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 80}, "output_tokens": 7}
    events = [{"type": "response.output_item.done", "item": item} for item in items]
    end = {"type": "response.completed", "response": {"output": items, "usage": usage}}
    return stream(*map(frame, [*events, end]))


def gemini(*parts, stop="STOP"):
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 4, "thoughtsTokenCount": 3}
    events = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    end = {"candidates": [{"finishReason": stop}], "usageMetadata": usage}
    return stream(*map(frame, [*events, end]))
