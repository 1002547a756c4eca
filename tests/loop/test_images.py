"""Pictures in a tool's result."""

import base64
import json

from loop.chat_server import answer, use

GIF = base64.b64encode(b"GIF89a\1\0\1\0\0\0\0;").decode()
READ = ("compute_read_file", {"path": "dot.gif"})


def test_an_image_follows_the_results_of_its_round_also_in_a_later_run(chat):
    chat.box.sh(f"echo {GIF} | base64 -d > dot.gif")
    end = chat.run(use(READ, ("compute_exec", {"command": "true"})), answer("A dot."))
    sent = chat.server.requests[-1]["messages"]
    assert [message["role"] for message in sent[-3:]] == ["tool", "tool", "user"]
    label, image = sent[-1]["content"]
    assert sent[-3]["tool_call_id"] in label["text"]
    assert image == {"type": "image_url", "image_url": {"url": f"data:image/gif;base64,{GIF}"}}
    assert GIF not in "".join(chat.server.results())

    chat.run(answer("Still a dot."), flags=("--chat", end["chat"]))
    assert chat.server.requests[-1]["messages"][: len(sent)] == sent


def test_compute_view_shows_the_picture_and_gives_code_its_caption(chat):
    chat.box.sh(f"echo {GIF} | base64 -d > dot.gif")
    code = "from tools.compute import compute_view; compute_view('dot.gif')"
    for call in ("compute_view", {"path": "dot.gif"}), ("compute_python", {"code": code}):
        chat.run(use(call), answer("A dot."))
        [result] = chat.server.results()
        assert "dot.gif (image/gif, 14 bytes)" in result and GIF not in result
        assert GIF in chat.server.requests[-1]["messages"][-1]["content"][-1]["image_url"]["url"]
    assert json.loads(result)["value"] == "'dot.gif (image/gif, 14 bytes)'"


def test_the_terminal_shows_no_base64(chat):
    chat.box.sh(f"echo {GIF} | base64 -d > dot.gif")
    chat.server.expect(use(READ), answer("A dot."))
    shown = chat.box.node.cli("run", "-s", chat.box.name, "go").stdout.decode()
    assert "image/gif" in shown and GIF not in shown


def test_what_a_provider_would_refuse_is_not_sent_as_an_image(chat):
    images = [
        "a.png",
        {"media_type": "image/bmp", "data": GIF},
        {"media_type": "image/png", "data": "?"},
    ]
    chat.declare(
        {"tools/art.py": f"def draw() -> dict: return {{'images': {images}}}"}, tools=["art"]
    )
    chat.run(use(("art__draw", {})), answer("ok"))
    last = chat.server.requests[-1]["messages"][-1]
    name, bitmap, broken = json.loads(last["content"])["images"]
    assert (last["role"], name) == ("tool", "a.png")
    assert "not PNG" in bitmap["data"] and "not base64" in broken["data"]
