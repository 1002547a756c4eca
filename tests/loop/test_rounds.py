"""A run's rounds: what the model is told, and what happens to its calls."""

import json
import signal
import threading

import pytest
from loop.chat_server import KEY, answer, call, delta, ending, hang, refuse, shell, stream, use
from node import eventually

ENDPOINT = "7b0c1f5e-0000-4000-8000-00000000000a"


def test_a_run_stores_each_step_in_order(chat):
    chat.declare(system_prompt="Sé breve.")
    end = chat.run(shell("echo año"), answer("It printed a year."), message='say "año"\n')

    stored = [event.get("role", event["type"]) for event in chat.events if "seq" in event]
    assert stored[1:] == ["run.agent", "user", "assistant", "tool", "assistant", "run.finished"]
    assert (end["status"], end["text"], end["iterations"]) == ("completed", "It printed a year.", 2)
    assert end["usage"] == {
        "input_tokens": 200,
        "output_tokens": 14,
        "requests": 2,
        "unpriced_requests": 2,
    }
    assert chat.seen("run.agent")[0]["scripted"] is False
    assert chat.seen("assistant")[0]["calls"][0]["arguments"] == {"command": "echo año"}
    assert chat.seen("tool")[0]["result"]["stdout"] == "año\n"
    assert chat.server.requests[0]["messages"] == [
        {"role": "system", "content": "Sé breve."},
        {"role": "user", "content": 'say "año"\n'},
    ]
    assert "año" in chat.server.results()[0]
    assert chat.server.envelopes[0][1]["Authorization"] == f"Bearer {KEY}"


def test_text_and_reasoning_are_shown_before_the_reply_ends(chat):
    shown = threading.Event()
    parts = [delta(reasoning_content="hm"), delta(content="so"), lambda _: shown.wait(60)]
    chat.server.expect(stream(*parts, *ending("stop")))
    with chat.box.node.spawn("run", "-s", chat.box.name, "--json", "go") as client:
        deltas = (event for event in map(json.loads, client.stdout) if "seq" not in event)
        early = [(event["type"], event["text"]) for event in (next(deltas), next(deltas))]
        shown.set()
        assert early == [("reasoning.delta", "hm"), ("text.delta", "so")]
        assert json.loads(client.stdout.readlines()[-1])["text"] == "so"


def test_calls_of_a_round_run_in_the_order_written(chat):
    chat.run(shell("sleep 0.2; echo first > note", "cat note"), answer("ok"))
    assert json.loads(chat.server.results()[1])["stdout"] == "first\n"


@pytest.mark.parametrize(("declared", "rounds"), [(None, 10), (3, 3)])
def test_the_cap_ends_a_run_after_the_calls_of_its_last_round(chat, declared, rounds):
    chat.declare(max_iterations=declared)
    end = chat.run(*[shell("printf x >> tally")] * 12)
    assert (end["status"], len(chat.server.requests)) == ("max_iterations", rounds)
    assert chat.box.sh("cat tally") == "x" * rounds


def test_hooks_are_told_the_turn(chat):
    hook = "def before(t, call): return t.Deny(f'{t.agent} {t.turn}/{t.max_iterations}')"
    chat.declare({"hooks/tools.py": hook}, max_iterations=4)
    chat.run(shell("true"), shell("true"), answer("ok"))
    assert [text[-7:] for text in chat.server.results()] == ["Ada 1/4", "Ada 2/4"]


def test_a_tool_that_was_not_offered_is_refused(chat):
    chat.declare({"tools/notes.py": "def add() -> int: return 1"}, tools=["notes"])
    assert chat.run(shell("touch ran"), answer("ok"))["status"] == "completed"
    assert chat.seen("tool")[0]["error"]["kind"] == "unknown_tool"
    assert "notes__add" in chat.server.results()[0]
    chat.box.sh("test ! -e ran")


@pytest.mark.parametrize(("finish", "told"), [("tool_calls", "not valid JSON"), ("length", "cut")])
def test_broken_arguments_are_explained_and_only_whole_calls_run(chat, finish, told):
    whole = call("compute_exec", {"command": "touch whole"})
    broken = call("compute_exec", '{"command": "touch half', index=1)
    assert chat.run(stream(*whole, *broken, *ending(finish)), answer("ok"))["text"] == "ok"
    assert told in chat.server.results()[1]
    assert "touch half" not in json.dumps(chat.server.requests)
    chat.box.sh("test -e whole -a ! -e half")


@pytest.mark.parametrize("number", [2**53 + 1, 2**64 - 3, -(10**30) - 7])
def test_large_integers_stay_exact(chat, number):
    chat.declare({"tools/sums.py": "def succ(n: int) -> int: return n + 1"}, tools=["sums"])
    end = chat.run(use(("sums__succ", {"n": number})), answer("ok"))
    assert chat.seen("tool")[0]["result"] == number + 1
    chat.run(answer("again"), flags=("--chat", end["chat"]))
    assert chat.server.results() == [str(number + 1)]
    assert str(number) in json.dumps(chat.server.requests[0]["messages"][1])


def test_a_made_up_name_that_providers_would_refuse_does_not_end_the_chat(chat):
    names = ["functions.añadir<|call|>", "", "x" * 200]
    assert chat.run(use(*[(name, {}) for name in names]), answer("ok"))["text"] == "ok"
    assert [result["name"] for result in chat.seen("tool")] == names


