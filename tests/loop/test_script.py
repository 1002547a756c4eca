"""The script provider."""

import codecs
import json

import pytest

WRITE = {"name": "compute_exec", "arguments": {"command": "echo año >> note"}}


@pytest.fixture
def script(chat):
    chat.declare(provider="demo")
    return chat.box.node.dir / "replies.json"


def test_every_run_gets_the_replies_from_the_first_and_says_they_are_scripted(chat, script):
    text = json.dumps([{"calls": [WRITE]}, {"text": "¡Hecho!"}], indent=2, ensure_ascii=False)
    script.write_bytes(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    first = chat.run()
    second = chat.run(flags=("--chat", first["chat"]))
    assert [first["text"], second["text"]] == ["¡Hecho!"] * 2
    assert chat.seen("run.agent")[0]["scripted"] is True
    assert chat.box.sh("cat note") == "año\naño\n"


def test_running_out_of_replies_fails_the_run(chat, script):
    script.write_text(json.dumps([{"calls": [WRITE]}]))
    assert "replies.json ran out: the run asked for reply 2" in chat.failure()


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ('\n{"text": "a",}', "line 2, column 14"),
        ('"hello"', "reply 2 must be an object"),
        ('{"txt": "a"}', 'reply 2 has the unknown key "txt"'),
        ('{"calls": [{"arguments": {}}]}', 'reply 2, call 1 needs the "name"'),
        ('{"calls": [{"name": "a", "arguments": "{}"}]}', '"arguments" must be an object'),
    ],
)
def test_a_bad_script_names_the_place_before_any_call_runs(chat, script, second, words):
    script.write_text(f"[{json.dumps({'calls': [WRITE]})}, {second}]")
    message = chat.failure()
    assert "replies.json" in message and words in message
    chat.box.sh("test ! -e note")


def test_a_script_may_have_replies_for_each_agent(chat, script):
    script.write_text(json.dumps({"Bo": [{"text": "other"}], "Ada": [{"text": "mine"}]}))
    assert chat.run()["text"] == "mine"
    script.write_text(json.dumps({"Bo": []}))
    assert 'no replies for the agent "Ada"' in chat.failure()
