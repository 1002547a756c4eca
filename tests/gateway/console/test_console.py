"""The web console in headless Chromium, against a real node."""

import http.client
import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from loop.chat_server import answer, delta, ending, shell, stream, use
from loop.obedient import do, obey
from node import ROOT, Node, Sandbox, eventually, write_tree
from supervisor.checkpoints.agents import create, provider, told, work

pytestmark = pytest.mark.peers

KEY = "console-key-0123456789abcdef"
CONFIG = '[node]\npool = 0\n[gateway]\nlisten = "127.0.0.1:0"\napi_key_env = "GATEWAY_KEY"\n'
ASK = "def before(t, call):\n if 'risky' in str(call): return t.Ask('<i>sure</i>?')"
MARKUP = "<img src=x onerror=window.ran=1 class=planted>"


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


@pytest.fixture(scope="module")
def node(server):
    with Node(CONFIG + provider(server), {"GATEWAY_KEY": KEY}) as running:
        write_tree(running.dir / "harness", {"hooks/tools.py": ASK})
        yield running


@pytest.fixture(scope="module")
def box(node):
    return create(node, "dev")


@pytest.fixture(scope="module")
def browser(node):
    driver = Path(__file__).with_name("driver.mjs")
    command = [ROOT / "build/node/bin/node", driver, ROOT / "build/npm/node_modules"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as js:
        made = Browser(js, node.json("status")["gateway_url"].rstrip("/"))
        made.load()
        made.sign_in(KEY)
        made.shows("h1", "Sandboxes")
        yield made


@pytest.fixture
def page(browser):
    """In every test, the page asks only its node, throws nothing and keeps to its policy."""
    yield browser
    browser.script("0")
    requests, faults = browser.requests, browser.faults
    browser.requests, browser.faults = [], []
    assert not faults
    assert all(url.startswith(browser.origin + "/") and KEY not in url for url in requests)


def start(server, box, *replies):
    """Starts a run, and leaves it going."""
    server.expect(*replies)
    with box.node.spawn("run", "-s", box.name, "--json", "go") as client:
        run = json.loads(client.stdout.readline())["run"]
        client.kill()
    return run


def status(node, run):
    return node.json("runs", "show", run)["status"]


def step(number):
    return f".page > .timeline > .step >> nth={number - 1}"


def test_only_the_right_key_opens_it_and_signing_out_forgets_the_key(page, box):
    page.press("Sign out")
    assert page.script("sessionStorage.length") == 0
    page.sign_in("not-the-key")
    page.shows("#sign-in .error", "no such key")
    assert not page.do("main > *", "count")
    page.sign_in(KEY)
    page.shows(".sandbox", "dev")
    policy = page.do(None, "reload")["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    page.shows(".sandbox", "dev")
    assert page.script("[document.cookie, localStorage.length]") == ["", 0]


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
    assert "300 in · 21 out" in page.text(".facts") and "100 in · 7 out" in page.text(step(1))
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


def test_a_thinking_step_is_shown_as_text_and_is_no_step(page, sandbox, server):
    program = "from splox import agent\nagent('Ada', model='m', provider='mock', thinking=True)"
    box = sandbox(harness={"programs/splox/main.py": program})
    server.expect(answer(MARKUP), answer("done"))
    page.open(f"runs/{box.run('go')[0]['run']}")
    page.shows(".end", "200 in · 14 out")
    page.shows(".aside", "Thinking · mock/m")
    page.shows(".aside", MARKUP)
    assert page.do("li.step", "count") == 1 and not page.do(".planted", "count")


def test_markup_in_messages_output_and_file_names_stays_text(page, box, server):
    server.expect(shell(f"echo '{MARKUP}' | tee '{MARKUP}'"), answer(MARKUP))
    page.open(f"runs/{box.run(MARKUP)[0]['run']}")
    page.shows(".patch", MARKUP)
    page.do(".call summary", "click")
    for place in ("h1", ".run", ".user .text", ".step .text", ".result", ".file summary"):
        page.shows(place, MARKUP)
    assert not page.do(".planted", "count") and page.script("window.ran") is None
    assert "TrustedHTML" in page.script("try { document.body.innerHTML = '' } catch (e) { `${e}` }")
    eventually(lambda: page.script("1") and page.faults)
    assert "TrustedHTML" in page.faults.pop()


class OtherSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<form method=post enctype=text/plain><button>Go</button></form>")

    def log_message(self, *_):
        pass


def test_another_site_cannot_act_in_a_browser_that_is_signed_in(page, box):
    stop = f"{page.origin}/api/sandboxes/dev/stop"
    with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        page.do(None, "goto", f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    for options in (
        {"mode": "no-cors", "credentials": "include"},
        {"headers": {"Authorization": f"Bearer {KEY}"}},
    ):
        request = json.dumps({"method": "POST", **options})
        assert not page.script(f"fetch('{stop}', {request}).then((r) => r.ok, () => false)")
    page.script(f"document.forms[0].action = '{stop}'")
    page.press("Go")
    page.shows("body", "401")
    assert stop in page.requests and box.info()["state"] == "running"
    page.requests, page.faults = [], []
    page.load()
    page.shows(".sandbox", "dev")


@pytest.mark.parametrize(
    ("headers", "refusal"),
    [
        ({}, 401),
        ({"Cookie": f"key={KEY}"}, 401),
        ({"Authorization": f"Bearer {KEY}", "Sec-Fetch-Site": "cross-site"}, 403),
        ({"Authorization": f"Bearer {KEY}", "Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_a_post_without_the_key_or_from_elsewhere_changes_nothing(node, box, headers, refusal):
    address = node.json("status")["gateway_url"].removeprefix("http://").rstrip("/")
    connection = http.client.HTTPConnection(address, timeout=60)
    connection.request("POST", "/api/sandboxes/dev/stop", headers=headers)
    assert connection.getresponse().status == refusal
    connection.close()
    assert box.info()["state"] == "running"
