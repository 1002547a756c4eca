"""Finds out which hosts an install tries to reach in a sandbox that has no network.

In such a sandbox a DNS lookup fails, and few programs say for which name. So the install is given a
proxy on the sandbox's loopback, which records each destination and refuses it.
"""

from __future__ import annotations

import re
import socketserver
import threading

_REQUEST = re.compile(
    rb"(?:CONNECT |[A-Z]+ http://)([\w.-]{1,253}|\[[\da-fA-F:]+\])(?::(\d{1,5}))?"
)
_REFUSAL = b"HTTP/1.1 403 The sandbox has no network\r\nContent-Length: 0\r\n\r\n"
_OWN_LOOPBACK = "localhost,127.0.0.1,::1"


class RefusingProxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Refusal)
        self.destinations: set[str] = set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def variables(self) -> dict[str, str]:
        url = f"http://127.0.0.1:{self.server_address[1]}"
        settings = {"http_proxy": url, "https_proxy": url, "no_proxy": _OWN_LOOPBACK}
        return {**settings, **{name.upper(): value for name, value in settings.items()}}

    def advice(self, sandbox: str) -> str:
        """Says how to allow the refused destinations, or returns "" if there were none.

        `sandbox` is the sandbox's name, which is empty for an ephemeral sandbox.
        """
        if not self.destinations:
            return ""
        command = [f"splox-node sandbox network {sandbox}"] if sandbox else []
        command += (f"--allow {destination}" for destination in sorted(self.destinations))
        return f"The sandbox has no network. An operator can open one with `{' '.join(command)}`."


class _Refusal(socketserver.StreamRequestHandler):
    server: RefusingProxy

    def handle(self) -> None:
        if request := _REQUEST.match(self.rfile.readline(8192)):
            self.server.destinations.add(f"{request[1].decode()}:{int(request[2] or 80)}")
        while self.rfile.readline(8192).strip():
            pass
        self.wfile.write(_REFUSAL)
