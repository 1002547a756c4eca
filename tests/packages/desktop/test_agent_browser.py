"""The agent-browser CLI from npm, in a real sandbox, and the skill that teaches it."""

import json
import re
import shutil
import tempfile

import pytest
from loop.chat_server import KEY, answer, shell, use
from node import ROOT, Node, eventually

pytestmark = pytest.mark.peers

RECIPE = (ROOT / "images/recipes/desktop").read_text()
SITE = "http://127.0.0.1:8000"
SHOP = """<!doctype html><meta charset="utf-8"><title>Shop</title><body style="height: 5000px">
<form>
  <input name="q" aria-label="Search" value="old" style="width: 800px; height: 400px">
  <input type="checkbox" name="wrap" aria-label="Gift wrap"><button>Order</button>
</form>
<p id="stock"></p><p id="asked"></p>
<script>
  const query = new URLSearchParams(location.search);
  if (query.has("user")) document.cookie = "user=" + query.get("user");
  asked.textContent = `Asked for ${query.get("q")}`;
  if (query.has("q")) requestAnimationFrame(() => setTimeout(() => (document.title = "Found")));
  setTimeout(() => (stock.textContent = "In stock: " + 6 * 7), 1000);
  onscroll = () => (document.title = `${query.get("q")} at ${scrollY}`);
</script>"""
# An agent looks at the screen between actions. The test waits for these titles in its place.
TITLE_BEFORE = {"click": "Shop", "scroll": "Found", "screenshot": "crème brûlée at 600"}
PROGRAM = """
from splox import agent
shared = dict(model="m", provider="mock", tools=["system:compute"])
helper = agent("Helper", **shared)
agent("Lead", agents=[helper], **shared)
"""


@pytest.fixture(scope="module")
def node(server):
    config = f"""
        [providers.mock]
        api = "openai-chat"
        base_url = "{server.url}"
        api_key_env = "MOCK_KEY"
    """
    with Node(config, env={"MOCK_KEY": KEY}) as running:
        yield running


