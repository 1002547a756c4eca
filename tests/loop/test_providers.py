"""What each API is sent, and what is made of its errors."""

import base64
import json

import pytest
from loop.chat_server import KEY, ChatServer, answer, delta, ending, frame, refuse, stream
from loop.strict_apis import ADAPTIVE, NEEDS_SIGNATURES, anthropic, check_any_api, gemini, responses
from node import Node

GIF = base64.b64encode(b"GIF89a\1\0\1\0\0\0\0;").decode()
READ = {"path": "dot.gif"}
TEXT = {"type": "text", "text": "ok"}
SAID = {"type": "message", "content": [{"type": "output_text", "text": "ok", "annotations": []}]}
OK = {
    "anthropic": anthropic(TEXT),
    "openai": responses(SAID),
    "gemini": gemini({"text": "ok"}),
    "openrouter": answer("ok"),
    "local": answer("ok"),
}
RULES = """
[models."own-m*"]
efforts = ["low"]
token_limit_field = "max_tokens"

[models."own-*"]
efforts = ["medium"]
omit = ["seed"]
"""


@pytest.fixture(scope="module")
def server():
    with ChatServer(check=check_any_api) as running:
        yield running


@pytest.fixture(scope="module")
def node(server):
    config = RULES
    for name in OK:
        url = server.url.removesuffix("/v1") if name in ("anthropic", "gemini") else server.url
        config += f'[providers.{name}]\nbase_url = "{url}"\napi_key_env = "MOCK_KEY"\n'
        config += 'api = "openai-chat"\n' * (name == "local")
    with Node(config, env={"MOCK_KEY": KEY}) as running:
        yield running


def ask(chat, provider, model, *replies, flags=(), **fields):
    """The last request of a run that the replies, and then a plain answer, complete."""
    chat.box.sh(f"echo {GIF} | base64 -d > dot.gif")
    chat.declare(provider=provider, model=model, **fields)
    end = chat.run(*replies, OK[provider], flags=flags)
    assert (end["status"], end["text"]) == ("completed", "ok"), end
    return chat.server.requests[-1]


def again(chat, provider, model, *replies, **fields):
    flags = ("--chat", chat.events[-1]["chat"])
    return ask(chat, provider, model, *replies, flags=flags, **fields)


def test_anthropic_gets_its_blocks_back_in_order_and_all_results_in_one_message(chat):
    blocks = [
        {"type": "thinking", "thinking": "", "signature": "s1"},
        {"type": "text", "text": "Año"},
        {"type": "redacted_thinking", "data": "hidden"},
        {"type": "tool_use", "id": "a", "name": "compute_read_file", "input": READ},
        {"type": "text", "text": "and"},
        {"type": "tool_use", "id": "b", "name": "nothing", "input": {}},
    ]
    ask(chat, "anthropic", ADAPTIVE, anthropic(*blocks, stop="tool_use"))
    cached = {"cache_read_tokens": 160, "cache_write_tokens": 20}
    spent = {"input_tokens": 200, "output_tokens": 14, "requests": 2, "cost": 0.000492}
    assert chat.events[-1]["usage"] == {**spent, **cached}
    sent = again(chat, "anthropic", ADAPTIVE, cache_control="1h")["messages"]
    assert sent[1]["content"] == blocks
    picture, failed = sent[2]["content"]
    assert picture["content"][1]["source"]["data"] == GIF and "is_error" not in picture
    assert failed["is_error"] is True
    assert sent[-1]["content"][-1]["cache_control"] == {"type": "ephemeral", "ttl": "1h"}


def test_responses_gets_its_items_back_in_order(chat):
    call = {"call_id": "a", "name": "compute_read_file", "arguments": '{"path":"dot.gif"}'}
    items = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "secret"},
        {**SAID, "id": "msg_1", "role": "assistant", "phase": "commentary"},
        {"type": "function_call", "id": "fc_1", **call},
    ]
    ask(chat, "openai", "gpt-5.6", responses(*items))
    assert chat.events[-1]["usage"]["cache_read_tokens"] == 160
    sent = again(chat, "openai", "gpt-5.6")["input"]
    assert sent[1:4] == items
    assert sent[4]["output"][1]["image_url"] == f"data:image/gif;base64,{GIF}"


def test_gemini_gets_each_signature_back_on_its_part(chat):
    parts = [
        {"functionCall": {"name": "compute_read_file", "args": READ}, "thoughtSignature": "s1"},
        {"functionCall": {"id": "b", "name": "nothing", "args": {}}},
        {"text": "", "thoughtSignature": "s2"},
    ]
    ask(chat, "gemini", NEEDS_SIGNATURES, gemini({"text": "Hm", "thought": True}, *parts))
    assert [event["text"] for event in chat.seen("reasoning.delta")] == ["Hm"]
    assert chat.events[-1]["usage"]["output_tokens"] == 14
    sent = again(chat, "gemini", NEEDS_SIGNATURES)["contents"]
    assert sent[1]["parts"] == parts
    picture, failed = (part["functionResponse"] for part in sent[2]["parts"])
    assert picture["parts"][0]["inlineData"]["data"] == GIF and "error" in failed["response"]


def test_a_chat_moves_between_providers_without_their_signatures(chat):
    function = {"name": "compute_read_file", "arguments": json.dumps(READ)}
    calls = [{"index": 0, "id": "functions.read:0", "function": function}]
    reply = stream(delta(reasoning="private", tool_calls=calls), *ending("tool_calls"))
    result = ask(chat, "openrouter", "m", reply, reply)["messages"][-1]
    assert result["role"] == "tool" and GIF in result["content"][1]["image_url"]["url"]
    chat.failure(refuse(400), flags=("--chat", chat.events[-1]["chat"]))
    for target in (("anthropic", ADAPTIVE), ("gemini", NEEDS_SIGNATURES), ("openai", "gpt-5")):
        sent = json.dumps(again(chat, *target))
        assert "private" not in sent and sent.count(GIF) == 2


