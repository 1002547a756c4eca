"""compute_computer with real Xvfb, xdotool and Chromium."""

import base64
import itertools
import json
import shlex
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from node import eventually

HERE = Path(__file__).parent
NUMBERS = itertools.count()


def act(box, action, *flags, **arguments):
    return box.ok("compute_computer", *flags, action=action, **arguments)


def png_size(image):
    data = base64.b64decode(image["data"])
    assert image["media_type"] == "image/png" and data.startswith(b"\x89PNG\r\n\x1a\n")
    return struct.unpack(">II", data[16:24])


def desktops(box):
    jobs = box.ok("compute_job", action="list")["jobs"]
    return [job for job in jobs if "Xvfb" in job["command"] and job["status"] == "running"]


class Page:
    """A new tab with recorder.html. Its text field covers the top left of the window."""

    def __init__(self, box):
        self.box, self.name = box, f"page-{next(NUMBERS)}"
        self.opened = act(box, "open_url", url=f"http://127.0.0.1:8001/?{self.name}")
        self.shows(text="")

    def do(self, action, **arguments):
        return act(self.box, action, screenshot=False, **arguments)

    def shows(self, **wanted):
        seen = {}

        def arrived():
            seen.update(json.loads(self.box.exec("cat", self.name, check=False).stdout or "{}"))
            return all(seen.get(key) == value for key, value in wanted.items())

        try:
            eventually(arrived, gap=0.05)
        except AssertionError:
            assert {key: seen.get(key) for key in wanted} == wanted
            raise


def serve_recorder(box):
    for name in "recorder.py", "recorder.html":
        box.ok("compute_write_file", path=name, content=(HERE / name).read_text())
    box.ok("compute_exec", command="python3 recorder.py", background=True)
    box.sh("until curl -s 127.0.0.1:8001; do sleep 0.05; done")


@pytest.fixture(scope="module")
def browser(box):
    serve_recorder(box)
    return box


@pytest.fixture
def page(browser):
    return Page(browser)


def test_the_mouse_clicks_drags_and_scrolls_where_it_is_told(page):
    assert png_size(page.opened["images"][0]) == (1280, 800)
    moved = page.do("move", x=1279, y=799)
    assert moved == {"window": "Enregistré - Chromium", "x": 1279, "y": 799}
    page.shows(pointer=[1279, 799])
    page.do("click", x=700, y=300, button="right")
    page.do("click", x=710, y=400, button="middle", keys=["ctrl", "shift"])
    page.do("click", x=720, y=500, clicks=2)
    page.do("drag", x=900, y=700, to_x=803, to_y=255)
    page.shows(
        mouse=[
            ["mousedown", 700, 300, 2],
            ["mouseup", 700, 300, 2],
            ["mousedown", 710, 400, 1, "ctrl", "shift"],
            ["mouseup", 710, 400, 1, "ctrl", "shift"],
            *[["mousedown", 720, 500, 0], ["mouseup", 720, 500, 0]] * 2,
            ["dblclick", 720, 500, 0],
            ["mousedown", 900, 700, 0],
            ["mouseup", 803, 255, 0],
        ]
    )
    for direction, amount, place in [
        ("down", 5, [0, 600]),
        ("right", 3, [360, 600]),
        ("up", 1, [360, 480]),
        ("left", 2, [120, 480]),
    ]:
        page.do("scroll", x=900, y=600, direction=direction, amount=amount)
        page.shows(scroll=place)
    page.do("scroll", amount=1)  # Where the pointer is.
    page.shows(scroll=[120, 600])


def test_code_gets_the_caption_of_a_screenshot(page):
    code = """from tools.compute import compute_computer
print(compute_computer(action="screenshot", target="sandbox"))"""
    caption = "Screenshot (1280x800px) of Enregistré - Chromium\n"
    eventually(lambda: page.box.sh("python3 -", stdin=code) == caption)


def test_text_arrives_as_it_was_given(page):
    ascii_text = "--help key $(id) " + "".join(map(chr, range(32, 127)))
    foreign = "\ufeffÉté Ça ß İı Ωω Жж שלום 한글 e\u0301 €\u00a0“🙂👩‍💻”"
    many = "".join(map(chr, range(0x4E00, 0x4E00 + 80)))  # More than there are spare keys for.
    page.do("click", x=300, y=300)
    page.do("type", text=f"{ascii_text}\r\n\t{foreign}\n{many}é\r")
    page.do("click", x=900, y=600)
    page.do("type", text="!")  # It would reach the field if the click were held up.
    page.do("click", x=300, y=450)
    page.do("type", text=".")
    page.shows(text=f"{ascii_text}\n\t{foreign}\n{many}é\n.")


