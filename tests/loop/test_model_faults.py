"""Replies that are empty or cut off, and settings that are refused, on every API."""

import json

import pytest
from loop.chat_server import (
    DONE,
    KEY,
    ChatServer,
    answer,
    delta,
    drop,
    ending,
    frame,
    refuse,
    stream,
    use,
)
from loop.strict_apis import ADAPTIVE, NEEDS_SIGNATURES, anthropic, check_any_api, gemini, responses
from node import Node

MODELS = {"anthropic": ADAPTIVE, "openai": "gpt-5.6", "gemini": NEEDS_SIGNATURES, "own": "m"}
OTHER_MODELS = {"anthropic": "claude-opus-4-6", "openai": "gpt-5.2", "gemini": "gemini-3-flash"}
CALL = {"name": "compute_exec", "arguments": '{"command":"true"}'}
THOUGHT = {"type": "thinking", "thinking": "Hm", "signature": "SIGNED"}
ENCRYPTED = {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "SIGNED"}
DETAILS = [{"type": "reasoning.encrypted", "data": "SIGNED"}]
ARGUMENTS = {"command": "true"}
SIGNED_CALL = {
    "anthropic": anthropic(
        THOUGHT, {"type": "tool_use", "id": "a", "name": CALL["name"], "input": ARGUMENTS}
    ),
    "openai": responses(ENCRYPTED, {"type": "function_call", "call_id": "a", **CALL}),
    "gemini": gemini(
        {"functionCall": {"name": CALL["name"], "args": ARGUMENTS}, "thoughtSignature": "SIGNED"}
    ),
    "own": use((CALL["name"], ARGUMENTS), before=[delta(reasoning_details=DETAILS)]),
}
ONLY_REASONING = {
    "anthropic": anthropic(THOUGHT),
    "openai": responses(ENCRYPTED),
    "gemini": gemini({"text": "Hm", "thought": True}),
    "own": stream(delta(reasoning="Hm"), *ending("stop")),
}
every_api = pytest.mark.parametrize("provider", MODELS)


def says(provider, text, cut=False):
    if provider == "anthropic":
        return anthropic({"type": "text", "text": text}, stop="max_tokens" if cut else "end_turn")
    if provider == "gemini":
        return gemini({"text": text}, stop="MAX_TOKENS" if cut else "STOP")
    if provider != "openai":
        return stream(delta(content=text), *ending("length" if cut else "stop"))
    end = {
        "output": [{"type": "message", "content": [{"type": "output_text", "text": text}]}],
        "usage": {"input_tokens": 100, "output_tokens": 7},
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
    }
    return stream(frame({"type": "response.completed", "response": end}))


@pytest.fixture(scope="module")
def server():
    with ChatServer(check=check_any_api) as running:
        yield running


@pytest.fixture(scope="module")
def node(server):
    config = ""
    for name in (*MODELS, "openrouter", "ollama"):
        config += f'[providers.{name}]\nbase_url = "{server.url}"\napi_key_env = "MOCK_KEY"\n'
        config += "max_attempts = 2\n" + 'api = "openai-chat"\n' * (name == "own")
    config = config.replace(
        f'gemini]\nbase_url = "{server.url}', f'gemini]\nbase_url = "{server.url}beta'
    )
    with Node(config, env={"MOCK_KEY": KEY}) as running:
        yield running


def declare(chat, provider, **fields):
    chat.declare(**{"provider": provider, "model": MODELS.get(provider, "m"), **fields})


def completed(chat, *replies, **options):
    end = chat.run(*replies, **options)
    assert end["status"] == "completed", end
    return end


def same_chat(chat):
    return ("--chat", chat.events[-1]["chat"])


def dropped(chat):
    return [(each["setting"], each.get("instead")) for each in chat.seen("model.setting_dropped")]


@every_api
def test_replies_with_nothing_are_retried_and_counted_and_then_fail_the_run(chat, provider):
    declare(chat, provider)
    assert "empty reply" in chat.failure(ONLY_REASONING[provider], says(provider, " \n"))
    assert chat.events[-1]["usage"]["output_tokens"] == 14 and not chat.seen("assistant")
    assert [event["for"] for event in chat.seen("model.used")] == ["attempt"] * 2
    assert completed(chat, says(provider, "ok"), flags=same_chat(chat))["text"] == "ok"


@every_api
def test_a_model_that_says_nothing_after_its_results_is_asked_for_the_answer(chat, provider):
    declare(chat, provider)
    end = completed(chat, SIGNED_CALL[provider], says(provider, ""), says(provider, "ok"))
    assert (end["text"], end["iterations"]) == ("ok", 2)
    asked = ["reply was empty" in json.dumps(request) for request in chat.server.requests]
    assert asked == [False, False, True]


def stops(reason, **more):
    choice = frame({"choices": [{"delta": {}, "finish_reason": reason, **more}]})
    return stream(delta(content="half"), choice, *ending(reason)[1:])


