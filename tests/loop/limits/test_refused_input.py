"""Requests that are too long, or hold images or text that the provider refuses."""

import re

import pytest
from loop.chat_server import delta, ending, refuse, stream
from loop.limits.provider import APIS, FORBIDDEN, commands, text, views

TASK = "Rename ledger_v7, and touch nothing else."
ROUNDS = [commands(f"seq {n}000 {n}600") for n in range(1, 8)]
SAY_FORBIDDEN = f"echo {FORBIDDEN.lower()} | tr a-z A-Z"


def saved_file(chat, request):
    """The file that the request's last cut text names."""
    return chat.box.exec("cat", re.findall(r"The whole text is in (\S+)", request)[-1]).stdout


def test_a_chat_is_shortened_before_a_known_window_is_full(chat):
    provider = chat.begin(model="narrow", window=8000)
    assert "THE GIST" in chat.complete(TASK, *ROUNDS)
    assert not provider.refusals and all(TASK in request for request in provider.accepted)


@pytest.mark.parametrize("api", APIS)
def test_an_unknown_window_is_learned_from_a_refusal_and_kept_for_the_chat(chat, api):
    provider = chat.begin(api, window=8000)
    chat.complete(TASK, *ROUNDS)
    assert 1 <= len(provider.refusals) <= 3 and chat.seen("summary")
    assert TASK in chat.complete("And now once more.", *ROUNDS[:4])
    assert not provider.refusals


@pytest.mark.parametrize("strategy, has_summary", [("window", False), ("off", True)])
def test_every_strategy_recovers(chat, strategy, has_summary):
    provider = chat.begin(memory={"strategy": strategy}, window=8000)
    chat.complete(TASK, *ROUNDS)
    assert provider.refusals and bool(chat.seen("summary")) == has_summary


def test_the_messages_of_a_context_hook_are_made_to_fit(chat):
    hook = "def build(t): return {**t.request, 'messages': t.messages}"
    provider = chat.begin(files={"hooks/context.py": hook}, window=8000)
    try:
        chat.complete(TASK, *ROUNDS, commands("seq 9000"))
    finally:
        (chat.box.harness / "hooks/context.py").unlink()
    assert provider.refusals and {e["decision"] for e in chat.seen("hook.called")} == {"answered"}


@pytest.mark.parametrize("model", ["narrow", "unknown"])
def test_one_round_that_passes_the_window_is_cut_and_says_where_the_rest_is(chat, model):
    chat.begin(model=model, window=8000)
    request = chat.complete(TASK, commands("echo short", *["seq 10000 12500"] * 4))
    assert "short" in request and "12500" in request and "\\n11250" not in request
    assert "\n".join(map(str, range(10000, 12501))).encode() in saved_file(chat, request)
    assert "11250" in chat.seen("tool")[-1]["result"]["stdout"]
    shown = chat.box.node.cli("runs", "show", chat.events[-1]["run"]).stdout
    assert b"The longest texts were cut to fit" in shown


def test_a_message_that_passes_the_window_is_cut_and_saved(chat):
    chat.begin(model="narrow", window=8000)
    message = TASK + " ".join(map(str, range(15000))) + " Thank you."
    request = chat.complete(message)
    assert "Thank you." in request and saved_file(chat, request).decode() == message


def test_a_window_that_the_tools_fill_is_named_and_costs_no_history(chat):
    provider = chat.begin()
    chat.complete(TASK, ROUNDS[0])
    provider.window = 500
    error = chat.send("Go on.")["error"]["message"]
    assert "the system prompt and the tools alone" in error and "500 tokens" in error
    provider.window = 10**6
    assert "n1300" in chat.complete("Try again.") and not provider.logs


def test_a_summary_that_is_cut_off_is_asked_for_again(chat):
    chat.begin(memory={"context_tokens": 4000})
    request = chat.complete(TASK, *ROUNDS[:3], summaries=[text("The user wants to ren", cut=True)])
    assert "THE GIST" in request and "wants to ren" not in "".join(chat.provider.accepted)


