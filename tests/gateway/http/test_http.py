"""What every request passes: keys, limits and TLS."""

import json
import os
import random
import signal
import ssl
import subprocess
from pathlib import Path

import pytest
from gateway.http.gateway_node import ACME_KEY, KEY, GatewayNode, connect, fetch
from node import Node, Sandbox, eventually
from unprivileged import UnprivilegedNode


def send(node, text):
    with connect(node.url) as client:
        client.sendall(text)
        client.shutdown(1)
        return client.makefile("rb").read()


def test_without_the_table_nothing_listens_or_is_shared():
    with Node() as node:
        assert node.json("status")["gateway_url"] is None
        assert "[gateway]" in node.sandbox().error("compute_preview", port=80)["message"]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "needs api_key_env or api_key_file"),
        ('api_key_env = "UNSET"', "UNSET"),
        ('api_key_env = "EMPTY"', "is empty"),
        (
            'api_key_env = "SHORT"',
            "[gateway], in SHORT, is too easy to guess: it needs at least 16",
        ),
        ('[clients.a]\nrole = "tenant"\napi_key_env = "SHORT"', "[clients.a], in SHORT, is too"),
        ('api_key_env = "KEY"\napi_key_file = "f"', "Keep one"),
        ('api_key_env = "KEY"\ncertificate = "f"', "both certificate and private_key"),
        ('api_key_env = "KEY"\nports_url = "ports.example.com"', "must be like"),
        ('api_key_env = "KEY"\nlisten = "192.0.2.1:1"', "192.0.2.1:1"),
        ('api_key_env = "KEY"\n[clients.a]\nrole = "tenant"\napi_key_env = "KEY"', "same key"),
    ],
)
def test_a_bad_table_stops_the_node_and_says_why(table, cause):
    with Node(
        f"[gateway]\n{table}", {"KEY": KEY, "EMPTY": "", "SHORT": KEY[:15]}, serve=False
    ) as node:
        assert cause in node.refusal("serve")


def test_a_key_file_may_be_saved_with_a_bom_and_crlf():
    with Node('[gateway]\nlisten = "127.0.0.1:0"\napi_key_file = "key"', serve=False) as node:
        (node.dir / "key").write_bytes(b"\xef\xbb\xbf" + KEY.encode() + b"\r\n")
        node.start()
        url = node.json("status")["gateway_url"]
        assert fetch(url + "/metrics", headers={"X-API-Key": KEY}).status == 200


@pytest.mark.parametrize("key", [None, "wrong", KEY[:-1], KEY + "x"])
def test_only_health_and_the_page_need_no_key(node, key):
    for route in ("GET /metrics", "GET /api/sandboxes", "POST /mcp/a", "POST /sandboxes", "GET /x"):
        assert node.ask(route, key=key).status == 401, route
    assert node.ask("GET /healthz", key=key).data == b"ok\n"
    assert node.ask("GET /", key=key).status == 200


def test_a_tenants_key_has_a_tenants_rights_and_is_audited(node, box):
    assert box.name.encode() in node.ask("GET /api/sandboxes").data
    for route in ("GET /api/sandboxes", "GET /metrics"):
        answer = node.ask(route, key=ACME_KEY)
        assert answer.status == 200 and box.name.encode() not in answer.data
    assert node.ask(f"POST /api/sandboxes/{box.name}/stop", key=ACME_KEY).status == 404
    assert node.ask("POST /sandboxes", '{"templateID": "base"}', key=ACME_KEY).status == 201
    assert "http:acme" in {entry["client"] for entry in node.lines("audit")}


def test_the_gateway_has_no_privilege_and_comes_back_when_killed(node):
    assert node.ask("GET /metrics").status == 200
    first = node.gateway()
    status = Path(f"/proc/{first}/status").read_text()
    assert "Uid:\t0\t" not in status and "CapEff:\t0000000000000000" in status
    os.kill(first, signal.SIGKILL)
    eventually(lambda: node.gateway() not in (None, first))
    assert node.ask("GET /metrics").status == 200


def test_requests_follow_each_other_on_one_connection(node):
    with connect(node.url) as client:
        request = b"GET /healthz HTTP/1.1\r\nHost: a\r\n"
        client.sendall((request + b"\r\n") * 2 + request + b"Connection: close\r\n\r\n")
        assert client.makefile("rb").read().count(b"HTTP/1.1 200 OK") == 3


