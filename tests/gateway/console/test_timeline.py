"""How the console shows a run's steps, calls and child runs."""

import re
import threading

import pytest
from gateway.console.scenes import MARKUP, start, status, step
from loop.chat_server import answer, delta, ending, shell, stream, use
from loop.obedient import do, obey

pytestmark = pytest.mark.peers


def test_a_timeline_has_calls_durations_tokens_sub_agents_and_diffs(page, box, server):
    server.expect(
        shell("printf 'a\\nb\\n' | tee notes; sleep 0.2; exit 3"),
        use(("helper", {"prompt": "Change it."})),
        shell("sed -i s/b/c/ notes"),
        answer("Changed."),
        answer("All done."),
    )
    events = box.run("Take notes.")
    page.open("runs")
    page.do(".run:has-text('Take notes.')", "click")
    page.shows(".end", "completed")
    assert "100 in · 7 out · cost unknown" in page.text(step(1))
    page.shows(".facts", "500 in · 35 out")
    assert "All done." in page.text(step(3))

    took = next(event["duration_ms"] for event in events if event.get("role") == "tool")
    seconds = page.script(f"({took} / 1000).toFixed(1)")  # Python rounds a half differently.
    page.lists(f"{step(1)} >> .took", [f"{took} ms" if took < 1000 else f"{seconds} s"])
    assert "exit 3" in page.text(f"{step(1)} >> .state")
    page.do(f"{step(1)} >> .call summary", "click")
    assert "stdout\na\nb\n" in page.text(f"{step(1)} >> .result")

    page.lists(f"{step(1)} >> .patch .added span", ["+a", "+b"])
    page.lists(f"{step(2)} >> .patch span", ["@@ -1,2 +1,2 @@", " a", "-b", "+c"])
    page.do(".agent > summary b:text-is('Helper')", "click")
    page.shows(".agent .end", "200 in · 14 out")
    assert "sed -i s/b/c/ notes" in page.text(".agent .timeline")
    assert re.fullmatch(r"[\d.]+ m?s", page.text(".agent .state"))
    page.fits_a_phone()


def test_children_hang_below_the_calls_that_made_them_to_any_depth(page, node, server):
    program = """
        from splox import agent
        common = dict(model="m", provider="mock", tools=["ask"])
        agent("Ada", agents=[agent("Helper", **common)], **common)
    """
    tool = """
        from splox import program
        async def each(prompts: list[str]):
            return [await program()["Helper"].arun(p) for p in prompts]
    """
    box = node.sandbox(harness={"programs/splox/main.py": program, "tools/ask.py": tool})
    server.expect(*[obey] * 20)
    deep = do(("ask__each", {"prompts": [do(("ask__each", {"prompts": [MARKUP]}))]}))
    message = do(("ask__each", {"prompts": ["one", "fail"]}), ("helper", {"prompt": deep}))
    page.open(f"runs/{box.run(message)[0]['run']}")
    page.shows(".agent .agent .agent > summary", MARKUP)
    outline = """(function below(timeline) {
        return [...timeline?.querySelectorAll(":scope > .step > .body > .branch") ?? []].map((b) =>
          [b.previousSibling.querySelector("b").innerText, [...b.children].map((run) =>
            [run.querySelector(":scope > summary .badge")?.innerText,
              ...below(run.querySelector(".timeline"))])]);
      })(document.querySelector(".page > .timeline"))"""
    deepest = ["completed", ["ask__each", [["completed"]]]]
    tree = [
        ["ask__each", [["completed"], ["failed"]]],
        ["helper", [["completed", ["ask__each", [deepest]]]]],
    ]
    page.gives(outline, tree)
    assert not page.do(".planted", "count")
    page.fits_a_phone()


def test_a_reply_shows_as_it_streams_and_a_run_is_cancelled_and_resumed(page, box, server):
    seen = threading.Event()

    def stammer(handler):
        while not seen.wait(0.05):
            handler.chunk(delta(content="hm "))

    run = start(server, box, stream(stammer, *ending("stop")), answer("Back again."))
    page.open(f"runs/{run}")
    page.shows(".draft", "hm hm")
    page.press("Cancel")
    page.shows(".end", "cancelled")
    seen.set()
    assert status(box.node, run) == "cancelled"
    page.press("Resume")
    page.shows(".end", "completed")
    page.lists(".step .text", ["Back again."])


def test_a_thinking_step_is_shown_as_text_and_is_no_step(page, sandbox, server):
    program = "from splox import agent\nagent('Ada', model='m', provider='mock', thinking=True)"
    box = sandbox(harness={"programs/splox/main.py": program})
    server.expect(answer(MARKUP), answer("done"))
    page.open(f"runs/{box.run('go')[0]['run']}")
    page.shows(".end", "200 in · 14 out")
    page.shows(".aside", "Thinking · mock/m")
    page.shows(".aside", MARKUP)
    assert page.do("li.step", "count") == 1 and not page.do(".planted", "count")