@pytest.mark.parametrize(
    ("provider", "slip", "tokens"),
    [
        ("own", stops("insufficient_system_resource"), 14),
        ("own", stops("stop", native_finish_reason="MALFORMED_RESPONSE"), 14),
        ("own", refuse(400, "Tool choice is required", code="tool_use_failed"), 7),
        (
            "own",
            stream(frame({"error": {"type": "invalid_request_error", "code": "tool_use_failed"}})),
            7,
        ),
        ("gemini", gemini({"text": "half"}, stop="MALFORMED_FUNCTION_CALL"), 14),
    ],
)
def test_a_slip_of_the_model_is_retried(chat, provider, slip, tokens):
    declare(chat, provider, tool_choice="required")
    end = completed(chat, slip, says(provider, "whole"))
    assert (end["text"], end["usage"]["output_tokens"], dropped(chat)) == ("whole", tokens, [])


@every_api
def test_an_answer_that_is_cut_off_is_continued_into_one_message(chat, provider):
    declare(chat, provider)
    end = completed(chat, says(provider, "One, tw", cut=True), says(provider, "o."))
    assert (end["text"], end["iterations"], end["usage"]["output_tokens"]) == ("One, two.", 1, 14)
    assert [message["text"] for message in chat.seen("assistant")] == ["One, two."]
    assert "One, tw" in json.dumps(chat.server.requests[1])


def test_an_answer_that_never_ends_fails_with_its_text_and_can_be_resumed(chat, node):
    declare(chat, "own")
    assert "cut off" in chat.failure(*[says("own", "la", cut=True)] * 4)
    assert chat.events[-1]["text"] == "lalalala"
    chat.server.expect(answer("the end"))
    node.cli("runs", "resume", chat.events[-1]["run"])
    assert node.json("runs", "show", chat.events[-1]["run"])["status"] == "completed"


def test_an_empty_reply_does_not_make_a_cut_answer_whole(chat):
    declare(chat, "own")
    cut, empty = says("own", "One, tw", cut=True), says("own", "")
    assert completed(chat, cut, empty, says("own", "o."))["text"] == "One, two."
    assert "cut off" in chat.failure(cut, empty, empty, empty)
    assert (chat.events[-1]["text"], chat.events[-1]["usage"]["output_tokens"]) == ("One, tw", 28)


def test_what_openrouter_charges_is_the_cost_also_of_a_discarded_reply(chat):
    def charged(text, **cost):
        usage = {"prompt_tokens": 100, "completion_tokens": 7, **cost}
        return stream(delta("stop", content=text), frame({"choices": [], "usage": usage}), DONE)

    declare(chat, "openrouter")
    upstream = {"cost_details": {"upstream_inference_cost": 2}}
    discarded = charged("", cost=0.25, is_byok=False, **upstream)
    end = completed(chat, discarded, charged("ok", cost=0.5, is_byok=True, **upstream))
    assert end["usage"]["cost"] == 2.75


@pytest.mark.parametrize("close", [(), (drop,)], ids=["closed", "dropped"])
def test_a_stream_may_end_after_its_finish_reason_and_its_usage_is_read(chat, close):
    declare(chat, "own")
    end = completed(chat, stream(delta(content="<"), *ending("stop")[:2], *close))
    assert (end["text"], end["usage"]["output_tokens"], len(chat.server.requests)) == ("<", 7, 1)


NO_NONE = "'reasoning.effort' does not support 'none'. Supported values are: 'low' and 'high'."
NO_MAX_COMPLETION = "Unrecognized request argument supplied: max_completion_tokens"
OVER_CAP = "max_tokens: 128000 > 64000, which is the maximum allowed number of output tokens"


@pytest.mark.parametrize(
    ("provider", "fields", "refusal", "setting", "expected"),
    [
        (
            "openai",
            {"reasoning": "off"},
            NO_NONE,
            "reasoning",
            {"reasoning": {"effort": "low", "summary": "auto"}},
        ),
        (
            "openai",
            {"reasoning": "low"},
            "Your organization must be verified to generate reasoning summaries.",
            "reasoning.summary",
            {"reasoning": {"effort": "low"}},
        ),
        ("own", {"reasoning": "off"}, "bad effort", "reasoning", {"reasoning_effort": None}),
        (
            "own",
            {"temperature": 0, "seed": 1},
            "Unsupported value: 'temperature' does not support 0 with this model.",
            "temperature",
            {"temperature": None, "seed": 1},
        ),
        (
            "own",
            {"max_output_tokens": 9},
            NO_MAX_COMPLETION,
            "max_completion_tokens",
            {"max_tokens": 9, "max_completion_tokens": None},
        ),
        ("own", {}, "Unknown field stream_options", "stream_options", {"stream_options": None}),
        ("anthropic", {}, OVER_CAP, "max_output_tokens", {"max_tokens": 64000}),
        (
            "gemini",
            {"reasoning": "low"},
            "Thinking level is not supported for this model.",
            "reasoning",
            {"generationConfig": {}},
        ),
    ],
)
def test_a_refused_setting_is_given_up_for_the_rest_of_the_run(
    chat, provider, fields, refusal, setting, expected
):
    declare(chat, provider, **fields)
    completed(chat, refuse(400, refusal), SIGNED_CALL[provider], says(provider, "ok"))
    for sent in chat.server.requests[1:]:
        assert {key: sent.get(key) for key in expected} == expected
    [event] = chat.seen("model.setting_dropped")
    assert event["setting"] == setting and refusal in event["reason"]
    assert not chat.seen("model.retry")


