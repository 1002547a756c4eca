"""A sandbox's tools over MCP."""

import base64
import http.server
import json
import subprocess
import threading
from pathlib import Path

import pytest
from gateway.http.gateway_node import ACME_KEY, KEY, MODULES, NODE_JS, fetch
from node import BINARY, eventually

DOT = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5E"
    "rkJggg=="
)
HARNESS = {
    "tools/voice.py": '''
        def shout(text: str) -> str:
            """Says it louder."""
            return text.upper()
        ''',
    "hooks/tools.py": """
        def before(t, call):
            return t.Deny("not that word") if "forbidden" in str(call["args"]) else None
        """,
    "dot.png": base64.b64decode(DOT),
}
SCENARIOS = [
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-error",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
]
SUITE_TOOLS = f'''
def test_simple_text() -> str:
    """Text."""
    return "This is a simple text response for testing."

def test_image_content() -> dict:
    """An image."""
    return {{"images": [{{"media_type": "image/png", "data": {DOT!r}}}]}}

def test_error_handling() -> str:
    """A failure."""
    raise ValueError("This tool intentionally returns an error for testing")
'''


def request(id, method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params})


@pytest.fixture(scope="module")
def box(node):
    return node.sandbox(harness=HARNESS)


@pytest.mark.peers
@pytest.mark.parametrize("family", ["handshake", "stateless"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_official_sdks_get_tools_hooks_images_and_cancellation(node, box, family, transport):
    words = {"stdio": [BINARY, "mcp", "-s", box.name], "http": [f"{node.url}/mcp/{box.name}", KEY]}
    argv = [NODE_JS, Path(__file__).with_name("mcp_client.mjs"), family, transport]
    env = {**node.env, "MODULES": str(MODULES)}
    done = subprocess.run([*argv, *words[transport]], env=env, capture_output=True, timeout=60)
    assert done.stdout == b"done\n", done.stderr.decode()


@pytest.fixture(scope="module")
def with_key(node):
    """A URL for the suite. It adds the key, and the prefix that own tools' names have."""
    box, url = node.sandbox(harness={"tools/suite.py": SUITE_TOOLS}), node.url

    class Relay(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = body.replace(b'"name":"test_', b'"name":"suite__test_')
            headers = {name.lower(): value for name, value in self.headers.items()}
            headers |= {"x-api-key": KEY, "content-length": str(len(body))}
            answer = fetch(url + self.path, self.command, body, headers)
            self.send_response(answer.status)
            for name in {"Content-Type", "Mcp-Session-Id"} & set(answer.headers):
                self.send_header(name, answer.headers[name])
            self.end_headers()
            self.wfile.write(answer.data)

        do_GET = do_DELETE = do_POST

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever).start()
        yield f"http://127.0.0.1:{relay.server_port}/mcp/{box.name}"
        relay.shutdown()


@pytest.mark.peers
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_conformance_suite_passes(with_key, scenario, tmp_path):
    suite = [NODE_JS, MODULES / ".bin/conformance", "server", "--url", with_key]
    done = subprocess.run(
        [*suite, "--scenario", scenario], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0 and " 0 failed" in done.stdout, done.stdout + done.stderr


def test_bad_lines_are_answered_and_an_ephemeral_sandbox_ends_with_the_input(node):
    call = request(3, "tools/call", name="compute_exec", arguments={"command": "echo hi"})
    lines = ["{", "", "[]", request(1, "resources/list"), request(2, "tools/call"), call]
    before = node.json("status")["sandboxes"]
    done = node.cli("mcp", stdin="\r\n".join(lines).encode())
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    codes = sorted(reply["error"]["code"] for reply in replies[:-1])
    assert codes == [-32700, -32602, -32601, -32600]
    assert replies[-1]["result"]["structuredContent"]["stdout"] == "hi\n"
    eventually(lambda: node.json("status")["sandboxes"] == before)
    assert "no sandbox" in node.refusal("mcp", "-s", "absent")


def test_a_session_belongs_to_its_key_and_ends_when_deleted(node, box):
    route, hello = f"POST /mcp/{box.name}", request(1, "initialize", protocolVersion="2025-06-18")
    assert node.ask(route, hello, key=ACME_KEY).status == 404
    assert node.ask(route, hello, headers={"Origin": "https://other.test"}).status == 403
    session = {"Mcp-Session-Id": node.ask(route, hello).headers["Mcp-Session-Id"]}
    ping = request(2, "ping")
    assert node.ask(route, ping).status == 400
    assert node.ask(route, ping, key=ACME_KEY, headers=session).status == 404
    assert node.ask(route, ping, headers=session).status == 200
    assert node.ask(f"DELETE /mcp/{box.name}", headers=session).status == 204
    assert node.ask(route, ping, headers=session).status == 404
