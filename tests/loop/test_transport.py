"""What a provider's failures do to a run."""

import json
import time

import pytest
from loop.chat_server import (
    DONE,
    KEY,
    answer,
    call,
    delta,
    drop,
    ending,
    frame,
    hang,
    plain,
    refuse,
    shell,
    stream,
)

TOUCH = call("compute_exec", {"command": "touch ran"})


def test_rounds_share_a_connection(chat):
    chat.run(shell("sleep 0.1"), shell("sleep 0.1"), answer("ok"))
    assert len({address for _, _, address in chat.server.envelopes}) == 1


def test_a_request_and_a_reply_of_megabytes_arrive_whole(chat):
    chat.declare(context_memory={"strategy": "off"})
    text = "añø " * 500_000
    end = chat.run(stream(delta(content=text), *ending("stop")))
    assert end["text"] == text
    chat.run(answer("ok"), flags=("--chat", end["chat"]))
    assert chat.server.requests[0]["messages"][1]["content"] == text


def test_a_server_that_lingers_after_its_last_event_does_not_hold_the_run(chat):
    assert chat.run(stream(delta(content="ok"), *ending("stop"), hang))["text"] == "ok"
    assert chat.server.hung_up.wait(60)


@pytest.mark.parametrize("status", [408, 409, 429, 500, 503])
def test_passing_errors_are_retried_when_the_provider_says(chat, status):
    end = chat.run(refuse(status, "busy", {"retry-after-ms": "20"}), answer("ok"))
    [retry] = chat.seen("model.retry")
    assert (end["text"], end["iterations"], retry["attempt"], retry["delay_ms"]) == ("ok", 1, 1, 20)
    assert "busy" in retry["reason"]


@pytest.mark.parametrize(
    "broken",
    [
        stream(*TOUCH),
        stream(*TOUCH, drop),
        stream(*TOUCH, delta(finish="tool_calls"), delta(content="and"), drop),
        stream(*TOUCH, b'data: {"choi\n\n', *ending("tool_calls")),
        stream(*TOUCH, frame({"error": {"code": 502, "message": "upstream"}}), DONE),
        stream(b": wait\n\n", DONE),
        drop,
    ],
    ids=["no end", "dropped", "went on", "garbled", "error", "empty", "no response"],
)
def test_a_broken_stream_is_retried_and_none_of_it_is_used(chat, broken):
    end = chat.run(broken, answer("whole"))
    assert (end["text"], len(chat.seen("assistant"))) == ("whole", 1)
    chat.box.sh("test ! -e ran")


def keep_alive(sign):
    """Repeats the sign of life until the client hangs up."""

    def send(handler):
        for count in range(1200):
            handler.chunk(sign.replace(b"COUNT", b"%d" % count))
            time.sleep(0.05)

    return stream(send)


@pytest.mark.parametrize(
    "sign",
    [
        b": still here\n\n",
        b"event: ping\ndata: {}\n\n",
        frame({"id": "COUNT", "choices": [{"delta": {"content": ""}}]}),
    ],
)
def test_keep_alives_do_not_extend_the_stall_timeout(chat, sign):
    chat.declare(provider="hasty")
    chat.failure(keep_alive(sign), hang)
    assert chat.seen("model.retry")[0]["reason"].endswith(" for 0.3 s")


@pytest.mark.parametrize("stall", [hang, stream(delta(content="half"), hang)])
def test_a_stall_is_retried_and_never_taken_as_an_answer(chat, stall):
    chat.declare(provider="hasty")
    message = chat.failure(stall, hang)
    assert "stall_timeout" in message and "2 attempts" in message
    assert "stalled" in chat.seen("model.retry")[0]["reason"]
    assert not chat.seen("assistant")


def test_retries_are_bounded(chat):
    assert "overloaded" in chat.failure(*[refuse(529, "overloaded")] * 5)
    assert len(chat.server.requests) == 3


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (refuse(400, "unknown field «x»"), "HTTP 400: unknown field «x»"),
        (refuse(429, "pay up", code="insufficient_quota"), "pay up"),
        (refuse(500, "for good", {"x-should-retry": "false"}), "for good"),
        (refuse(429, "tomorrow", {"Retry-After": "86400"}), "86400 s"),
        (plain(404, '{"error": "model not pulled"}'), "model not pulled"),
        (plain(200, '{"error": {"code": 402, "message": "no credits"}}'), "no credits"),
        (plain(200, "<html>Sign in</html>"), "without an event stream"),
        (plain(307, "", {"Location": "/v1/chat/completions"}), "Redirects are not followed"),
        (plain(403, "no " * 1_000_000), "HTTP 403: no no"),
        (stream(b"data: " + b"x" * (17 << 20)), "16 MiB"),
        (stream(*[delta(reasoning="", tool_calls=[{"id": "x" * (1 << 20)}])] * 17), "16 MiB"),
    ],
)
def test_lasting_errors_fail_the_run_at_once_and_say_why(chat, reply, words):
    message = chat.failure(reply)
    assert words in message and len(message) < 2500


def test_the_key_is_never_repeated(chat):
    message = chat.failure(refuse(500, f"{KEY}{KEY}"), refuse(401, f"Incorrect key: {KEY}."))
    assert "Incorrect key: [key]." in message and "api_key_env" in message
    assert KEY not in json.dumps(chat.events) + chat.box.node.log()


def test_a_server_that_is_down_is_named(chat):
    chat.declare(provider="down")
    message = chat.failure()
    assert "127.0.0.1" in message and "[providers.down]" in message