def test_a_refusal_that_names_a_setting_that_was_not_sent_fails_at_once(chat):
    declare(chat, "own")
    assert "temperature" in chat.failure(refuse(400, "Invalid schema: temperature"))


def test_a_prompt_that_fits_without_the_output_limit_gets_a_lower_one_for_that_request(chat):
    declare(chat, "anthropic")
    words = "input length and `max_tokens` exceed context limit: 150000 + 128000 > 200000"
    completed(chat, refuse(400, words), SIGNED_CALL["anthropic"], says("anthropic", "ok"))
    assert [sent["max_tokens"] for sent in chat.server.requests] == [128000, 49968, 128000]


def test_a_setting_that_the_table_drops_is_reported_once_and_shown(chat, node):
    declare(chat, "anthropic", temperature=0.5, seed=1, modalities=["text"], reasoning="off")
    end = completed(chat, SIGNED_CALL["anthropic"], says("anthropic", "ok"))
    assert dropped(chat) == [("temperature", None), ("reasoning", "low"), ("seed", None)]
    shown = node.cli("runs", "show", end["run"]).stdout.decode()
    assert f"{ADAPTIVE} is not sent temperature" in shown


@every_api
def test_a_refused_signature_is_not_sent_again(chat, provider):
    declare(chat, provider)
    refusal = refuse(400, "Invalid `signature` in `thinking` block")
    completed(chat, SIGNED_CALL[provider], refusal, says(provider, "ok"))
    assert ["SIGNED" in json.dumps(sent) for sent in chat.server.requests] == [False, True, False]


@every_api
def test_a_signature_goes_only_to_the_model_that_made_it(chat, provider):
    declare(chat, provider)
    completed(chat, SIGNED_CALL[provider], says(provider, "ok"))
    for model, is_sent in ((OTHER_MODELS.get(provider, "n"), False), (MODELS[provider], True)):
        completed(chat, says(provider, "ok"), flags=(*same_chat(chat), "--model", model))
        assert ("SIGNED" in json.dumps(chat.server.requests)) == is_sent


def test_a_template_that_needs_alternating_roles_does_not_end_a_chat_after_a_failure(chat):
    declare(chat, "own")
    chat.failure(refuse(400, "no"))
    refusal = refuse(500, "Conversation roles must alternate user/assistant/user/assistant/...")
    completed(chat, refusal, answer("ok"), flags=same_chat(chat))
    roles = [message["role"] for message in chat.server.requests[-1]["messages"]]
    assert roles[-3:] == ["user", "assistant", "user"]


@every_api
def test_alternatives_at_the_root_of_a_schema_are_merged(chat, provider):
    schema = {"anyOf": [{"properties": {name: {}}, "required": [name]} for name in ("one", "two")]}
    tools = [{"name": "compute_exec", "input_schema": schema}]
    hook = f"def build(t): return dict(t.request, tools={tools!r})"
    declare(chat, provider, files={"hooks/context.py": hook})
    completed(chat, says(provider, "ok"))
    sent = json.dumps(chat.server.requests[0]["tools"])
    assert '"type": "object", "properties": {"one": {}, "two": {}}' in sent and "anyOf" not in sent


@pytest.mark.parametrize("provider", ["anthropic", "openrouter"])
def test_the_cache_is_used_unless_it_is_turned_off(chat, provider):
    declare(chat, provider)
    completed(chat, says(provider, "ok"))
    assert '"cache_control": {"type": "ephemeral", "ttl": "5m"}' in json.dumps(chat.server.requests)
    declare(chat, provider, cache_control="off")
    completed(chat, says(provider, "ok"))
    assert "cache_control" not in json.dumps(chat.server.requests)


def test_ollama_is_sent_max_tokens(chat):
    declare(chat, "ollama", max_output_tokens=9, tools=[])
    completed(chat, answer("ok"))
    assert chat.server.requests[0]["max_tokens"] == 9


def test_a_nul_in_an_answer_cuts_nothing_off(chat, node):
    program = """from splox import agent
agent("Ada", model="m", provider="own", agents=[agent("Helper", model="m", provider="own")])"""
    chat.box.edit({"programs/splox/main.py": program})
    end = completed(chat, use(("helper", {"prompt": "go"})), answer("a\0b"), answer("c\0tail"))
    assert (end["text"], chat.server.results()) == ("c\0tail", ["a\0b"])
    assert b"tail" in node.cli("runs", "show", end["run"]).stdout
