"""The thinking step before a run's first round."""

import json

from loop.chat_server import answer, ending, refuse, shell, stream

NOTES = "\n\n[Your own notes on this message, which the user did not write:]\n"


def users(request):
    return [message["content"] for message in request["messages"] if message["role"] == "user"]


def test_it_is_one_request_without_tools_which_is_stored_shown_and_counted(chat, node):
    thinking = {"prompt": "Plan well.", "provider": "hasty", "model": "deep", "temperature": 0.1}
    thinking["max_output_tokens"] = 99
    chat.declare(system_prompt="You are Ada.", thinking=thinking, seed=3, max_iterations=2)
    end = chat.run(answer("Look \x1b[2J first."), shell("true"), answer("done"))
    assert (end["status"], end["text"], end["iterations"]) == ("completed", "done", 2)
    assert end["usage"] == {
        "input_tokens": 300,
        "output_tokens": 21,
        "requests": 3,
        "unpriced_requests": 3,
    }

    asked, first, second = chat.server.requests
    assert not {"tools", "seed"} & set(asked) and users(asked) == ["go"]
    assert (asked["model"], asked["temperature"], asked["max_completion_tokens"]) == (
        "deep",
        0.1,
        99,
    )
    system = asked["messages"][0]["content"]
    assert system.startswith("You are Ada.") and system.endswith("Plan well.")
    assert "compute_exec" in system
    keyed = ["Authorization" in headers for _, headers, _ in chat.server.envelopes]
    assert keyed == [False, True, True] and first["model"] == "m"
    assert users(first) == users(second) == [f"go{NOTES}Look \x1b[2J first."]

    roles = [event["role"] for event in chat.seen("message")]
    assert roles == ["user", "thinking", "assistant", "tool", "assistant"]
    assert chat.seen("tool")[0]["step"] == 1
    shown = node.cli("runs", "show", end["run"]).stdout.decode()
    assert "Thinking · hasty/deep\n    Look \\u001b[2J first.\n" in shown

    chat.run(answer("Again."), answer("done"), flags=("--chat", end["chat"]), message="more")
    asked, first = chat.server.requests
    assert "[call compute_exec]" in users(asked)[0] and users(asked)[0].endswith("\n\nmore")
    assert first["messages"][:-2] == second["messages"] and users(first)[1] == f"more{NOTES}Again."


def test_a_message_of_fewer_characters_gets_none_and_empty_notes_add_nothing(chat):
    chat.declare(thinking={"min_input_length": 3})
    assert chat.run(answer("done"), message="éé")["text"] == "done" and not chat.seen("thinking")
    assert chat.run(stream(*ending("length")), answer("done"), message="ééé")["text"] == "done"
    assert len(chat.seen("thinking")) == 1 and users(chat.server.requests[1]) == ["ééé"]


def test_it_is_asked_until_it_is_stored_and_then_neither_on_resume_nor_after_a_rewind(chat, node):
    def resume(run, *replies):
        chat.server.expect(*replies)
        done = node.cli("runs", "resume", run, "--json", check=False)
        assert not chat.server.faults and not chat.server.replies
        return json.loads(done.stdout.splitlines()[-1])

    chat.declare(thinking=True)
    run = chat.run(refuse(400))["run"]
    assert resume(run, answer("Plan."), refuse(400))["status"] == "failed"
    end = resume(run, shell("touch made"), answer("done"))
    assert (end["text"], end["iterations"], end["usage"]["input_tokens"]) == ("done", 2, 300)
    assert users(chat.server.requests[0]) == [f"go{NOTES}Plan."]

    node.cli("runs", "rewind", run, "--step", "0")
    end = resume(node.json("runs", "list")[0]["run"], answer("anew"))
    assert (end["text"], end["iterations"]) == ("anew", 1) and "made" not in chat.box.sh("ls")
    assert users(chat.server.requests[0]) == [f"go{NOTES}Plan."]


def test_a_summary_keeps_the_same_messages_when_the_chat_is_read_again(chat):
    chat.declare(thinking=True, context_memory={"max_messages": 3})
    flags = ("--chat", chat.run(answer("One."), shell("true"), answer("first"))["chat"])
    chat.run(answer("In short."), answer("Two."), answer("second"), flags=flags, message="more")
    before = chat.server.requests[-1]["messages"]
    assert "In short." in before[0]["content"] and before[1]["content"] == f"more{NOTES}Two."
    chat.declare()
    chat.run(answer("third"), flags=flags)
    assert chat.server.requests[0]["messages"][:-2] == before


def test_a_run_that_is_sent_to_a_script_thinks_there_too(chat, node):
    (node.dir / "replies.json").write_text(json.dumps([{"text": "Plan."}, {"text": "done"}]))
    chat.declare(thinking={"provider": "mock", "model": "deep"})
    assert chat.run(flags=("--provider", "demo"))["text"] == "done"
    assert chat.seen("thinking")[0]["text"] == "Plan." and not chat.server.requests
