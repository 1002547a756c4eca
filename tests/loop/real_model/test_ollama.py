"""Runs that a real model answers on Ollama, which drops what does not fit its window."""

import pytest
from loop.real_model.servers import QUESTION, assert_answered, message_of, ollama
from node import Node

pytestmark = pytest.mark.peers

WINDOW = 512
BRIEF = {"provider": "ollama", "tools": [], "temperature": 0, "max_output_tokens": 24}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with (
        ollama(tmp_path_factory.mktemp("ollama"), WINDOW) as url,
        Node(
            f'[providers.ollama]\nbase_url = "{url}/v1"\n'
            '[models."smol:latest"]\ncontext_tokens = 100000\n'
        ) as running,
    ):
        yield running


def assert_setting_is_named(chat):
    reason = chat.seen("model.retry")[0]["reason"]
    assert f"window of {WINDOW} tokens" in reason and "OLLAMA_CONTEXT_LENGTH" in reason


def test_a_cut_message_is_noticed_and_a_request_that_fits_is_not_suspected(chat):
    chat.declare(model="smol:latest", stop=["."], **BRIEF)
    assert_answered(chat.run(message=message_of(2 * WINDOW)))
    assert_setting_is_named(chat)
    assert chat.seen("assistant")[-1]["usage"]["input_tokens"] < WINDOW

    # The config says nothing of this name, so the window is the one that the loaded model has.
    chat.declare(model="smol", stop=["."], **BRIEF)
    end = assert_answered(chat.run(message=message_of(2 * WINDOW)))
    assert not chat.seen("model.retry")
    assert "".join(event["text"] for event in chat.seen("text.delta")) == end["text"]
    assert end["usage"]["cost"] == 0


def test_a_dropped_earlier_message_is_noticed(chat):
    chat.declare(model="smol:latest", stop=["."], context_memory={"strategy": "window"}, **BRIEF)
    message = message_of(WINDOW // 2 + 20)
    first = assert_answered(chat.run(message=message))
    assert not chat.seen("model.retry")
    assert_answered(chat.run(message=message, flags=("--chat", first["chat"])))
    assert_setting_is_named(chat)


def test_ollama_keeps_to_the_limit_on_output_tokens(chat):
    chat.declare(model="smol", **BRIEF | {"max_output_tokens": 1})
    chat.run(message=QUESTION)
    assert chat.seen("assistant")[-1]["usage"]["output_tokens"] == 1
