"""The console's plots and buttons for a sandbox."""

import re

import pytest
from node import Sandbox, eventually

pytestmark = pytest.mark.peers


def test_the_plots_follow_what_a_sandbox_uses(page, node):
    busy = node.sandbox()
    page.open(f"sandboxes/{busy.name}")
    page.shows(".memory b", "iB")
    busy.sh("python3 -c 'held = b\"x\" * (100 << 20)\nwhile True: pass' &> /dev/null &")
    eventually(lambda: re.fullmatch(r"1\d\d(\.\d)? MiB", page.text(".memory b")))
    eventually(lambda: int(page.text(".cpu b").rstrip("%") or 0) >= 10)
    points = page.do(".memory polyline", "getAttribute", "points").split()
    (x0, y0), (x1, y1) = (map(float, points[at].split(",")) for at in (0, -1))
    assert x1 > x0 and y1 < y0 - 30
    page.press("Stop")
    page.press("Stop", "dialog")
    page.shows(".badge", "stopped")
    assert busy.info()["state"] == "stopped"


def test_a_sandbox_is_forked_and_restored(page, node):
    box = node.sandbox()
    node.cli("checkpoint", "create", box.name, "clean")
    box.sh("touch later")
    page.open(f"sandboxes/{box.name}")
    page.shows(".rows", "clean")
    for verb in ("Fork", "Restore"):
        page.press(verb)
        page.press(verb, "dialog")
        page.do("dialog", "waitFor", {"state": "detached"})
    assert "later" in Sandbox(node, f"{box.name}-fork").sh("ls") and "later" not in box.sh("ls")
