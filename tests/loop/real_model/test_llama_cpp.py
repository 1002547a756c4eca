"""Runs that a real model answers on llama.cpp's server.

They check the protocol and not the model's wit: a grammar gives each reply its form, and the model
only chooses the words.
"""

import contextlib
import json

import pytest
from loop.real_model.servers import QUESTION, assert_answered, get, llama_server, message_of
from node import ROOT, Node, eventually

pytestmark = pytest.mark.peers

WINDOW = 1024
A_SENTENCE = 'root ::= [A-Z] [a-zA-Z ]{8,40} "."'
WORDS = 'root ::= ([a-z]+ " ")+'
A_CALL = r"""root ::= "{\"name\": \"marks__mark\", \"arguments\": {\"colour\": \"" colour "\"}}"
colour ::= "red" | "blue"
"""
MARKS = '''
from typing import Literal

def mark(colour: Literal["red", "blue"]) -> str:
    """Marks."""
    with open("/tmp/marks", "a") as marks:
        marks.write(colour + "\\n")
    return "Marked. " * 100
'''
CONFIG = """
[providers.llamacpp]
base_url = "{url}/v1"

[providers.box]
api = "openai-chat"
base_url = "{url}/v1"

[models."overrated"]
context_tokens = 100000
"""
STARTER = ("--harness", ROOT / "examples/starter", "--provider", "llamacpp", "--model", "m")


@pytest.fixture(scope="module")
def node():
    with Node() as running:
        yield running


@pytest.fixture
def serve(node, tmp_path):
    """Starts this test's own server, points the node at it, and returns its URL."""
    with contextlib.ExitStack() as stack:

        def start(*flags, grammar=A_SENTENCE, window=WINDOW):
            url = stack.enter_context(llama_server(tmp_path, window, "--grammar", grammar, *flags))
            node.config.write_text(CONFIG.format(url=url))
            node.cli("reload")
            return url

        yield start


def test_an_answer_streams_and_the_next_request_is_read_from_the_cache(chat, serve):
    serve()
    chat.declare(provider="llamacpp", tools=[])
    first = assert_answered(chat.run(message=QUESTION))
    assert "".join(event["text"] for event in chat.seen("text.delta")) == first["text"]
    assert first["usage"]["output_tokens"] > 0 and first["usage"]["cost"] == 0
    second = assert_answered(chat.run(message="And of Spain?", flags=("--chat", first["chat"])))
    assert first["usage"]["input_tokens"] / 2 < second["usage"]["cache_read_tokens"]
    assert second["usage"]["cache_read_tokens"] < second["usage"]["input_tokens"]


def test_a_call_runs_in_the_sandbox_and_the_model_reads_its_result(chat, serve):
    serve(grammar=A_CALL)
    tools = {"tools/marks.py": MARKS}
    chat.declare(tools, provider="llamacpp", tools=[*tools], max_iterations=2)
    assert chat.run(message="Mark it.")["status"] == "max_iterations"
    first, second = chat.seen("assistant")
    calls = first["calls"] + second["calls"]
    assert chat.box.sh("cat /tmp/marks").split() == [call["arguments"]["colour"] for call in calls]
    results = [(result["id"], result["ok"]) for result in chat.seen("tool")]
    assert results == [(call["id"], True) for call in calls] and len(set(results)) == 2
    assert second["usage"]["input_tokens"] > first["usage"]["input_tokens"] + 200


def refusals(chat):
    reasons = [event["reason"] for event in chat.seen("model.retry")]
    return [reason for reason in reasons if "exceeds the available context" in reason]


@pytest.mark.parametrize(
    "provider, model, is_refused",
    [("llamacpp", "m", False), ("llamacpp", "overrated", True), ("box", "m", True)],
    ids=["told", "misconfigured", "unknown"],
)
def test_a_message_longer_than_the_window_is_answered(chat, serve, provider, model, is_refused):
    serve()
    chat.declare(provider=provider, model=model, tools=[])
    end = assert_answered(chat.run(message=message_of(2 * WINDOW)))
    assert bool(refusals(chat)) == is_refused
    assert WINDOW / 4 < chat.seen("assistant")[-1]["usage"]["input_tokens"] < WINDOW
    if provider == "box":
        # The reply has shown what the server is, so a new chat knows the window.
        assert assert_answered(chat.run(message=message_of(2 * WINDOW)))["chat"] != end["chat"]
        assert not refusals(chat)


def test_a_chat_that_the_server_refuses_as_too_long_is_summarised_and_goes_on(chat, serve):
    serve()
    chat.declare(provider="llamacpp", model="overrated", tools=[])
    message = message_of(WINDOW // 2 + 20)
    first = assert_answered(chat.run(message=message))
    assert_answered(chat.run(message=message, flags=("--chat", first["chat"])))
    assert refusals(chat)
    assert chat.seen("summary")[-1]["usage"]["output_tokens"] > 0


def test_a_cancel_frees_the_servers_only_slot_and_the_chat_goes_on(chat, node, serve):
    url = serve("--ignore-eos", "--context-shift", grammar=WORDS)  # So no reply ends by itself.
    chat.declare(provider="llamacpp", tools=[])
    with node.spawn("run", "-s", chat.box.name, "--json", "--timeout", "2m", QUESTION) as client:
        events = map(json.loads, client.stdout)
        run = next(events)["run"]
        next(event for event in events if event["type"] == "text.delta")
        assert get(f"{url}/slots")[0]["is_processing"]
        node.cli("runs", "cancel", run)
        *_, end = events
    assert end["status"] == "cancelled"
    eventually(lambda: not get(f"{url}/slots")[0]["is_processing"])
    chat.declare(provider="llamacpp", tools=[], stop=[" "])
    assert_answered(chat.run(message=QUESTION, flags=("--chat", end["chat"])))


def test_the_starter_is_told_that_a_window_is_too_small(node, serve):
    serve(window=512)
    done = node.cli("run", "--json", *STARTER, QUESTION, check=False)
    message = json.loads(done.stdout.splitlines()[-1])["error"]["message"]
    assert "512 tokens" in message and "--ctx-size" in message


def test_the_starter_runs_in_a_window_of_4096_tokens(node, serve):
    serve(window=4096)
    events = node.lines("run", *STARTER, QUESTION)
    assert assert_answered(events[-1])["usage"]["input_tokens"] > 1000
    assert "model.retry" not in [event["type"] for event in events]
