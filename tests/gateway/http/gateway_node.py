"""A node that serves HTTP, and a plain client."""

import http.client
import socket
from pathlib import Path
from urllib.parse import urlsplit

import host
from node import ROOT, Node

KEY, ACME_KEY = "the-operators-key", "the-tenant's-key"
NODE_JS, MODULES = ROOT / "build/node/bin/node", ROOT / "build/npm/node_modules"


def connect(url):
    return socket.create_connection((urlsplit(url).hostname, urlsplit(url).port), timeout=60)


def fetch(url, method="GET", body=None, headers=None, context=None):
    """The response, with its body in `data`. Redirects are not followed."""
    parts = urlsplit(url)
    if context:
        connection = http.client.HTTPSConnection(parts.netloc, timeout=60, context=context)
    else:
        connection = http.client.HTTPConnection(parts.netloc, timeout=60)
    connection.request(method, url.split(parts.netloc, 1)[1], body, headers or {})
    response = connection.getresponse()
    response.data = response.read()
    connection.close()
    return response


class GatewayNode(Node):
    """Its keys are the operator's, and that of the tenant acme."""

    def __init__(self, gateway="", listen="127.0.0.1:0", **options):
        config = f"""
[node]
pool = 0
[clients.acme]
role = "tenant"
api_key_env = "ACME_KEY"
[gateway]
listen = "{listen}"
api_key_env = "KEY"
{gateway}
"""
        super().__init__(config, {"KEY": KEY, "ACME_KEY": ACME_KEY}, **options)

    @property
    def url(self):
        return self.json("status")["gateway_url"]

    def ask(self, route, body=None, key=KEY, headers=None):
        method, path = route.split(" ")
        authorization = {"Authorization": f"Bearer {key}"} if key else {}
        return fetch(self.url + path, method, body, {**authorization, **(headers or {})})

    def gateway(self):
        """The pid of its gateway, or None."""
        for task in Path(f"/proc/{self.process.pid}/task").iterdir():
            for pid in host.read(task / "children").split():
                if host.read(f"/proc/{pid}/comm") == "splox-gateway\n":
                    return int(pid)
        return None
