"""Pictures and sounds that a model generates in its reply."""

import base64
import io
import re
import wave

import pytest
from loop.chat_server import KEY, ChatServer, answer, delta, ending, stream
from loop.hooks.hooked import hooks
from loop.strict_apis import check_any_api, gemini, responses
from node import Node

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 3
SAID = {"type": "message", "content": [{"type": "output_text", "text": "Here."}]}


def encode(data):
    return base64.b64encode(data).decode()


def inline(media_type, data):
    return {"inlineData": {"mimeType": media_type, "data": encode(data)}}


def drawn(url):
    picture = {"type": "image_url", "image_url": {"url": url}}
    return stream(delta(content="Here."), delta(images=[picture]), *ending("stop"))


def data_url(data):
    return f"data:image/png;base64,{encode(data)}"


@pytest.fixture(scope="module")
def server():
    with ChatServer(check=check_any_api) as running:
        yield running


@pytest.fixture(scope="module")
def node(server):
    config = f"""
        [providers.gemini]
        base_url = "{server.url.removesuffix("/v1")}"
        api_key_env = "MOCK_KEY"
        [providers.openai]
        base_url = "{server.url}"
        api_key_env = "MOCK_KEY"
        [providers.mock]
        api = "openai-chat"
        base_url = "{server.url}"
    """
    with Node(config, env={"MOCK_KEY": KEY}) as running:
        yield running


def saved(chat, end, text, extension):
    """The bytes of the one file that the answer names after that text."""
    named = re.fullmatch(rf"{text}Generated file: (~/media/\S+\.{extension})", end["text"])
    assert end["status"] == "completed" and named, end
    return chat.box.exec("sh", "-c", f"cat {named[1]}").stdout


PICTURES = {
    "gemini": gemini(
        {**inline("image/png", b"a draft"), "thought": True},
        {"text": "Here."},
        {**inline("image/png", PNG), "thoughtSignature": "s"},
    ),
    "openai": responses(
        {"type": "image_generation_call", "result": encode(PNG), "output_format": "png"}, SAID
    ),
    "mock": drawn(data_url(PNG)),
}
PLAIN = {"gemini": gemini({"text": "ok"}), "openai": responses(SAID), "mock": answer("ok")}


@pytest.mark.parametrize("provider", PICTURES)
def test_a_picture_is_saved_and_the_person_and_the_model_learn_where(chat, provider):
    chat.declare(hooks(tools="def before(t, call): return t.Deny('No.')"), provider=provider)
    end = chat.run(PICTURES[provider])
    assert "".join(event["text"] for event in chat.seen("text.delta")) == end["text"]
    chat.run(PLAIN[provider], flags=("--chat", end["chat"]))
    assert end["text"].split()[-1] in str(chat.server.requests[-1])
    assert saved(chat, end, "Here.\n\n", "png") == PNG


def test_the_pieces_of_a_sound_become_one_wav_file(chat):
    pieces = [b"\1\2\3\4", b"\5\6"]
    chat.declare(modalities=["text", "audio"])
    spoken = [delta(audio={"data": encode(piece), "transcript": "La"}) for piece in pieces]
    from_chat = saved(chat, chat.run(stream(*spoken, *ending("stop"))), "LaLa\n\n", "wav")
    assert chat.server.requests[-1]["audio"]["format"] == "pcm16"
    chat.declare(provider="gemini")
    parts = [inline("audio/L16;codec=pcm;rate=16000", piece) for piece in pieces]
    from_gemini = saved(chat, chat.run(gemini(*parts)), "", "wav")
    for data, rate in (from_chat, 24000), (from_gemini, 16000):
        with wave.open(io.BytesIO(data)) as sound:
            assert (sound.getparams()[:4], sound.readframes(9)) == (
                (1, 2, rate, 3),
                b"".join(pieces),
            )


def test_a_file_that_the_provider_keeps_is_named_by_its_url(chat):
    url = "https://files.example/a.png"
    assert chat.run(drawn(url))["text"] == f"Here.\n\nGenerated file: {url}"


def test_a_file_that_cannot_be_saved_stays_in_an_event(chat):
    chat.box.sh("touch media")
    end = chat.run(drawn(data_url(PNG)))
    assert end["status"] == "completed" and "Not a directory" in end["text"]
    events = chat.box.node.json("runs", "show", end["run"])["events"]
    [kept] = [event for event in events if event["type"] == "media.unsaved"]
    assert (kept["media_type"], kept["data"]) == ("image/png", encode(PNG))


def test_the_file_of_an_ephemeral_sandbox_outlasts_it_as_an_artifact(node, server):
    program = node.dir / "drawing/programs/splox/main.py"
    program.parent.mkdir(parents=True)
    program.write_text("from splox import agent\nagent('Ada', model='m', provider='mock')\n")
    server.expect(drawn(data_url(PNG)))
    shown = node.cli("run", "--harness", node.dir / "drawing", "go").stdout.decode()
    [artifact] = node.json("artifact", "list")
    assert f"~/media/{artifact['name']}" in shown
    assert node.cli("artifact", "get", artifact["id"], "-").stdout == PNG