def test_a_hook_that_edits_a_signed_message_changes_its_text_and_keeps_its_thinking(chat):
    edited = "[{**m, 'content': m['content'].replace('long words', 'é')} for m in t.messages]"
    hook = {"hooks/context.py": f"def build(t): return dict(t.request, messages={edited})"}
    thought = {"type": "thinking", "thinking": "Hm", "signature": "s"}
    call = {"type": "tool_use", "id": "a", "name": "nothing", "input": {}}
    reply = anthropic(thought, {"type": "text", "text": "long words"}, call, stop="tool_use")
    sent = ask(chat, "anthropic", ADAPTIVE, reply, files=hook)["messages"]
    assert sent[1]["content"] == [thought, {"type": "text", "text": "é"}, call]
    assert sent[2]["content"][0]["is_error"] is True


ALL = {"reasoning": "max", "max_output_tokens": 48000, "temperature": 1.5, "top_p": 0.5}
ALL |= {"top_k": 3, "seed": 4, "stop": ["x"], "modalities": ["text", "image"]}
ALL |= {"cache_control": "5m", "tool_choice": "required"}
OFF = {"reasoning": "off"}


@pytest.mark.parametrize(
    ("provider", "model", "changed", "expected"),
    [
        ("anthropic", ADAPTIVE, {}, {"output_config": {"effort": "max"}, "stop_sequences": ["x"]}),
        ("anthropic", ADAPTIVE, OFF, {"output_config": {"effort": "low"}, "max_tokens": 48000}),
        ("anthropic", "claude-haiku-4-5", OFF, {"temperature": 1, "tool_choice": {"type": "any"}}),
        (
            "anthropic",
            "claude-haiku-4-5",
            {"max_output_tokens": 4000},
            {"thinking": {"type": "enabled", "budget_tokens": 3000}},
        ),
        ("openai", "gpt-5.2", {}, {"reasoning": {"effort": "xhigh", "summary": "auto"}}),
        ("openai", "o3", {"tools": []}, {"temperature": None, "tool_choice": None}),
        ("openai", "gpt-4o", {}, {"reasoning": None, "top_p": 0.5, "max_output_tokens": 16384}),
        ("gemini", NEEDS_SIGNATURES, OFF, {"thinkingConfig": {"thinkingLevel": "LOW"}, "topK": 3}),
        (
            "gemini",
            "gemini-2.5-flash",
            OFF,
            {"thinkingConfig": {"thinkingBudget": 0}, "responseModalities": ["TEXT"], "seed": 4},
        ),
        (
            "openrouter",
            "moonshotai/kimi-k3",
            {"reasoning": "medium"},
            {"reasoning": {"effort": "high"}, "cache_control": {"type": "ephemeral", "ttl": "5m"}},
        ),
        ("local", "kimi-k3", {}, {"reasoning_effort": "max", "temperature": None}),
        ("local", "own-m", {}, {"reasoning_effort": "medium", "max_tokens": 48000, "seed": None}),
    ],
)
def test_settings_are_fitted_to_the_model(chat, provider, model, changed, expected):
    sent = ask(chat, provider, model, **(ALL | changed))
    sent |= sent.get("generationConfig", {})
    assert {key: sent.get(key) for key in expected} == expected


def test_passing_errors_are_retried_also_after_http_200(chat):
    overloaded = stream(frame({"type": "error", "error": {"type": "overloaded_error"}}))
    ask(chat, "anthropic", ADAPTIVE, overloaded)
    assert len(chat.seen("model.retry")) == 1

    error = {"code": 503, "message": "busy", "details": [{"retryDelay": "0.125s"}]}
    unframed = stream(frame({"candidates": []}), json.dumps({"error": error}, indent=2).encode())
    ask(chat, "gemini", "m", unframed, refuse(429, headers={"X": "y"}, details=error["details"]))
    assert [event["delay_ms"] for event in chat.seen("model.retry")] == [125, 125]


@pytest.mark.parametrize(
    ("provider", "event"),
    [
        ("anthropic", {"type": "error", "error": {"type": "billing_error", "message": "why"}}),
        ("openai", {"type": "error", "code": "insufficient_quota", "message": "why"}),
        (
            "openai",
            {
                "type": "response.failed",
                "response": {"error": {"code": "invalid_prompt", "message": "why"}},
            },
        ),
        ("gemini", {"promptFeedback": {"blockReason": "why"}}),
    ],
)
def test_a_lasting_error_after_http_200_fails_the_run_at_once(chat, provider, event):
    chat.declare(provider=provider)
    assert chat.failure(stream(frame(event))).splitlines()[0].endswith(": why")


@pytest.mark.parametrize(
    ("provider", "model", "tool_call"),
    [
        (
            "anthropic",
            ADAPTIVE,
            anthropic({"type": "tool_use", "id": "a", "name": "x", "input": {}}),
        ),
        ("gemini", "gemini-2.5-pro", gemini({"functionCall": {"name": "x", "args": {}}})),
        (
            "openai",
            "gpt-5",
            responses({"type": "function_call", "call_id": "a", "name": "x", "arguments": "{}"}),
        ),
    ],
)
def test_every_api_takes_a_thinking_step_in_a_chat_with_calls(chat, provider, model, tool_call):
    ask(chat, provider, model, OK[provider], tool_call, thinking=True)
    last = again(chat, provider, model, OK[provider], thinking=True)
    assert "tools" not in chat.server.requests[0] and json.dumps(last).count("Your own notes") == 2
