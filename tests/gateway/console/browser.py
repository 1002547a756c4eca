"""Headless Chromium, driven through driver.mjs."""

import contextlib
import json
import subprocess
from pathlib import Path

from gateway.http.gateway_node import MODULES, NODE_JS
from node import eventually


class Browser:
    """A page's parts come in any order, so `shows`, `lists` and `gives` wait for what they expect.

    Read something at once only if it is drawn together with what was waited for.
    """

    def __init__(self, process, origin):
        self.process, self.origin = process, origin
        self.requests, self.faults = [], []

    def do(self, selector, method, *arguments):
        print(json.dumps([selector, method, *arguments]), file=self.process.stdin, flush=True)
        reply = json.loads(self.process.stdout.readline())
        self.requests += reply["requests"]
        self.faults += reply["faults"]
        assert "error" not in reply, f"{reply['error']}\n{self.faults}"
        return reply.get("value")

    def load(self):
        self.do(None, "goto", f"{self.origin}/")

    def open(self, route):
        """Returns once the former page has gone, which is a moment after the address changes."""
        self.script(f"""new Promise((done) => {{
            const url = {json.dumps(f"{self.origin}/#/{route}")};
            if (location.href === url) return done();
            addEventListener("hashchange", ({{newURL}}) => newURL === url && done());
            location.assign(url);
          }})""")

    def sign_in(self, key):
        self.do("#sign-in input", "fill", key)
        self.press("Sign in")

    def press(self, label, within="body"):
        self.do(f"{within} >> button:text-is('{label}')", "click")

    def text(self, selector):
        return self.do(selector, "innerText")

    def shows(self, selector, text=""):
        self.do(f"{selector}:has-text({text!r}) >> nth=0", "waitFor")

    def lists(self, selector, texts):
        becomes(lambda: self.do(selector, "allInnerTexts"), texts)

    def script(self, expression):
        return self.do(None, "evaluate", expression)

    def gives(self, expression, value):
        becomes(lambda: self.script(expression), value)

    def fits_a_phone(self):
        self.do(None, "setViewportSize", {"width": 360, "height": 700})
        try:
            self.gives("innerWidth", 360)
            assert self.script("document.documentElement.scrollWidth") <= 360
        finally:
            self.do(None, "setViewportSize", {"width": 1280, "height": 1000})


def becomes(read, expected):
    try:
        eventually(lambda: read() == expected)
    except AssertionError:
        assert read() == expected
        raise


@contextlib.contextmanager
def open_browser(origin=""):
    command = [NODE_JS, Path(__file__).with_name("driver.mjs"), MODULES]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as js:
        yield Browser(js, origin)
