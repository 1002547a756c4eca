"""A node that listens for TLS on loopback, and its clients."""

import copy
import subprocess
import textwrap

from node import BINARY, ROOT, Node

PYCAPNP = ROOT / "build/pycapnp/bin/python"
SCHEMA = ROOT / "rpc/node.capnp"


class TlsNode(Node):
    """Its clients are the admin ops, the tenants acme and beta, and the unlisted stranger."""

    def __init__(self, config="", acme="", certs=None, **options):
        super().__init__(**options)
        self.certs = certs or self.dir / "certs"
        if certs is None:
            tenants = ["--tenant", "acme", "--tenant", "beta", "--tenant", "stranger"]
            self.cli("certs", self.certs, "--admin", "ops", *tenants)
        self.config.write_text(
            textwrap.dedent(config)
            + f"""
[rpc]
listen = "127.0.0.1:0"
identity = "{self.certs}/node.pem"
[clients.ops]
role = "admin"
[clients.beta]
role = "tenant"
[clients.acme]
role = "tenant"
"""
            + textwrap.dedent(acme)
        )

    @property
    def address(self):
        return self.json("status")["rpc_address"]

    def client(self, name):
        """The same helpers as a Node has, with no way to the node but TLS."""
        client = copy.copy(self)
        client.env = {
            "PATH": self.env["PATH"],
            "HOME": self.env["HOME"],
            "SPLOX_ADDRESS": self.address,
            "SPLOX_IDENTITY": str(self.certs / f"{name}.pem"),
        }
        return client


def scenario(node, name, client="acme"):
    argv = [PYCAPNP, "-B", ROOT / "tests/remote/scenarios.py", name, SCHEMA]
    done = subprocess.run(
        [*argv, node.address, node.certs / f"{client}.pem"], capture_output=True, timeout=100
    )
    assert done.returncode == 0, done.stderr.decode()


def bare_cli(*args, cwd=None):
    return subprocess.run([BINARY, *args], env={}, cwd=cwd, capture_output=True, text=True)
