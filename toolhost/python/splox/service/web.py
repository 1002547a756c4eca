"""Network access for a package's tools: to the package's own hosts, or on the caller's behalf."""

from __future__ import annotations

import http.client
import json
import os
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from email.message import Message
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from splox_constants import MOST_COPIED_BYTES

from .call import InvalidArguments, Refusal, scratch

_MOST_REDIRECTS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_PORTS = {"http": 80, "https": 443}
_KEPT_IN_A_URL = "%/:=&?~+!$,;'@()*[]"


class BadStatus(Refusal):
    """A download's server answered, but not with the file."""

    def __init__(self, url: str, status: int, reason: str) -> None:
        super().__init__(f"{url} answered {status} {reason}.")
        self.status = status


@dataclass(frozen=True)
class Response:
    status: int
    headers: Message
    body: bytes

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError:
            raise Refusal(f"the answer ({self.status}) is not JSON: {self.excerpt()}") from None

    def excerpt(self) -> str:
        """The start of the body, for an error message."""
        return " ".join(self.body[:400].decode(errors="replace").split())


@dataclass(frozen=True)
class Download:
    url: str  # The final URL, after any redirects.
    headers: Message
    path: Path


def connect(host: str, port: int, timeout: float = 60, for_caller: bool = False) -> socket.socket:
    """Opens a TCP connection through the node's proxy to one of the package's hosts.

    With `for_caller`, the calling sandbox's network rules decide which hosts are allowed.
    """
    proxy = urlsplit(os.environ["https_proxy"])  # noqa: SIM112
    tunnel = http.client.HTTPConnection(str(proxy.hostname), proxy.port, timeout=timeout)
    name = f"[{host}]" if ":" in host else host.encode("idna").decode()
    try:
        tunnel.request(
            "CONNECT", f"{name}:{port}", headers={"Splox-For": "caller"} if for_caller else {}
        )
        # Read without a buffer, which would swallow the greeting that a mail server sends at once.
        with tunnel.sock.makefile("rb", 0) as answer:
            status, _, reason = answer.readline().decode(errors="replace")[9:].partition(" ")
            http.client.parse_headers(answer)  # type: ignore[arg-type]
    except BaseException:
        tunnel.close()
        raise
    if status != "200":
        tunnel.close()
        raise Refusal(reason.strip().removeprefix("splox-node: ") or "the node's proxy hung up.")
    connection: socket.socket = tunnel.sock
    return connection


def request(
    method: str,
    url: str,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
    timeout: float = 60,
    limit: int = 64 << 20,
) -> Response:
    """Asks one of the package's hosts. Any status is returned, and no redirect is followed."""
    with _exchange(method, url, headers or {}, body, timeout, for_caller=False) as answer:
        return Response(answer.status, answer.headers, b"".join(_pieces(answer, url, limit)))


def download(
    url: str, limit: int = MOST_COPIED_BYTES, timeout: float = 60, post: object = None
) -> Download:
    """Gets a URL that the agent chose. The caller's egress rules hold for it and each redirect.

    A value for `post` is sent as JSON, and then no redirect is followed.
    """
    method, headers, body = "GET", {"Accept": "*/*"}, None
    if post is not None:
        method, body = "POST", json.dumps(post).encode()
        headers["Content-Type"] = "application/json"
    for _ in range(_MOST_REDIRECTS + 1):
        with _exchange(method, url, headers, body, timeout, for_caller=True) as answer:
            if not body and answer.status in _REDIRECTS and (place := answer.headers["Location"]):
                url = urljoin(url, quote(place, _KEPT_IN_A_URL + "#", "latin-1"))
                continue
            if answer.status != 200:
                raise BadStatus(url, answer.status, answer.reason)
            path = scratch() / "file"
            with path.open("wb") as file:
                file.writelines(_pieces(answer, url, limit))
            return Download(url, answer.headers, path)
    raise Refusal(f"there were more than {_MOST_REDIRECTS} redirects, the last to {url}.")


@contextmanager
def _exchange(
    method: str,
    url: str,
    headers: Mapping[str, str],
    body: bytes | None,
    timeout: float,
    for_caller: bool,
) -> Iterator[http.client.HTTPResponse]:
    scheme, host, port, target = _split(url)
    connection = http.client.HTTPConnection(host, port)
    connection.default_port = _PORTS[scheme]
    try:
        with closing(connection):
            connection.sock = connect(host, port, timeout, for_caller)
            if scheme == "https":
                connection.sock = _tls().wrap_socket(connection.sock, server_hostname=host)
            connection.request(method, target, body, {"User-Agent": "splox-node", **headers})
            with connection.getresponse() as answer:
                yield answer
    except socket.timeout:
        raise Refusal(f"{host} was silent for {timeout:g} s.") from None
    except (OSError, http.client.HTTPException) as error:
        raise Refusal(f"the exchange with {host} failed: {error!r:.300}") from None


def _split(url: str) -> tuple[str, str, int, str]:
    try:
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").encode("idna").decode()
        if parts.scheme not in _PORTS or not host or not host.isprintable() or " " in host:
            raise ValueError("it must start with http:// or https:// and a host")
        target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
        return parts.scheme, host, parts.port or _PORTS[parts.scheme], quote(target, _KEPT_IN_A_URL)
    except ValueError as error:
        raise InvalidArguments(f"{url!r:.200} is not a web address: {error}.") from None


def _pieces(answer: http.client.HTTPResponse, url: str, limit: int) -> Iterator[bytes]:
    total = 0
    while total + (answer.length or 0) <= limit:
        piece = answer.read(1 << 16)
        if not piece and answer.length:
            raise http.client.IncompleteRead(b"", answer.length)
        if not piece:
            return
        total += len(piece)
        yield piece
    raise Refusal(f"{url.partition('?')[0]} is larger than {limit / (1 << 20):g} MiB.")


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