def test_keys_are_pressed_by_their_usual_names_and_a_wrong_one_presses_none(page):
    page.do("click", x=300, y=300)
    wrong = page.box.error("compute_computer", action="key", key="x ctrl+Entr")
    assert wrong["kind"] == "invalid_arguments"
    assert 'there is no key "Entr". Did you mean "enter"?' in wrong["message"]
    page.box.sh("DISPLAY=:20 xdotool keydown shift")  # As a cancelled call may leave it.
    page.do("key", key="a B + < Space ENTER Backspace ArrowLeft page_up F2 esc")
    page.do("hotkey", keys="Ctrl + A")
    page.do("hotkey", keys=["ctrl", "shift", "Home"])
    keys = "a,shift+B,shift++,shift+<, ,Enter,Backspace,ArrowLeft,PageUp,F2,Escape,ctrl+a"
    page.shows(keys=[*keys.split(","), "ctrl+shift+Home"], text="aB+< ")


@pytest.mark.parametrize(
    "arguments, words",
    [
        (dict(action="click", x=5), '"click" needs y'),
        (dict(action="click", x=1280, y=0), "1279"),
        (dict(action="drag", x=0, y=0), "needs to_x and to_y"),
        (dict(action="type", text="a", x=1, y=1), '"type" does not take x or y'),
        (dict(action="type", text="a" * 2001), "at most 2,000"),
        (dict(action="type", text="a\x1b"), "U+001B"),
        (dict(action="key", key=" "), "The space bar is Space"),
        (dict(action="key", key="a " * 201), "1 to 200"),
        (dict(action="hotkey", keys="ctrl+"), 'no key "ctrl+"'),
        (dict(action="key", key="é"), 'use "type"'),
        (dict(action="key", keys="Tab"), "It takes `key`"),
        (dict(action="open"), '"open" needs command'),
        (dict(action="open", url="http://127.0.0.1/"), 'Use the action "open_url"'),
        (dict(action="screenshot", target="ssh:build"), "only the sandbox has a desktop"),
        (dict(action="vnc_url", expires_in_seconds=86401), "86400"),
        (dict(action="open_url", url="--incognito"), "starts with http://"),
    ],
)
def test_a_mistake_is_named(box, arguments, words):
    error = box.error("compute_computer", **arguments)
    assert error["kind"] == "invalid_arguments" and words in error["message"]


def test_a_program_is_opened_and_one_that_fails_says_why(sandbox):
    box = sandbox()
    script = 'read -r line; echo "$line" > typed'
    opened = act(
        box,
        "open",
        command=f"LANG=C.UTF-8 xterm -T Term -geometry +0+0 -e sh -c {shlex.quote(script)}",
    )
    assert opened["window"] == "Term"
    assert act(box, "open", command="xterm -T Other -geometry +700+400")["window"] == "Other"
    assert act(box, "click", x=100, y=100)["window"] == "Term"
    assert box.sh("DISPLAY=:20 xdotool get_num_desktops") == "1\n"
    act(box, "type", text="-n Été\n")
    assert box.ok("compute_job", job=opened["job"], action="wait")["exit_code"] == 0
    assert box.sh("cat typed") == "-n Été\n"
    failed = box.error("compute_computer", action="open", command="no-such-program")
    assert "status 127" in failed["message"] and "no-such-program" in failed["message"]


def test_runs_share_one_desktop_which_outlives_them_and_comes_back(sandbox):
    box = sandbox()
    with ThreadPoolExecutor() as pool:
        shots = list(pool.map(lambda run: act(box, "screenshot", "--run", run), "abc"))
    assert [(shot["window"], png_size(shot["images"][0])) for shot in shots] == [
        (None, (1280, 800))
    ] * 3
    (first,) = desktops(box)
    act(box, "open", command="xterm -T Kept")

    box.node.kill()  # Which ends every run and tool host.
    box.node.start()
    assert act(box, "screenshot")["window"] == "Kept"
    box.ok("compute_job", job=first["job"], action="kill")
    assert act(box, "screenshot")["window"] is None and len(desktops(box)) == 1


def test_desktop_and_browser_start_on_a_disk_that_was_saved_while_they_ran(sandbox):
    box = sandbox()
    serve_recorder(box)
    Page(box)
    box.node.cli("checkpoint", "create", box.name, "open")
    box.node.cli("checkpoint", "restore", box.name, "open")
    box.sh("test -L .config/chromium/SingletonLock && echo 1 > /tmp/.X20-lock")
    serve_recorder(box)
    assert Page(box).opened["window"] == "Enregistré - Chromium"


def test_a_missing_program_is_named_with_the_way_to_get_it(sandbox):
    box = sandbox()
    box.sh("rm /usr/bin/xdotool /usr/bin/Xvfb", user="root")  # From its overlay only.
    message = box.error("compute_computer", action="screenshot")["message"]
    assert "lacks Xvfb, xdotool" in message and "`splox-node image build desktop`" in message


def test_a_hook_that_denies_commands_also_denies_opening_them(sandbox):
    hook = """
        def before(t, call):
            if call["name"] == "compute_exec" and "xterm" in call["args"]["command"]:
                return t.Deny("no terminals")
            return t.USE_DEFAULT
        """
    box = sandbox(harness={"hooks/tools.py": hook})
    error = box.error("compute_computer", action="open", command="xterm")
    assert error["kind"] == "denied" and "no terminals" in error["message"]
