"""URLs that reach a port in a sandbox."""

import contextlib
import json
import random
import socket
import sqlite3
import subprocess
from urllib.parse import urlsplit

import pytest
from gateway.http.gateway_node import KEY, NODE_JS, GatewayNode, connect, fetch
from host import reserve_port
from node import eventually

SERVER = """
import asyncio, http.server, json, socket, threading, websockets

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(302 if self.path == "/old" else 200)
        self.send_header("Location", "/new")
        self.end_headers()
        self.wfile.write(json.dumps({"path": self.path, **self.headers}).encode())
        while self.path == "/endless":
            self.wfile.write(b"x" * 1000)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(201)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

async def echo(peer):
    async for message in peer:
        await peer.send(message.upper())

async def main():
    async with websockets.serve(echo, "::1", 8001):
        open("/dev/shm/ready", "w")
        await asyncio.Future()

server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler)
threading.Thread(target=server.serve_forever).start()
asyncio.run(main())
"""

TALK = """
const peer = new WebSocket(process.argv[1]);
peer.onopen = () => peer.send("été");
peer.onmessage = ({data}) => console.log(data);
peer.onclose = () => console.log("closed");
"""


def serve(box):
    box.ok("compute_write_file", path="server.py", content=SERVER)
    box.sh("python3 server.py >/dev/null 2>&1 &")
    eventually(lambda: box.exec("ls", "/dev/shm/ready", check=False).returncode == 0)
    return box


def share(box, port):
    return box.ok("compute_preview", port=port)["url"]


@pytest.fixture(scope="module")
def box(node):
    return serve(node.sandbox())


def test_a_url_reaches_a_port_with_the_network_off(node, box):
    listed = node.json("sandbox", "ports", box.name, "--share", "8000")[0]
    url = listed["url"]
    assert box.info()["spec"]["allow"] == []
    seen = json.loads(fetch(url + "a%20b?c=d").data)
    assert seen["path"] == "/a%20b?c=d" and seen["Host"] == "localhost:8000"
    assert seen["X-Forwarded-Prefix"] + "/" == urlsplit(url).path
    body = random.Random(1).randbytes(20 << 20)
    assert fetch(url, "POST", body).data == body
    assert node.json("sandbox", "ports", box.name, "--share", "8000")[0] == listed
    assert listed == {"port": 8000, "url": url}


def test_absolute_paths_lead_back_into_the_share(box):
    url = share(box, 8000)
    path, origin = urlsplit(url).path, url.removesuffix(urlsplit(url).path)
    assert fetch(url + "old").headers["Location"] == path + "new"
    assert fetch(url[:-1]).headers["Location"] == path
    linked = fetch(origin + "/app.js", headers={"Referer": url + "page"})
    assert (linked.status, linked.headers["Location"]) == (307, path + "app.js")


def test_a_share_and_the_console_have_no_origin_in_common(node, box):
    url = share(box, 8000)
    path, origin = urlsplit(url).path, url.removesuffix(urlsplit(url).path)
    assert origin != node.url and node.ask(f"GET {path}").status == 404
    for other in ("/", "/api/sandboxes", "/metrics", "/" + "0" * 32 + "/"):
        assert fetch(origin + other, headers={"X-API-Key": KEY}).status == 404


def test_revoking_ends_a_download_and_a_new_url_differs(box):
    url = share(box, 8000)
    with connect(url) as client:
        client.sendall(f"GET {urlsplit(url).path}endless HTTP/1.1\r\nHost: a\r\n\r\n".encode())
        assert client.recv(12).endswith(b" 200")
        assert box.ok("compute_preview", port=8000, revoke=True)["url"] is None
        assert len(client.makefile("rb").read(1 << 28)) < 1 << 28
    assert share(box, 8000) != url and fetch(url).status == 404


@pytest.mark.peers
def test_a_websocket_works_until_it_is_revoked(node, box):
    argv = [NODE_JS, "-e", TALK, share(box, 8001).replace("http", "ws", 1)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as client:
        assert client.stdout.readline() == "ÉTÉ\n"
        node.cli("sandbox", "ports", box.name, "--revoke", "8001")
        assert client.stdout.readline() == "closed\n"


def test_a_share_reaches_neither_the_host_nor_a_fork_and_ends_with_its_sandbox(node, sandbox):
    box = sandbox()
    with socket.create_server(("127.0.0.1", 0)) as on_host:
        url = share(box, on_host.getsockname()[1])
        refusal = fetch(url)
    assert refusal.status == 502 and b"nothing in the sandbox listens" in refusal.data
    node.cli("sandbox", "fork", box.name, "twin")
    assert node.json("sandbox", "ports", "twin") == []
    node.cli("sandbox", "stop", box.name)
    assert b"not running" in fetch(url).data
    node.cli("sandbox", "rm", box.name)
    assert fetch(url).status == 404


@pytest.mark.parametrize("port", [0, -1, 65536, "80", 1.5])
def test_what_is_no_port_is_refused(box, port):
    assert "port" in box.error("compute_preview", port=port)["message"]


def test_a_host_name_for_each_share_lasts_through_a_restart():
    address = f"127.0.0.1:{reserve_port()}"
    with GatewayNode(f'ports_listen = "{address}"\nports_url = "http://*.ports.test"') as node:
        host = urlsplit(share(serve(node.sandbox()), 8000)).netloc
        assert host.endswith(".ports.test")
        node.kill()
        node.start()
        seen = json.loads(fetch(f"http://{address}/page", headers={"Host": host}).data)
        assert seen["path"] == "/page" and seen["X-Forwarded-Host"] == host
        assert fetch(f"http://{address}/page", headers={"Host": "a.ports.test"}).status == 404


def test_a_share_whose_revocation_cannot_be_stored_stays_listed():
    with GatewayNode() as node:
        box = node.sandbox()
        share(box, 8000)
        node.kill()
        with contextlib.closing(sqlite3.connect(node.state / "node.db")) as database:
            database.executescript(
                "CREATE TRIGGER t BEFORE DELETE ON shares BEGIN SELECT RAISE(FAIL, 'full'); END"
            )
        node.start()
        assert node.cli("sandbox", "ports", box.name, "--revoke", "8000", check=False).returncode
        assert [each["port"] for each in node.json("sandbox", "ports", box.name)] == [8000]
