"""Files and images that are attached to a message."""

import base64
import json
import os
import re

import pytest
from loop.chat_server import KEY, ChatServer, answer
from loop.strict_apis import ADAPTIVE, check_any_api
from loop.test_providers import OK
from loop.test_runs import finish, start
from loop.test_steering import held
from node import Node

ENCODED = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)
PNG = base64.b64decode(ENCODED)


@pytest.fixture(scope="module")
def server():
    with ChatServer(check=check_any_api) as running:
        yield running


@pytest.fixture(scope="module")
def node(server):
    config = '[secrets.chance]\nenv = "CHANCE"\n'
    for name in "anthropic", "openai", "gemini", "mock":
        url = server.url.removesuffix("/v1") if name in ("anthropic", "gemini") else server.url
        config += f'[providers.{name}]\nbase_url = "{url}"\napi_key_env = "MOCK_KEY"\n'
    config += 'api = "openai-chat"\n'
    # The secret occurs in the picture's base64, which redaction must leave alone.
    with Node(config, env={"MOCK_KEY": KEY, "CHANCE": ENCODED[30:54]}) as running:
        yield running


@pytest.fixture
def dot(tmp_path):
    (tmp_path / "dot é.png").write_bytes(PNG)
    return tmp_path / "dot é.png"


def sent(chat):
    return json.dumps(chat.server.requests[-1], ensure_ascii=False)


def paths(chat):
    return re.findall(r"\[Attached: (.*?), \d+ bytes\]", sent(chat))


@pytest.mark.parametrize(
    "provider, model",
    [("anthropic", ADAPTIVE), ("openai", "gpt-5"), ("gemini", "gemini-2.5-pro"), ("mock", "m")],
)
def test_an_image_is_shown_on_each_api_also_in_the_next_run(chat, dot, provider, model):
    chat.declare(provider=provider, model=model)
    reply = OK.get(provider, answer("ok"))
    end = chat.run(reply, flags=("--attach", dot))
    assert end["status"] == "completed" and sent(chat).count(ENCODED) == 1
    chat.run(reply, flags=("--chat", end["chat"]))
    assert sent(chat).count(ENCODED) == 1


def test_files_of_one_name_are_both_kept_and_follow_the_chat(chat, node, dot, tmp_path):
    other = tmp_path / "more" / dot.name
    other.parent.mkdir()
    other.write_bytes(os.urandom(3 << 20))
    end = chat.run(answer("ok"), flags=("--attach", dot, "--attach", other))
    first, second = paths(chat)
    assert chat.box.exec("cat", first, second).stdout == PNG + other.read_bytes()
    assert len(sent(chat)) < 100_000

    flags = ("--chat", end["chat"])
    chat.box.exec("sh", "-c", 'rm "$0"; echo mine > "$1"', first, second)
    chat.run(answer("ok"), flags=flags)
    assert chat.box.exec("test", "-e", first, check=False).returncode == 1

    node.cli("sandbox", "fork", chat.box.name, fork := chat.box.name + "-fork")
    chat.server.expect(answer("ok"))
    node.cli("run", "-s", fork, *flags, "again")
    assert node.cli("exec", "-s", fork, "--", "cat", first, second).stdout == PNG + b"mine\n"
    node.cli("sandbox", "rm", fork)


def test_a_sent_image_outlasts_a_rewind_and_an_export(chat, node, dot, tmp_path):
    reply, released = held("first")
    client, run = start(chat, reply, answer("second"))
    assert chat.server.hanging.wait(60)
    node.cli("runs", "send", run, "look", "--attach", dot)
    released.set()
    end = finish(client)[-1]
    assert ENCODED in sent(chat)
    node.cli("runs", "rewind", run, "--step", "1")
    node.cli("sandbox", "export", chat.box.name, tmp_path / "box.tar")
    with Node(node.config.read_text(), env={"MOCK_KEY": KEY, "CHANCE": "unrelated"}) as far:
        far.cli("sandbox", "import", "new", tmp_path / "box.tar", "--trust")
        chat.server.expect(answer("ok"))
        far.cli("run", "-s", "new", "--chat", end["chat"], "again")
        assert ENCODED in sent(chat)
        assert far.cli("exec", "-s", "new", "--", "cat", *paths(chat)).stdout == PNG


def test_what_cannot_be_attached_is_refused_before_a_run_starts(chat, node, dot, tmp_path):
    with open(tmp_path / "huge", "wb") as huge:
        huge.truncate(1 << 36)
    os.mkfifo(tmp_path / "fifo")
    for files, words in [
        ([tmp_path / "huge"], "16 MiB"),
        ([dot] * 21, "20 files"),
        ([tmp_path / "absent"], "No such file"),
        ([tmp_path], "not a regular file"),
        ([tmp_path / "fifo"], "not a regular file"),
    ]:
        flags = [word for file in files for word in ("--attach", file)]
        assert words in node.refusal("run", "-s", chat.box.name, *flags, "go")
    assert node.json("runs", "list", "-s", chat.box.name) == []
