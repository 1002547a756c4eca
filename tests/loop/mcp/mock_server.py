"""A strict MCP server of either family: over HTTP when imported, and over stdio when run.

Its manner is "stateless", "handshake", or one of the ways in which a server can be odd.
"""

import base64
import contextlib
import json
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN = "mcp-token-7d41c0"
STATELESS, HANDSHAKE = "2026-07-28", "2025-06-18"
META = "io.modelcontextprotocol/"
REGION = {"type": "string", "description": f"Not {TOKEN}.", "x-mcp-header": "Region"}
EITHER = [{"properties": {key: {"type": "string"}}, "required": [key]} for key in ("id", "url")]
TOOLS = [
    {"name": "echo", "inputSchema": {"type": "object", "properties": {"region": REGION}}},
    {"name": "files.read", "inputSchema": {"type": "object", "required": ["path"]}},
    *({"name": name} for name in ("give", "ping", "hang", "die", "flood", "refuse")),
    {"name": "find", "inputSchema": {"anyOf": EITHER}},
]
PAGES = {None: (TOOLS[:1], ""), "": (TOOLS[1:3], "last"), "last": (TOOLS[3:], None)}


class Refusal(Exception):
    def __init__(self, code, message, **data):
        self.error = {"code": code, "message": message, "data": data}


class Protocol:
    def __init__(self, manner):
        self.manner, self.stateless = manner, manner in ("stateless", "future", "late")
        self.ready, self.seen, self.faults = False, [], []

    def methods(self):
        return [message.get("method") for message in self.seen]

    def answer(self, message, peer):
        """The reply, or None."""
        self.seen.append(message)
        try:
            assert message["jsonrpc"] == "2.0"
            if "method" not in message or "id" not in message:
                self.ready |= message.get("method") == "notifications/initialized"
                return None
            result = self.result(message["method"], message["params"], peer)
            reply = None if result is None else {"result": result}
        except Refusal as refusal:
            reply = {"error": refusal.error}
        except (AssertionError, LookupError) as fault:
            self.faults.append(repr(fault))
            reply = {"error": {"code": -32600, "message": repr(fault)}}
        return reply and {"jsonrpc": "2.0", "id": message["id"], **reply}

    def result(self, method, params, peer):
        if self.manner == "future":
            raise Refusal(-32022, "Unsupported version", supported=["2031-01-01"])
        if method == ("initialize" if self.stateless else "server/discover"):
            raise Refusal(-32601, "Method not found")
        if method == "initialize":
            assert params["capabilities"] == {} and params["clientInfo"]["version"]
            return {"protocolVersion": HANDSHAKE, "capabilities": {"tools": {}}}
        if self.stateless:
            assert params["_meta"][META + "protocolVersion"] == STATELESS
            assert params["_meta"][META + "clientCapabilities"] == {}
        else:
            assert self.ready and "_meta" not in params
        if method == "server/discover":
            return {"supportedVersions": [STATELESS], "capabilities": {"tools": {}}}
        if method == "tools/list":
            tools, cursor = ([], "x") if self.manner == "endless" else PAGES[params.get("cursor")]
            return {"tools": tools} if cursor is None else {"tools": tools, "nextCursor": cursor}
        assert method == "tools/call"
        name, arguments = params["name"], params["arguments"]
        if name == "give":
            return arguments
        if name == "refuse":
            raise Refusal(-32602, f"no use for {TOKEN}")
        if name in ("hang", "die"):
            return getattr(peer, name)()
        if name == "ping":
            arguments = peer.ask({"jsonrpc": "2.0", "id": "p", "method": "ping"})
        text = "x" * (17 << 20) if name == "flood" else json.dumps(arguments, ensure_ascii=False)
        return {"content": [{"type": "text", "text": text}]}


def decoded(value):
    if value and value.startswith("=?base64?"):
        return base64.b64decode(value[9:-2]).decode()
    return value


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_DELETE(self):
        self.server.sessions.remove(self.headers["Mcp-Session-Id"])
        self.server.protocol.seen.append({"method": "DELETE"})
        self.send(200)

    def do_POST(self):
        server, self.streaming = self.server, False
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        method, session = message.get("method"), self.headers["Mcp-Session-Id"]
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send(401, {"error": {"message": self.headers["Authorization"]}})
        if not server.protocol.stateless and method != "initialize":
            if session not in server.sessions:
                return self.send(404 if session else 400)
        elif session:
            server.protocol.faults.append(f"{method} has a session")
        self.check_headers(method, message.get("params", {}))
        reply = server.protocol.answer(message, self)
        if "method" not in message:
            server.answered.set()
        if self.streaming:
            self.event(reply)
        elif method == "initialize":
            server.sessions.add(session := uuid.uuid4().hex)
            self.send(200, reply, {"Mcp-Session-Id": session})
        else:
            self.send(202 if not reply else 400 if "error" in reply else 200, reply)

    def check_headers(self, method, params):
        right = {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "MCP-Protocol-Version": None if method == "initialize" else HANDSHAKE,
        }
        if self.server.protocol.stateless:
            right["MCP-Protocol-Version"] = STATELESS
            right["Mcp-Method"], right["Mcp-Name"] = method, params.get("name")
            right["Mcp-Param-Region"] = params.get("arguments", {}).get("region")
        wrong = [name for name in right if decoded(self.headers[name]) != right[name]]
        self.server.protocol.faults += wrong

    def send(self, status, message=None, headers=None):
        body = json.dumps(message).encode() if message else b""
        self.begin(
            status, {"Content-Type": "application/json", "Content-Length": len(body)}, headers
        )
        self.wfile.write(body)

    def begin(self, status, headers, more):
        self.send_response(status)
        for name, value in {**headers, **(more or {})}.items():
            self.send_header(name, value)
        self.end_headers()

    def event(self, message):
        self.wfile.write(b"id: 1\ndata:\n\ndata: %s\n\n" % json.dumps(message).encode())

    def ask(self, request):
        self.streaming = True
        self.begin(200, {"Content-Type": "text/event-stream"}, {"Connection": "close"})
        self.event({"jsonrpc": "2.0", "method": "notifications/progress", "params": {}})
        self.event(request)
        self.server.answered.wait(60)
        return self.server.protocol.seen[-1]

    def hang(self):
        self.server.hanging.set()
        self.rfile.read()
        self.server.hung_up.set()
        self.die()

    def die(self):
        raise ConnectionAbortedError

    def log_message(self, *_):
        pass


class HttpServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/mcp"
        self.sessions = set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def become(self, manner):
        self.protocol = Protocol(manner)
        self.hanging, self.hung_up, self.answered = (threading.Event() for _ in range(3))


class Stdio:
    def serve(self, manner):
        protocol, held = Protocol(manner), []
        print("a banner, where none belongs", flush=True)
        for line in sys.stdin:
            message = json.loads(line)
            method = message.get("method")
            if method == "notifications/cancelled":
                assert message["params"]["requestId"] == protocol.seen[-1]["id"]
                sys.exit("the call was cancelled")
            if method == "server/discover" and manner == "touchy":
                sys.exit("expected initialize")
            held.append(message)
            if manner != "late" or protocol.seen or method == "initialize":
                while held:
                    self.write(protocol.answer(held.pop(0), self))

    def write(self, message):
        if message:
            print(json.dumps(message), end="\r\n", flush=True)

    def ask(self, request):
        self.write(request)
        return json.loads(sys.stdin.readline())

    def hang(self):
        pass

    def die(self):
        sys.exit("out of luck")


if __name__ == "__main__":
    Stdio().serve(sys.argv[1])