def test_a_model_that_writes_no_summary_keeps_the_task_and_an_excerpt(chat):
    chat.begin(memory={"context_tokens": 4000})
    request = chat.complete(TASK, *ROUNDS[:3], summaries=[text("The us", cut=True)] * 99)
    assert "here is an excerpt" in request


def test_an_outage_during_a_summary_fails_the_run_and_costs_no_history(chat):
    chat.begin(memory={"context_tokens": 4000})
    end = chat.send(TASK, *ROUNDS, summaries=[lambda _: refuse(503)] * 99)
    assert end["status"] == "failed" and not chat.seen("summary")
    assert TASK in chat.complete("Go on.") and "n1300" in "".join(chat.provider.logs)


@pytest.mark.parametrize("mebibytes, status", [(15, "completed"), (17, "failed")])
def test_a_huge_reply_does_not_end_the_chat(chat, mebibytes, status):
    chat.begin(window=8000)
    reply = stream(*[delta(content="word" * (1 << 18))] * mebibytes, *ending("stop"))
    assert chat.send(TASK, lambda _: reply)["status"] == status
    assert TASK in chat.complete("Shorter, please.")


@pytest.mark.parametrize("model, refusals", [("blind", 0), ("unknown", 1)])
def test_a_model_that_sees_no_images_gets_a_note(chat, model, refusals):
    provider = chat.begin(model=model, sees_images=False)
    assert "image from /mnt/p/small.png is not shown" in chat.complete(TASK, views("small.png"))
    assert len(provider.refusals) == refusals
    chat.complete("Go on.")
    assert not provider.refusals


def test_a_large_image_is_scaled_and_keeps_its_content(chat):
    provider = chat.begin()
    request = chat.complete(TASK, views("wide.png", "wide.jpg", "wide.gif"))
    assert request.count("from 9000x90 pixels to 2000x20 pixels") == 3 and not provider.refusals
    images = provider.images()
    assert [image.format for image in images] == ["PNG", "JPEG", "PNG"]
    assert images[1].getexif()[0x0112] == 6
    for image in (each.convert("RGB") for each in images):
        assert image.size == (2000, 20)
        assert image.getpixel((900, 10))[0] > 240 and image.getpixel((1100, 10))[2] > 240


def test_an_image_that_cannot_be_scaled_or_is_damaged_becomes_a_note(chat):
    provider = chat.begin()
    request = chat.complete(TASK, views("wide.webp", "vast.png", "cut.png", "small.png"))
    assert (request.count("could not be scaled"), request.count("it is damaged")) == (2, 1)
    assert [image.size for image in provider.images()] == [(8, 8)] and not provider.refusals
    assert "Could not process image" in chat.complete("And this one?", views("garbled.png"))
    assert [image.size for image in provider.images()] == [(8, 8)]


@pytest.mark.parametrize("most_bytes, shown, refusals", [(20 << 20, 3, 0), (5 << 20, 1, 1)])
def test_images_that_are_too_heavy_together_lose_the_oldest(chat, most_bytes, shown, refusals):
    provider = chat.begin(most_bytes=most_bytes)
    request = chat.complete(TASK, views(*["noise.png"] * 6))
    assert request.count("is not shown") == 6 - shown
    assert (len(provider.images()), len(provider.refusals)) == (shown, refusals)


@pytest.mark.parametrize(
    "message, steps", [(f"Say {FORBIDDEN}.", []), ("Read it.", [commands(SAY_FORBIDDEN)])]
)
def test_what_a_filter_refuses_fails_one_run_and_is_then_left_out(chat, message, steps):
    chat.begin()
    chat.complete(TASK)
    error = chat.send(message, *steps)["error"]
    assert error["kind"] == "refused" and "content management policy" in error["message"]
    request = chat.complete("Never mind.")
    assert TASK in request and "content filter refused it" in request


def test_a_filter_that_refuses_the_models_own_words_lets_the_chat_start_afresh(chat):
    chat.begin()
    assert chat.send(TASK, commands(f"true {FORBIDDEN}"))["status"] == "failed"
    chat.complete("Never mind.")
    assert "Never mind." in chat.complete("Thank you.")