@pytest.fixture(scope="module")
def box(node, server):
    """Has the CLI where the recipe puts it, and a network, whose proxy must not be in the way."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(
            ROOT / "build/npm/node_modules/agent-browser",
            f"{folder}/package",
            ignore=shutil.ignore_patterns("*-darwin-*", "*-win32-*", "*-musl-*"),
        )
        made = node.sandbox(
            *("--mount", f"{folder}/package:/opt/agent-browser:rw"),
            *("--allow", server.url.split("/")[2]),
            harness={"programs/splox/main.py": PROGRAM},
        )
        made.sh("chmod +x /opt/agent-browser/bin/*")
        (hook,) = re.findall(r"^--customize-hook=(.*splox_browser.*)$", RECIPE, re.MULTILINE)
        made.sh(hook, user="root")
        made.ok("compute_write_file", path="site/index.html", content=SHOP)
        made.ok("compute_write_file", path="site/other.html", content="<title>Other</title>")
        yield made
        node.cli("sandbox", "rm", made.name)


@pytest.fixture
def site(box):
    box.sh(f"""curl -s {SITE} || (cd site && python3 -m http.server 8000 -b 127.0.0.1 &>/dev/null &)
        until curl -s {SITE}; do sleep 0.05; done""")
    return box


def browse(box, run, arguments):
    result = box.ok("compute_exec", "--run", run, command=f"agent-browser {arguments}")
    assert result["exit_code"] == 0, result
    return result["stdout"].strip()


def tabs(box):
    listed = json.loads(box.sh("curl -s 127.0.0.1:61222/json/list"))
    return [tab["url"] for tab in listed if tab["type"] == "page"]


def window(box):
    return box.ok("compute_computer", action="screenshot")["window"]


def paced(code):
    look = 'compute_computer(action="screenshot", screenshot=False)["window"]'
    return re.sub(
        rf'(?m)^.*action="({"|".join(TITLE_BEFORE)})"',
        lambda line: f"while {look} != '{TITLE_BEFORE[line[1]]} - Chromium': pass\n{line[0]}",
        code,
    )


def test_the_recipe_has_the_version_that_is_tested_and_help_starts_no_browser(box):
    (version,) = re.findall(r"agent-browser@(\S+)", RECIPE)
    assert box.sh("agent-browser --version") == f"agent-browser {version}\n"
    assert "electron" in box.sh("agent-browser skills list")
    assert "snapshot" in box.sh("agent-browser skills get core --full")
    for command in "install", "upgrade", "doctor":
        assert "is off" in box.ok("compute_exec", command=f"agent-browser {command}")["stderr"]
    assert box.sh("agent-browser close; pgrep -c Xvfb; true").endswith("0\n")


def test_the_skills_own_commands_work(box):
    skill = (ROOT / "toolhost/skills/agent-browser/SKILL.md").read_text()
    printed = ""
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", skill, re.MULTILINE | re.DOTALL):
        if language == "text":
            assert printed.endswith(code)
        else:
            printed += box.sh({"sh": "sh -e", "python": "python3 -"}[language], stdin=paced(code))
    assert "Asked for thé vert\n0\n" in printed
    assert "Screenshot (1280x800px) of crème brûlée at 600 - Chromium\n" in printed
    assert '<p id="stock">In stock: 42</p>' in printed
    assert box.sh("head -qc4 /tmp/page.png /tmp/headless.png | tr -dc A-Z") == "PNGPNG"


def test_the_cli_has_what_the_desktop_signed_in_to_and_its_page_is_still_drawn(site):
    browse(site, "a", f"open {SITE}/other.html")
    site.ok("compute_computer", action="open_url", url=f"{SITE}/?user=ada", screenshot=False)
    facts = "eval '[document.title, document.cookie, document.hidden]+[]'"
    eventually(lambda: browse(site, "a", facts) == '"Other,user=ada,false"')


def test_a_session_keeps_its_page_and_is_drawn_behind_anothers_window(site):
    browse(site, "a", f"open {SITE}/")
    browse(site, "b", f"open {SITE}/other.html")
    browse(site, "a", "screenshot /tmp/covered.png")
    assert browse(site, "a", "eval '[document.title, document.hidden]+[]'") == '"Shop,false"'
    assert browse(site, "b", "get title") == "Other"
    eventually(lambda: window(site) == "Other - Chromium")
    assert browse(site, "a", "--session mine get url") == "about:blank"


def test_a_page_lasts_through_a_chat_and_a_sub_agent_has_its_own(site, server):
    def said(*replies):
        server.expect(*replies)
        assert site.run("go", "--chat", "talk")[-1]["status"] == "completed"
        return [request["messages"][-1]["content"] for request in server.requests]

    said(shell(f"agent-browser open {SITE}/other.html"), answer("ok"))
    where = shell("agent-browser get url")
    results = said(use(("helper", {"prompt": "go"})), where, answer("ok"), where, answer("ok"))
    assert "about:blank" in results[2] and "/other.html" in results[4]


def test_closing_and_idling_free_a_window_and_leave_the_others(site):
    for run in "abc":
        browse(site, run, f"open {SITE}/other.html?{run}")
    browse(site, "a", "close")
    # As ten idle minutes leave a session: its daemon has ended, and its note is old.
    state = f"/dev/shm/splox-browser-1000/{browse(site, 'b', 'session')}"
    pid = int(site.sh(f"cat {state}.pid"))
    site.sh(f"kill -KILL {pid}; while [ -e /proc/{pid} ]; do sleep 0.05; done")
    site.sh(f"touch -d '11 minutes ago' {state}.target")
    assert browse(site, "c", "get url") == f"{SITE}/other.html?c"
    eventually(lambda: [url[-1] for url in tabs(site) if "other.html?" in url] == ["c"])
    assert browse(site, "a", "get url") == browse(site, "b", "get url") == "about:blank"


def test_the_next_command_brings_back_a_browser_that_has_ended(site):
    browse(site, "a", f"open {SITE}/")
    for job in site.ok("compute_job", action="list")["jobs"]:
        if "chromium" in job["command"] and job["status"] == "running":
            site.ok("compute_job", job=job["job"], action="kill")
    site.sh("while curl -s 127.0.0.1:61222/json/version; do sleep 0.05; done")
    assert browse(site, "a", "get url") == "about:blank"
    assert "Shop" in browse(site, "a", f"open {SITE}/")
