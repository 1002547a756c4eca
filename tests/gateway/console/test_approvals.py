"""How the console shows the calls that wait for an approval, and decides them."""

import json

import pytest
from gateway.console.scenes import ASK, start
from loop.chat_server import answer, shell, use
from loop.obedient import do, obey
from node import eventually

pytestmark = pytest.mark.peers


def test_a_call_is_shown_exactly_and_is_denied_or_approved(page, box, server):
    exact = {"command": "touch risky-1 #\u202e", "timeout": 1, "env": {"N": "x" * 400}}
    run = start(server, box, use(("compute_exec", exact)), shell("touch risky-2"), answer("ok"))
    page.open(f"runs/{run}")
    shown = page.text(".approval")
    assert "<i>sure</i>?" in shown and "risky-1 #\\u202e" in shown and "x" * 400 in shown
    page.press("Deny")
    page.do("dialog input", "fill", "Not today.")
    page.press("Deny", "dialog")
    page.shows(".approval", "risky-2")
    assert "Not today." in server.results()[0]
    page.press("Approve")
    page.shows(".end", "completed")
    assert box.sh("ls r*-?") == "risky-2\n"


def test_a_double_click_approves_only_the_call_that_was_seen(page, box, server):
    calls = [("compute_exec", {"command": f"touch risky_{name}"}) for name in ("seen", "unseen")]
    run = start(server, box, use(*calls), answer("ok"))
    page.open(f"runs/{run}")
    page.shows(".approval", "risky_seen")
    page.script("""new MutationObserver(() => {
        const left = document.querySelector(".approval .primary");
        if (left && !left.closest(".approvals").innerText.includes("risky_seen")) {
          window.wasHeld ??= left.matches(":disabled");
        }
      }).observe(document.querySelector(".approvals"), {childList: true}), 0""")
    page.press("Approve", ".approval:has-text('risky_seen')")
    page.do(".approval:has-text('risky_seen')", "waitFor", {"state": "detached"})
    page.do(".approval:has-text('risky_unseen') .primary:enabled", "hover")
    assert page.script("window.wasHeld")
    for half in ("down", "up"):  # However late it comes, this is a double click's second click.
        page.do("mouse", half, {"clickCount": 2})
    page.press("Deny")
    page.press("Deny", "dialog")
    page.shows(".end", "completed")
    assert box.sh("ls r*seen") == "risky_seen\n"


def test_a_hidden_tabs_title_counts_the_approvals(page, box, server):
    page.open("runs")
    page.script("Object.defineProperty(document, 'hidden', {value: true, configurable: true}), 0")
    try:
        for _ in range(2):  # A refresh that had begun could see the first.
            run = start(server, box, shell("true risky"), answer("ok"))
            eventually(lambda: page.do(None, "title").startswith("(1) "))
            box.node.cli("runs", "cancel", run)
            eventually(lambda: not page.do(None, "title").startswith("("))
    finally:
        page.script("delete document.hidden")


def test_runs_that_wait_or_work_stay_listed_behind_200_newer_ones(page, node, server):
    program = """
        from splox import agent
        common = dict(model="m", provider="mock", tools=["ask", "system:compute"])
        agent("Ada", agents=[agent("Helper", **common)], **common)
    """
    tool = """
        from splox import program
        def leave(prompt: str):
            return program()["Helper"](prompt).run_id
        async def many():
            for _ in range(200):
                await program()["Helper"].arun("hello")
    """
    harness = {"programs/splox/main.py": program, "tools/ask.py": tool, "hooks/tools.py": ASK}
    box = node.sandbox(harness=harness)
    server.expect(*[obey] * 220)
    asks = do(("compute_exec", {"command": "true risky"}))
    hidden = asks.replace("risky", "\\u0072isky")  # The hook is to stop only the child's call.
    started = []
    for message in (asks, "hang"):
        with node.spawn("run", "-s", box.name, "--json", message) as client:
            started.append(json.loads(client.stdout.readline())["run"])
            client.kill()
    assert box.run(do(("ask__leave", {"prompt": hidden})))[-1]["status"] == "completed"
    page.open("runs")
    page.shows("#waiting", "2")
    assert box.run(do(("ask__many", {})))[-1]["status"] == "completed"

    limited = node.json("runs", "list", "--limit", "200")
    assert [run["message"] for run in limited] == ["hello"] * 200
    listed = node.json("runs", "list")
    assert [run["status"] for run in listed[50:]] == ["waiting", "running", "waiting"]
    assert node.json("runs", "list", "--chat", listed[0]["chat"]) == listed[:1]
    page.do(None, "reload")
    page.shows("#waiting", "2")
    page.gives("document.title.slice(0, 4)", "(2) ")
    page.lists(".run .badge", ["waiting", "running", "waiting"])
    page.do(f".run[href$='{started[0]}']", "click")
    page.press("Approve")
    page.shows(".end", "completed")
    node.cli("sandbox", "stop", box.name)
