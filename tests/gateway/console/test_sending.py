"""The box that sends a message to a run in progress."""

import pytest
from gateway.console.scenes import MARKUP, start
from loop.chat_server import answer, shell

pytestmark = pytest.mark.peers


def test_a_message_reaches_the_model_and_a_refused_one_stays_in_the_box(page, box, server):
    run = start(server, box, shell("true risky"), shell("true risky again"), answer("ok"))
    page.open(f"runs/{run}")
    page.shows(".approval", "risky")
    page.do(".send input", "fill", MARKUP)
    page.press("Send")
    page.shows(".timeline", MARKUP)
    page.gives("document.querySelector('.send input').value", "")
    page.fits_a_phone()
    page.press("Approve")
    page.shows(".approval", "again")
    assert server.requests[-1]["messages"][-1] == {"role": "user", "content": MARKUP}
    assert page.do(".planted", "count") == 0

    page.do(".send input", "fill", "too late")
    page.press("Approve")
    page.shows(".end", "completed")
    page.press("Send")
    page.shows(".send .error", "has ended")
    assert page.do(".send input", "inputValue") == "too late"
