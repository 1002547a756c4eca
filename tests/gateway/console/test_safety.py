"""Only a key opens the console, and neither another site nor a sandbox's text can act in it."""

import http.client
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from gateway.console.scenes import KEY, MARKUP
from loop.chat_server import answer, shell
from node import eventually

pytestmark = pytest.mark.peers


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