def test_reasoning_goes_back_unchanged_and_only_to_the_provider_that_wrote_it(chat):
    details = [{"type": "reasoning.encrypted", "data": "AAEC", "index": 0}]
    thoughts = [delta(reasoning_content="pl"), delta(reasoning_content="an\n")]
    end = chat.run(
        shell("true", before=[*thoughts, delta(reasoning_details=details)]), answer("ok")
    )
    first = chat.server.requests[1]["messages"]
    assert (first[1]["reasoning_content"], first[1]["reasoning_details"]) == ("plan\n", details)

    chat.run(answer("same"), flags=("--chat", end["chat"]))
    assert chat.server.requests[0]["messages"][:3] == first
    chat.declare(provider=None, text_llm_endpoint_id=ENDPOINT)
    chat.run(answer("other"), flags=("--chat", end["chat"]))
    assert "reasoning" not in json.dumps(chat.server.requests[0]["messages"])


def test_settings_are_sent_in_the_words_of_the_api(chat):
    same = {"temperature": 0, "top_p": 0.9, "seed": 2**62 + 1, "stop": ["FIN"]}
    same["tool_choice"] = "auto"
    others = {"top_k": 5, "cache_control": "5m", "modalities": ["text", "image"]}
    chat.declare(**same, **others, reasoning="off", max_output_tokens=99)
    chat.run(answer("ok"))
    translated = {"reasoning_effort": "none", "max_completion_tokens": 99, "modalities": ["text"]}
    assert chat.server.requests[0].items() >= {**same, **translated}.items()

    chat.declare(tools=[], tool_choice="required")
    chat.run(answer("ok"))
    assert set(chat.server.requests[0]) == {"model", "messages", "stream", "stream_options"}


def test_an_endpoint_and_the_flags_of_a_run_choose_the_model(chat):
    chat.declare(provider=None, text_llm_endpoint_id=ENDPOINT)
    chat.run(answer("ok"))
    path, headers, _ = chat.server.envelopes[0]
    assert (path, headers["Authorization"]) == ("/v1/chat/completions?api-version=1", None)

    chat.run(answer("ok"), flags=("--provider", "mock", "--model", "other"))
    assert chat.server.requests[0]["model"] == "other"
    assert KEY in chat.server.envelopes[0][1]["Authorization"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"model": None}, "names no model"),
        ({"provider": None}, "neither provider nor text_llm_endpoint_id"),
        ({"text_llm_endpoint_id": ENDPOINT}, "both provider and text_llm_endpoint_id"),
        ({"provider": "nowhere"}, "nowhere"),
        ({"tools": ["system:compute", "missing"]}, "missing"),
        ({"tools": ["broken"]}, "SyntaxError"),
    ],
)
def test_an_agent_that_cannot_run_fails_before_any_request(chat, fields, words):
    chat.declare({"tools/broken.py": "def ("}, **fields)
    message = chat.failure()
    assert words in message and "remote exception" not in message


def test_a_chat_goes_on_after_an_empty_reply(chat):
    end = chat.run(*[stream(*ending("stop"))] * 3)
    assert end["status"] == "failed"
    assert chat.run(answer("now"), flags=("--chat", end["chat"]))["text"] == "now"


def test_a_token_limit_spent_on_reasoning_is_not_an_answer(chat):
    assert "max_output_tokens" in chat.failure(stream(delta(reasoning="hm"), *ending("length")))


def cancel(chat, *replies, once):
    """Presses Ctrl-C when `once` holds for an event, and returns the run's chat."""
    chat.server.expect(*replies)
    with chat.box.node.spawn("run", "-s", chat.box.name, "--json", "go") as client:
        next(event for event in map(json.loads, client.stdout) if once(event))
        client.send_signal(signal.SIGINT)
        end = json.loads(client.stdout.readlines()[-1])
    assert end["status"] == "cancelled"
    return end["chat"]


def test_cancelling_in_mid_round_leaves_one_result_a_call_and_repeats_nothing(chat):
    def second_call_began(event):
        began = event.get("role") == "tool"
        return began and eventually(lambda: chat.box.sh("cat tally") == "ab")

    commands = ["printf a >> tally", "printf b >> tally; sleep 99", "printf c >> tally"]
    name = cancel(chat, shell(*commands), once=second_call_began)
    assert chat.run(answer("ok"), flags=("--chat", name))["status"] == "completed"
    assert ["interrupted" in text for text in chat.server.results()] == [False, True, True]
    assert chat.box.sh("cat tally") == "ab"


def test_cancelling_hangs_up_on_a_silent_provider(chat):
    cancel(chat, hang, once=lambda e: e.get("role") == "user" and chat.server.hanging.wait(60))
    assert chat.server.hung_up.wait(60)


def test_cancelling_ends_the_wait_before_a_retry(chat):
    slow_down = refuse(429, headers={"Retry-After": "500"})
    cancel(chat, slow_down, once=lambda event: event.get("delay_ms") == 500_000)
    assert len(chat.server.requests) == 1


def test_many_runs_are_answered_at_once_and_kept_apart(chat):
    everyone = threading.Barrier(12, timeout=60)

    def echo(handler):
        everyone.wait()
        answer(handler.body["messages"][0]["content"])(handler)

    chat.server.expect(*[echo] * 12)
    clients = [chat.box.node.spawn("run", "-s", chat.box.name, "--json", str(n)) for n in range(12)]
    texts = [json.loads(client.communicate()[0].splitlines()[-1])["text"] for client in clients]
    assert texts == [str(n) for n in range(12)]
