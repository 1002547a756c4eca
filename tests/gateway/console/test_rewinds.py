"""Rewinding a run in the console, forking it, and undoing a rewind."""

import pytest
from gateway.console.scenes import step
from loop.chat_server import answer
from node import Sandbox
from supervisor.checkpoints.agents import create, told, work

pytestmark = pytest.mark.peers


def test_a_step_is_forked_rewound_to_and_the_rewind_undone(page, box, server):
    run = work(server, box, "echo one | tee f", "echo two | tee f")["run"]
    page.open(f"runs/{run}")
    page.shows(".facts", run)
    page.press("Fork", step(1))
    page.do("dialog input", "fill", "dev")
    page.press("Fork", "dialog")
    page.shows("dialog .error", "exists already")
    page.do("dialog input", "fill", "twin")
    page.press("Fork", "dialog")
    page.shows(".note", "Forked at step 1")
    assert (Sandbox(box.node, "twin").sh("cat f"), box.sh("cat f")) == ("one\n", "two\n")
    server.expect(answer("done"))
    page.press("Resume")
    page.shows(".end", "completed")
    assert told(server) == ["go", "one"]

    page.do(f".note a:text-is('{run}')", "click")
    page.shows(".facts", run)
    page.press("Rewind", step(1))
    page.press("Rewind", "dialog")
    page.shows(".note", "Rewound to step 1")
    assert box.sh("cat f") == "one\n"
    page.press("Undo rewind")
    page.press("Undo", "dialog")
    page.shows(".note", "Rewound to step 3")
    assert box.sh("cat f") == "two\n"


def test_an_undo_names_the_later_work_that_it_takes_back(page, node, server):
    box = create(node, "undone")
    run = work(server, box, "echo one > f", "echo two > f")["run"]
    rewound = node.json("runs", "rewind", run, "--step", "1")["run"]
    page.open(f"runs/{rewound}")
    page.press("Undo rewind")
    page.shows("dialog .primary:enabled")
    assert not page.do("dialog li", "count")
    page.press("Undo", "dialog")
    page.shows(".note", "Rewound to step 3")
    work(server, box, "echo three > f", message="In between.")

    page.open(f"runs/{rewound}")
    page.shows(".facts", rewound)
    page.press("Undo rewind")
    page.shows("dialog li", "In between.")
    work(server, box, "echo four > f", message="While it asks.")
    page.press("Undo", "dialog")
    page.shows("dialog .error", "More has happened")
    page.shows("dialog li", "While it asks.")
    assert box.sh("cat f") == "four\n"
    page.press("Undo", "dialog")
    page.shows(".note", "Rewound to step 3")
    assert box.sh("cat f") == "two\n"
    page.press("Undo rewind")
    page.press("Undo", "dialog")
    page.do("dialog", "waitFor", {"state": "detached"})
    assert box.sh("cat f") == "four\n"

    page.open(f"runs/{run}")
    page.shows(".facts", run)
    page.press("Rewind", step(1))
    page.shows("dialog li", "In between.")
    page.press("Close", "dialog")


def test_going_back_closes_the_dialog_of_the_former_run(page, box, server):
    runs = [work(server, box, f"echo {word} > f")["run"] for word in ("one", "two")]
    for run in runs:
        page.open(f"runs/{run}")
        page.shows(".facts", run)
    page.press("Rewind", step(1))
    page.shows("dialog", "Rewind to step 1?")
    page.script("history.back()")
    page.shows(".facts", runs[0])
    assert not page.do("dialog[open]", "count")
