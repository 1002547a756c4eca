"""No client can fill a listener's connections or the gateway's memory, and lock out the others."""

import contextlib
import json
import resource
import select
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from gateway.http.gateway_node import ACME_KEY, KEY, GatewayNode, connect, fetch
from node import Sandbox, eventually

MIB = 1 << 20
UNSIGNED = "POST /hooks/a/b HTTP/1.1\r\nX-Hub-Signature-256: wrong\r\n"


@pytest.fixture(scope="module")
def node():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with GatewayNode('idle_timeout = "1h"') as running:
        yield running
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


class Clients(contextlib.ExitStack):
    def __init__(self, url):
        super().__init__()
        self.url = url

    def send(self, text):
        client = self.enter_context(connect(self.url))
        client.sendall(text.encode())
        return client

    def begin(self, head, size=2):
        """Starts a request, and returns it with its first status: 100 if the body is awaited."""
        client = self.send(f"{head}Expect: 100-continue\r\nContent-Length: {size}\r\n\r\n")
        return client, int(client.recv(4096).split()[1])

    def send_most_of(self, head, size):
        client, status = self.begin(head, size + 1)
        assert status == 100
        with contextlib.suppress(ConnectionError):
            client.sendall(b" " * size)
        return client


@pytest.fixture
def clients(node):
    with Clients(node.url) as made:
        yield made
    eventually(lambda: b"splox_http_connections 1\n" in node.ask("GET /metrics").data)


def with_key(key):
    return f"GET /sandboxes HTTP/1.1\r\nX-API-Key: {key}\r\n"


def still_waiting(sockets):
    """Those on which neither an answer nor the end has arrived."""
    poll = select.poll()
    for each in sockets:
        poll.register(each, select.POLLIN)
    ready = {fd for fd, _ in poll.poll(0)}
    return [each for each in sockets if each.fileno() not in ready]


def numbers(count):
    """JSON of which each two bytes count as 64 once parsed."""
    return '{"a": [' + "0," * count + "0]}"


def e2b_sandbox(node, key):
    made = json.loads(node.ask("POST /sandboxes", '{"timeout": 3600}', key=key).data)
    return made["sandboxID"], {
        "E2b-Sandbox-Id": made["sandboxID"],
        "X-Access-Token": made["envdAccessToken"],
    }


def test_a_key_gets_half_of_the_connections_and_strangers_give_way(node, clients):
    _, token = e2b_sandbox(node, ACME_KEY)
    tenants = [clients.begin(with_key(ACME_KEY)) for _ in range(2049)]
    assert [status for _, status in tenants] == [100] * 2048 + [429]
    assert node.ask("GET /health", key=None, headers=token).status == 429

    strangers = [clients.begin(UNSIGNED)[0] for _ in range(2100)]
    assert node.ask("GET /metrics").status == 200
    eventually(lambda: not still_waiting(strangers[:50]))
    assert len(still_waiting(strangers[-2000:])) == 2000

    oldest = tenants[0][0]
    oldest.sendall(b"{}")
    assert oldest.recv(12) == b"HTTP/1.1 200"
    eventually(lambda: node.ask("GET /metrics", key=ACME_KEY).status == 200)


def test_strangers_large_bodies_give_way_and_a_small_one_does_not(node, clients):
    small, _ = clients.begin(UNSIGNED)
    large = [clients.send_most_of(UNSIGNED, 30 * MIB) for _ in range(12)]
    eventually(lambda: len(still_waiting(large)) == 256 // 30)
    small.sendall(b"{}")
    assert small.recv(12) == b"HTTP/1.1 401"


def test_a_keys_bodies_get_half_of_the_memory(node, clients):
    large = [clients.send_most_of(with_key(ACME_KEY), 30 * MIB) for _ in range(19)]
    eventually(lambda: len(still_waiting(large)) <= 512 // 30)
    assert len(still_waiting(large)) >= 16
    refusal = node.ask("GET /sandboxes", numbers(750_000), key=ACME_KEY)
    assert refusal.status == 429 and b"memory" in refusal.data
    assert node.ask("GET /sandboxes", "{}", key=ACME_KEY).status == 200
    assert node.ask("GET /sandboxes", "{}".ljust(MIB // 2), key=KEY).status == 200
    peak = Path(f"/proc/{node.gateway()}/status").read_text().split("VmHWM:")[1].split()[0]
    assert int(peak) << 10 < 1024 * MIB


def test_json_counts_as_the_memory_that_it_takes_once_parsed(node):
    assert node.ask("POST /mcp/a", numbers(9_000_000), key=ACME_KEY).status == 429


def test_the_visitors_of_a_tenants_port_leave_room_for_anothers_download(node):
    name, _ = e2b_sandbox(node, ACME_KEY)
    tenants, admins = Sandbox(node, f"{name}@acme"), node.sandbox()
    server = """import socket
listener, held = socket.create_server(("127.0.0.1", 8000)), []
while True:
    held.append(listener.accept()[0])
    held[-1].sendall(b"HTTP/1.1 200 OK\\r\\n\\r\\n")"""
    tenants.ok("compute_write_file", path="server.py", content=server)
    tenants.sh("python3 server.py >/dev/null 2>&1 &")
    eventually(lambda: ":1F40 " in tenants.sh("cat /proc/net/tcp"))
    url = tenants.ok("compute_preview", port=8000)["url"]
    with Clients(url) as visitors:
        request = f"GET {urlsplit(url).path} HTTP/1.1\r\n\r\n"
        statuses = [visitors.send(request).recv(12)[-3:] for _ in range(2049)]
        assert statuses == [b"200"] * 2048 + [b"429"]
        assert fetch(tenants.ok("compute_download", path="server.py")["url"]).status == 429
        assert fetch(admins.ok("compute_download", path="/etc/passwd")["url"]).status == 200
        assert node.ask("GET /metrics", key=ACME_KEY).status == 200