def test_heads_bodies_and_silence_have_limits():
    with GatewayNode('body_limit = "1K"\nidle_timeout = "300ms"') as node:
        assert node.ask("GET /healthz", headers={"X": "x" * 200_000}).status == 431
        assert node.ask("GET /healthz", headers={f"X{n}": "" for n in range(600)}).status == 431
        for body in (b" " * 2000, iter([b" " * 500] * 4)):
            refusal = node.ask("POST /sandboxes", body)
            assert refusal.status == 413 and b"body_limit" in refusal.data
        post = f"POST /sandboxes HTTP/1.1\r\nX-API-Key: {KEY}\r\nContent-Length: 9\r\n\r\n{{"
        for start in (b"", b"GET /healthz HT", post.encode()):
            with connect(node.url) as client:
                client.sendall(start)
                assert b" 200 " not in client.makefile("rb").read()
        assert node.json("sandbox", "list") == []


def test_mangled_requests_never_end_the_gateway(node):
    assert send(node, b"hello\r\n\r\n").startswith(b"HTTP/1.1 400 ")
    for body in ("{", "[]", '{"timeout": "x"}', '{"metadata": [1]}', "[" * 100_000, b"\xff"):
        refusal = node.ask("POST /sandboxes", body)
        assert refusal.status == 400 and json.loads(refusal.data)["message"]
    pid, chance = node.gateway(), random.Random(8)
    whole = f"POST /mcp/a%20b?c=%41 HTTP/1.1\r\nX-API-Key: {KEY}\r\nTransfer-Encoding: chunked\r\n"
    for _ in range(60):
        text = bytearray(whole.encode() + b"\r\n2\r\n{}\r\n0\r\n\r\n")
        for _ in range(chance.randint(1, 4)):
            text[chance.randrange(len(text))] = chance.choice(b"\0\r\n %/:\xff9")
        assert send(node, text)[:10] in (b"", b"HTTP/1.1 4")
    assert node.gateway() == pid


def test_tls_serves_both_listeners_and_nothing_in_the_clear():
    with GatewayNode('certificate = "cert.pem"\nprivate_key = "key.pem"', serve=False) as node:
        make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=node -keyout key.pem"
        make += " -out cert.pem -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(make.split(), cwd=node.dir, check=True, capture_output=True)
        node.start()
        trust = ssl.create_default_context(cafile=node.dir / "cert.pem")
        assert node.url.startswith("https://")
        assert fetch(node.url + "/healthz", context=trust).data == b"ok\n"
        shared = node.sandbox().ok("compute_preview", port=1)["url"]
        assert b"listens on port 1" in fetch(shared, context=trust).data
        with pytest.raises(ConnectionError):
            fetch(node.url + "/healthz")


def test_a_client_that_stops_reading_holds_up_nobody_and_is_not_buffered_for(node):
    made = json.loads(node.ask("POST /sandboxes", '{"templateID": "base"}').data)
    name, token = made["sandboxID"], made["envdAccessToken"]
    node.cli("exec", "-s", name, "--", "truncate", "-s", "4G", "big")
    node.cli("exec", "-s", name, "--", "sh", "-c", "echo small > small")
    headers = {"E2b-Sandbox-Id": name, "X-Access-Token": token}
    with connect(node.url) as stalled:
        fields = "".join(f"{key}: {value}\r\n" for key, value in headers.items())
        stalled.sendall(f"GET /files?path=big HTTP/1.1\r\n{fields}\r\n".encode())
        assert stalled.recv(12) == b"HTTP/1.1 200"
        for _ in range(30):
            assert node.ask("GET /files?path=small", headers=headers).data == b"small\n"
        for pid in (node.gateway(), node.process.pid):
            peak = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
            assert int(peak) < 512 << 10


def test_without_root_the_gateway_works_too():
    config = '[gateway]\nlisten = "127.0.0.1:0"\napi_key_env = "KEY"'
    with UnprivilegedNode(config, {"KEY": KEY}) as node:
        url = node.json("status")["gateway_url"]
        made = json.loads(fetch(url + "/sandboxes", "POST", "{}", {"X-API-Key": KEY}).data)
        box = Sandbox(node, made["sandboxID"])
        headers = {"E2b-Sandbox-Id": box.name, "X-Access-Token": made["envdAccessToken"]}
        headers["Content-Type"] = "application/octet-stream"
        assert fetch(url + "/files?path=f", "POST", b"sent", headers).status == 200
        box.sh("python3 -m http.server 8000 >/dev/null 2>&1 &")
        shared = box.ok("compute_preview", port=8000)["url"]
        eventually(lambda: fetch(shared + "f").data == b"sent")
