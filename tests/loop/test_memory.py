"""context_memory and the token budget."""

import json
import re

import pytest
from loop.chat_server import answer, ending, shell, stream, use

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501


def roles(request):
    return [message["role"] for message in request["messages"]]


def test_a_long_chat_is_summarised_once_and_goes_on_from_the_summary(chat):
    chat.declare(context_memory={"context_tokens": 1000, "summarize_prompt": "Be terse."})
    replies = shell("echo first"), shell("seq 900"), answer("THE GIST"), answer("done")
    end = chat.run(*replies, message="the task")
    _, _, summariser, after = chat.server.requests
    rules, log = (message["content"] for message in summariser["messages"])
    assert rules == "You are given a chat log inside <chat> tags. Rules: Be terse."
    assert re.fullmatch(r"<chat>.*the task.*first.*</chat>", log, re.DOTALL)
    assert "tools" not in summariser
    assert roles(after) == ["user", "assistant", "tool"]
    assert "THE GIST" in after["messages"][0]["content"] and "first" not in json.dumps(
        after["messages"]
    )
    assert (end["iterations"], end["usage"]["input_tokens"]) == (3, 400)
    assert "GIST" not in "".join(event["text"] for event in chat.seen("text.delta"))

    chat.run(answer("again"), flags=("--chat", end["chat"]))
    assert chat.server.requests[0]["messages"][:3] == after["messages"]


def test_a_window_keeps_the_task_and_the_latest_rounds(chat):
    chat.declare(context_memory={"strategy": "window", "max_messages": 4})
    chat.run(*[shell(f"echo round{n}") for n in range(4)], answer("done"), message="the task")
    last = chat.server.requests[-1]
    assert roles(last) == ["user", "assistant", "tool", "assistant", "tool"]
    assert last["messages"][0]["content"] == "the task"
    assert ["round2" in text for text in chat.server.results()] == [True, False]


@pytest.mark.parametrize("most, shown", [(0, 0), (1, 1), (None, 8)])
def test_only_the_newest_images_are_shown(chat, most, shown):
    chat.declare(context_memory={"max_last_images": most})
    chat.box.sh(f"echo {PIXEL} | base64 -d > p.png")
    chat.run(use(*[("compute_read_file", {"path": "p.png"})] * 9), answer("done"))
    assert json.dumps(chat.server.requests[-1]).count(PIXEL) == shown
    dropped = ["from p.png is no longer shown" in text for text in chat.server.results()]
    assert dropped == [True] * (9 - shown) + [False] * shown


def long_chat(chat, memory, *last_replies):
    """Eight short runs, and then one more with a limit that the provider's count is past."""
    flags = ("--chat", f"chat-{len(chat.box.node.json('runs', 'list', '--limit', '999'))}")
    chat.declare()
    for number in range(8):
        chat.run(answer("ok"), message=f"message {number} " + "x" * 20, flags=flags)
    chat.declare(context_memory=memory)
    return chat.run(*last_replies, message="last", flags=flags)


# The chat is 74 tokens long: eight times 8 and 1, and then 2.
@pytest.mark.parametrize("percent, kept", [(1, 1), (None, 6), (500, 6), (80, 14)])
def test_a_share_of_the_chat_is_kept_and_at_least_one_message(chat, percent, kept):
    memory = {"context_tokens": 99, "trim_target_percent": percent}
    assert long_chat(chat, memory, answer("gist"), answer("done"))["text"] == "done"
    assert chat.seen("summary")[0]["keeps"] == kept


def test_an_empty_summary_is_asked_for_again_with_every_message(chat):
    nothing = stream(*ending("stop"))
    end = long_chat(chat, {"context_tokens": 99}, nothing, answer("gist"), answer("done"))
    first, second, _ = (json.dumps(request["messages"]) for request in chat.server.requests)
    assert all(f"message {n}" in first and f"message {n}" in second for n in range(6))
    assert (end["text"], end["usage"]["input_tokens"]) == ("done", 300)


def test_the_providers_count_decides_and_a_limit_of_zero_is_none(chat):
    for limit in (0, 200):  # The mock counts 100 tokens, whatever it is sent.
        chat.declare(context_memory={"context_tokens": limit})
        replies = shell("true"), shell("true"), answer("done")
        assert chat.run(*replies, message="x" * 4000)["text"] == "done" and not chat.seen("summary")


def test_a_bad_value_or_an_unknown_or_old_key_fails_the_run(chat):
    for memory, words in (
        ({"strategy": "forget"}, "one of summary, window, off"),
        ({"context_token": 5}, "any of context_tokens"),
        ({"max_tokens": 5}, "now context_tokens"),
    ):
        chat.declare(context_memory=memory)
        message = chat.failure()
        assert words in message and 'main.py", line 2' in message


def test_a_token_budget_stops_the_run_after_the_round_that_reaches_it(chat):
    end = chat.run(*[shell("true")] * 5, flags=("--token-budget", "200"))
    assert (end["status"], end["iterations"], len(chat.seen("tool"))) == ("stopped", 2, 2)
    assert "214 tokens" in end["error"]["message"]
