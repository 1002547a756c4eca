"""What the shared ports have in common in a browser: nothing."""

import json
from urllib.parse import urlsplit

import pytest
from gateway.console.browser import open_browser
from gateway.http.gateway_node import GatewayNode, fetch
from host import reserve_port
from node import Sandbox, eventually

SERVER = """
import http.server, json, os

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Set-Cookie", os.environ["OWNER"] + "_server=1; Path=/")
        self.end_headers()
        self.wfile.write(json.dumps({"path": self.path, **self.headers}).encode())

    do_PUT = do_GET

http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
"""

# Leaves its owner's name wherever it can, and returns all that it and its server then find.
LOOK = """async (owner) => {
  const attempt = (act) => { try { return act(); } catch (error) { return error.name; } };
  for (const domain of ["", "; Domain=localhost"]) {
    attempt(() => document.cookie = `${owner}_page=1; Path=/${domain}`);
  }
  const asked = await fetch("data", {method: "PUT", headers: {"X-Own": "1"}});
  return {
    origin: window.origin,
    storage: attempt(() => (localStorage[owner] = 1, Object.keys(localStorage))),
    cookies: attempt(() => document.cookie),
    sent: [JSON.parse(document.body.innerText).Cookie, (await asked.json()).Cookie].join(" "),
  };
}"""

READ_FRAME = """(url) => new Promise((done) => {
  const frame = Object.assign(document.createElement("iframe"), {src: url, onload() {
    try { done(frame.contentWindow.document.body.innerText); } catch (error) { done(error.name); }
  }});
  document.body.append(frame);
})"""

OWNERS = {"admin": "dev", "acme": "dev@acme", "beta": "dev@beta"}
BETA = '[clients.beta]\nrole = "tenant"'


def share_for_each_owner(node):
    urls = {}
    for owner, name in OWNERS.items():
        node.cli("sandbox", "create", name, "--env", f"OWNER={owner}")
        box = Sandbox(node, name)
        box.ok("compute_write_file", path="server.py", content=SERVER)
        box.sh("python3 server.py >/dev/null 2>&1 &")
        urls[owner] = box.ok("compute_preview", port=8000)["url"]
    eventually(lambda: all(fetch(url).status == 200 for url in urls.values()))
    return urls


@pytest.fixture(scope="module")
def urls():
    with GatewayNode(BETA) as node:
        yield share_for_each_owner(node)


@pytest.fixture(scope="module")
def browser():
    with open_browser() as made:
        yield made


def visit_twice(browser, urls):
    seen = {}
    for owner, url in [*urls.items()] * 2:
        browser.do(None, "goto", url)
        seen[owner] = browser.do(None, "evaluate", f"({LOOK})({owner!r})")
        assert not any(other in str(seen[owner]) for other in OWNERS if other != owner)
    return seen


@pytest.mark.parametrize("owner", ["admin", "acme"])
def test_a_browser_on_the_loopback_is_sent_to_a_name_of_the_shares_own(urls, owner):
    url = urlsplit(urls[owner])
    name = f"{url.path.strip('/')}.localhost:{url.port}"
    opened = fetch(urls[owner] + "a?b=c", headers={"Sec-Fetch-Mode": "navigate"})
    assert (opened.status, opened.headers["Location"]) == (307, f"http://{name}/a?b=c")
    for path in "/a", url.path + "a":
        answer = fetch(f"http://{url.netloc}{path}", headers={"Host": name, "Cookie": "own=1"})
        seen = json.loads(answer.data)
        assert (seen["path"], seen["Cookie"]) == ("/a", "own=1")
        assert answer.headers["Set-Cookie"] and not answer.headers["Content-Security-Policy"]


def test_a_shares_name_serves_no_other_share(urls):
    name = urlsplit(urls["acme"]).path.strip("/") + ".localhost"
    assert fetch(urls["beta"], headers={"Host": name}).headers["Set-Cookie"].startswith("acme")


@pytest.mark.parametrize("owner", ["admin", "acme"])
def test_under_a_path_a_page_is_confined_and_has_no_cookies(urls, owner):
    headers = {"Host": "node.test", "Sec-Fetch-Mode": "navigate", "Cookie": "anothers=1"}
    answer = fetch(urls[owner], headers=headers)
    policy = answer.headers["Content-Security-Policy"].split()
    assert policy[0] == "sandbox" and "allow-same-origin" not in policy
    assert "Cookie" not in json.loads(answer.data) and not answer.headers["Set-Cookie"]


@pytest.mark.peers
def test_by_default_each_page_has_an_origin_with_its_own_cookies_and_storage(urls, browser):
    seen = visit_twice(browser, urls)
    assert len({each["origin"] for each in seen.values()}) == 3
    for owner, each in seen.items():
        assert each["storage"] == [owner]
        assert f"{owner}_page" in each["sent"] and f"{owner}_server" in each["cookies"]


@pytest.mark.peers
def test_without_names_a_page_works_and_finds_nothing_of_anothers(browser):
    address = f"127.0.0.1:{reserve_port()}"
    with GatewayNode(f'ports_listen = "{address}"\nports_url = "http://{address}"\n{BETA}') as node:
        urls = share_for_each_owner(node)
        seen = visit_twice(browser, urls)
        browser.do(None, "goto", urls["admin"])
        neighbour = Sandbox(node, "dev").ok("compute_preview", port=8000)["url"]
        for url in neighbour, node.url:
            assert browser.script(f"({READ_FRAME})({url!r})") == "SecurityError"
    refused = {
        "origin": "null",
        "storage": "SecurityError",
        "cookies": "SecurityError",
        "sent": " ",
    }
    assert seen["admin"] == seen["acme"] == seen["beta"] == refused
