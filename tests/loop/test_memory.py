"""context_memory and the token budget."""

import json

from loop.chat_server import answer, shell, use

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="  # noqa: E501


def roles(request):
    return [message["role"] for message in request["messages"]]


def test_a_long_chat_is_summarised_once_and_goes_on_from_the_summary(chat):
    chat.declare(context_memory={"max_tokens": 1000, "summary_prompt": "Be terse."})
    replies = shell("echo first; seq 400"), shell("seq 400"), answer("THE GIST"), answer("done")
    end = chat.run(*replies, message="the task")
    _, _, summariser, after = chat.server.requests
    assert summariser["messages"][0]["content"] == "Be terse." and "tools" not in summariser
    assert all(part in summariser["messages"][1]["content"] for part in ("the task", "first"))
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


def test_only_the_newest_images_are_shown(chat):
    chat.declare(context_memory={"max_images": 1})
    chat.box.sh(f"echo {PIXEL} | base64 -d > p.png")
    look = use(("compute_read_file", {"path": "p.png"}))
    chat.run(look, look, answer("done"))
    assert json.dumps(chat.server.requests[-1]).count(PIXEL) == 1
    assert ["no longer shown" in text for text in chat.server.results()] == [True, False]


def test_a_bad_value_fails_the_run_and_an_unknown_key_is_pointed_out(chat):
    chat.declare(context_memory={"strategy": "forget"})
    assert "summary, window or off" in chat.failure()
    chat.declare(context_memory={"max_token": 5})
    chat.run(answer("done"))
    assert "max_token, which this node ignores" in chat.seen("log")[0]["text"]


def test_a_token_budget_stops_the_run_after_the_round_that_reaches_it(chat):
    end = chat.run(*[shell("true")] * 5, flags=("--token-budget", "200"))
    assert (end["status"], end["iterations"], len(chat.seen("tool"))) == ("stopped", 2, 2)
    assert "214 tokens" in end["error"]["message"]
