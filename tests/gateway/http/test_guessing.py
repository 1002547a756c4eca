"""Wrong keys slow down the address that they come from, and lock nobody out.

Each test is a client at a loopback address of its own.
"""

import http.client
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from gateway.http.gateway_node import ACME_KEY, KEY


@pytest.fixture(scope="module")
def connect(node):
    gateway = urlsplit(node.url).netloc
    return lambda source: closing(
        http.client.HTTPConnection(gateway, timeout=60, source_address=(source, 0))
    )


def ask(connection, key, route="GET /metrics", header="X-API-Key"):
    """The status, and the seconds for which the gateway says that it held the request."""
    began = time.monotonic()
    connection.request(*route.split(), headers={header: key} if key else {})
    response = connection.getresponse()
    response.read()
    delay = int(response.getheader("Server-Timing", "=0").split("=")[1]) / 1000
    assert time.monotonic() - began >= delay
    return response.status, delay


def guess(connect, source, *how):
    def once(number):
        with connect(source) as connection:
            return ask(connection, f"guess-{number}", *how)

    with ThreadPoolExecutor(40) as pool:
        return list(pool.map(once, range(40)))


def test_a_guesser_is_slowed_and_a_right_key_still_gets_in(connect):
    with connect("127.0.0.2") as earlier, connect("127.0.0.2") as later:
        assert ask(earlier, ACME_KEY) == (200, 0)
        answers = guess(connect, "127.0.0.2")
        assert {status for status, _ in answers} == {401}
        assert ask(earlier, ACME_KEY) == (200, 0)
        assert ask(later, None, "GET /healthz") == (200, 0)
        with connect("127.0.0.3") as elsewhere:
            assert ask(elsewhere, KEY) == (200, 0)
        # An answer that came sooner for a right key would tell a guesser all that it wants.
        status, delay = ask(later, KEY)
        assert status == 200 and delay > 0
        assert ask(later, KEY) == (200, 0)
        status, delay = ask(earlier, "a-tenants-guess-at-the-admins-key")
        assert status == 401 and delay > 0


@pytest.mark.parametrize(
    ("source", "route", "header"),
    [
        ("127.0.0.4", "GET /api/status", "X-API-Key"),
        ("127.0.0.5", "POST /mcp/a", "X-API-Key"),
        ("127.0.0.6", "POST /sandboxes", "X-API-Key"),
        ("127.0.0.7", "POST /hooks/a/b", "X-API-Key"),
        ("127.0.0.8", "POST /hooks/a/b", "X-Hub-Signature-256"),
    ],
)
def test_every_route_that_checks_a_key_slows_guesses(connect, source, route, header):
    answers = guess(connect, source, route, header)
    assert {status for status, _ in answers} == {401}
    assert any(delay for _, delay in answers)


def test_an_outdated_key_or_none_slows_nobody(connect):
    with connect("127.0.0.9") as connection:
        for key in ["the-key-of-last-year", None] * 30:
            assert ask(connection, key) == (401, 0)
        assert ask(connection, KEY) == (200, 0)
