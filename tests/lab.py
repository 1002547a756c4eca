"""A network of the test's own: a node's namespace, and a world of servers in a second one."""

import concurrent.futures
import contextlib
import ctypes
import functools
import http.server
import os
import socket
import ssl
import struct
import subprocess
import tempfile
import threading
from pathlib import Path

from node import Node, eventually

NODE, PUBLIC, OTHER, PRIVATE = "203.0.113.1", "203.0.113.10", "203.0.113.11", "10.9.0.5"
PUBLIC6 = "2001:db8::10"
NAMES = {"test": PUBLIC, "other.test": OTHER, "inner.test": PRIVATE, "self.test": NODE}
NAMES["arxiv.org"] = NAMES["wikipedia.org"] = PUBLIC  # Only in the lab's own resolver.
CLONE_NEWNET = 0x40000000


def make_in_network_of(pid, create):
    """Calls it on a thread in that process's network namespace, so that its sockets are there."""

    def inside():
        with open(f"/proc/{pid}/ns/net") as network:
            assert ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) == 0
        return create()

    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        return thread.submit(inside).result()


class Namespace:
    """A network and a mount namespace, held by a process that ends with ours."""

    def __init__(self):
        argv = ["unshare", "--net", "--mount", "sh", "-c", "ip link set lo up; echo; read x"]
        self.holder = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline()
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--net", "--mount"]

    def sh(self, script):
        return subprocess.check_output([*self.enter, "sh", "-ec", script], text=True)

    def make(self, create):
        return make_in_network_of(self.holder.pid, create)


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves files. /echo answers with the request, /stream never ends, and /reset is cut short."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def parse_request(self):
        understood = super().parse_request()
        self.server.seen.append((self.requestline, self.headers, self.client_address[0]))
        return understood

    def read_body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        body = b""
        while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += chunk
        return body

    def do_POST(self):
        text = str(self.headers).encode()
        pieces = [text[at : at + 7] for at in range(0, len(text), 7)] + [self.read_body()]
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.send_header("Echo", self.headers["Authorization"])
        self.end_headers()
        for piece in [*filter(None, pieces), b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))

    def do_GET(self):
        if self.path.endswith("/echo"):
            return self.do_POST()
        if self.path == "/socket":
            return self.echo_over_web_socket()
        if self.path == "/reset":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\nhalf")
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return os.close(self.connection.detach())
        if self.path != "/stream":
            return super().do_GET()
        self.close_connection = True
        upgrades = self.headers["Upgrade"] is not None
        self.wfile.write(b"HTTP/1.1 %d Open\r\n\r\nbegun\n" % (101 if upgrades else 200))
        while line := self.rfile.readline():
            self.wfile.write(line.upper())

    def echo_over_web_socket(self):
        """Sends the Authorization header whole, in a ping, a byte a fragment, and after 100 kB."""
        said = self.headers["Authorization"].encode()
        self.wfile.write(b"HTTP/1.1 101 Open\r\nUpgrade: websocket\r\n\r\n")
        for first in 0x81, 0x89:
            self.wfile.write(bytes([first, len(said)]) + said)
        for at, byte in enumerate(said):
            self.wfile.write(bytes([at == 0, 1, byte]))
        self.wfile.write(b"\x80\0")
        long = b"t" * 100_000 + said + b"t"
        self.wfile.write(struct.pack(">BBQ", 0x82, 127, len(long)) + long)
        self.rfile.read()

    def do_CONNECT(self):
        """As an upstream proxy, for which every name is this server's."""
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.connection = self.server.tls.wrap_socket(self.connection, server_side=True)
        self.rfile, self.wfile = self.connection.makefile("rb"), self.connection.makefile("wb", 0)
        self.close_connection = False


class Server(http.server.ThreadingHTTPServer):
    address_family = socket.AF_INET6
    request_queue_size = 128

    def server_bind(self):
        self.socket.bind(self.server_address)  # The original looks up its own name.

    def handle_error(self, *_):
        pass


class Lab(contextlib.ExitStack):
    """The world has HTTP on 80 and 8080, HTTPS on 443, and DNS on a private address."""

    def __init__(self):
        super().__init__()
        work = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="splox-lab-")))
        work.chmod(0o755)  # The gateway reads the authority under a uid of its own.
        self.work, self.files, self.seen = work, work / "files", []
        self.files.mkdir()
        (self.files / "hello").write_text("hello\n")
        self.home, self.world = Namespace(), Namespace()
        self.callback(self.home.holder.communicate)
        self.callback(self.world.holder.communicate)
        self.wire()
        self.certify()
        for place, port in (self.world, 80), (self.world, 8080), (self.world, 443), (self.home, 80):
            self.serve(place, port)
        self.resolve()

    def wire(self):
        (self.work / "resolv.conf").write_text(f"nameserver {PRIVATE}\n")
        self.home.sh(f"""mount --bind {self.work}/resolv.conf /etc/resolv.conf
            ip link add out type veth peer name in netns {self.world.holder.pid}
            ip address add {NODE}/24 dev out; ip address add 2001:db8::1/64 dev out nodad
            ip link set out up; ip route add default via {PUBLIC}
            echo 1 > /proc/sys/net/ipv4/ip_forward""")
        for address in f"{PUBLIC}/24", f"{OTHER}/24", PRIVATE, f"{PUBLIC6}/64 nodad":
            self.world.sh(f"ip address add {address} dev in; ip link set in up")

    def certify(self):
        self.authority, key = self.files / "ca.pem", self.work / "key.pem"
        names = "subjectAltName=DNS:api.site.test,DNS:www.site.test,DNS:far.example,DNS:arxiv.org"
        argv = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab"
        files = ["-keyout", key, "-out", self.authority, "-addext", names]
        subprocess.run([*argv.split(), *files], check=True, capture_output=True)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(self.authority, key)

    def serve(self, place, port):
        handler = functools.partial(Handler, directory=self.files)
        server = place.make(lambda: Server(("::", port), handler))
        server.seen, server.tls = self.seen, self.tls
        if port == 443:
            server.socket = self.tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        self.callback(server.server_close)
        self.callback(server.shutdown)

    def resolve(self):
        self.queries = self.work / "queries"
        options = [f"--address=/{name}/{address}" for name, address in NAMES.items()]
        options += [f"--address=/six.example/{PUBLIC6}", "--local=/#/", "--no-resolv", "--no-hosts"]
        options += [
            "--no-daemon",
            "--conf-file=",
            "--log-queries",
            f"--log-facility={self.queries}",
        ]
        resolver = subprocess.Popen(
            [*self.world.enter, "dnsmasq", *options], stderr=subprocess.DEVNULL
        )
        self.callback(resolver.wait)
        self.callback(resolver.kill)
        eventually(lambda: self.home.sh("getent ahostsv4 site.test || true"))

    def node(self, config="", env=None, kind=Node):
        node = kind(config, env={"SSL_CERT_FILE": str(self.authority), **(env or {})})
        node.command = [*self.home.enter, *node.command]
        return node

    def leftovers(self):
        """The node's links and tables."""
        links = [line.split()[0] for line in self.home.sh("ip -brief link").splitlines()]
        return [link for link in links if link.startswith("spx")] + self.home.sh(
            "nft list tables"
        ).splitlines()


def child_named(node, name):
    """The pid of the supervisor's child, or None."""
    found = subprocess.run(["pgrep", "-xP", str(node.process.pid), name], capture_output=True)
    return int(found.stdout.split()[-1]) if found.stdout else None
