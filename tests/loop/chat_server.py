"""A Chat Completions server on loopback that is stricter than the real ones."""

import contextlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from loop.sandbox_section import take_section

KEY = "sk-test-0123456789"
DONE = b"data: [DONE]\n\n"
REQUEST_KEYS = {"model", "messages", "stream", "stream_options", "tools", "tool_choice", "stop"}
REQUEST_KEYS |= {"max_completion_tokens", "temperature", "top_p", "seed", "modalities"}
REQUEST_KEYS |= {"reasoning_effort"}
MESSAGE_KEYS = {
    "system": set(),
    "user": set(),
    "assistant": {"tool_calls", "reasoning_content", "reasoning", "reasoning_details"},
    "tool": {"tool_call_id"},
}


def frame(chunk):
    return b"data: %s\n\n" % json.dumps(chunk).encode()


def delta(finish=None, **fields):
    return frame({"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]})


def ending(reason):
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    return [delta(finish=reason), frame({"choices": [], "usage": usage}), DONE]


def call(name, arguments, index=0):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    head = {"index": index, "id": f"id{index}", "function": {"name": name, "arguments": ""}}
    rest = [{"index": index, "function": {"arguments": part}} for part in (text[:4], text[4:])]
    return [delta(tool_calls=[entry]) for entry in (head, *rest)]


def stream(*parts):
    """A reply of bytes to send, and of functions to run between them."""

    def send(handler):
        handler.begin(200, {"Content-Type": "text/event-stream", "Transfer-Encoding": "chunked"})
        for part in (*parts, b""):
            if callable(part):
                part(handler)
            else:
                handler.chunk(part)

    return send


def answer(text):
    return stream(*[delta(content=word) for word in re.findall(r"\S+\s*", text)], *ending("stop"))


def use(*calls, before=()):
    """A reply that makes calls, each given as (name, arguments)."""
    parts = [part for index, pair in enumerate(calls) for part in call(*pair, index)]
    return stream(*before, *parts, *ending("tool_calls"))


def shell(*commands, **options):
    return use(*[("compute_exec", {"command": command}) for command in commands], **options)


def plain(status, body, headers=None):
    def send(handler):
        handler.begin(status, {"Content-Length": len(body.encode()), **(headers or {})})
        handler.wfile.write(body.encode())

    return send


def refuse(status, message="try later", headers=None, **error):
    body = json.dumps({"error": {"message": message, **error}})
    return plain(status, body, headers or {"Retry-After": "0"})


def hang(handler):
    """Says nothing until the client hangs up."""
    handler.server.hanging.set()
    handler.rfile.read()
    handler.server.hung_up.set()
    drop(handler)


def drop(_):
    raise ConnectionAbortedError


def check_chat(path, _, request):
    assert path.partition("?")[0] == "/v1/chat/completions", path
    assert set(request) <= REQUEST_KEYS, set(request) - REQUEST_KEYS
    assert request["stream"] is True and request["stream_options"] == {"include_usage": True}
    assert request.get("tools") or not {"tools", "tool_choice"} & set(request)
    functions = [tool["function"] for tool in request.get("tools", [])]
    assert all(function["parameters"]["type"] == "object" for function in functions)
    unanswered = []
    for message in request["messages"]:
        assert set(message) - {"role", "content"} <= MESSAGE_KEYS[message["role"]], message
        assert message["content"] or message["tool_calls"], message
        if message["role"] == "tool":
            assert unanswered.pop(0) == message["tool_call_id"]
            continue
        assert not unanswered, unanswered
        for entry in message.get("tool_calls", []):
            assert entry["id"] and entry["id"] not in unanswered and entry["type"] == "function"
            assert isinstance(json.loads(entry["function"]["arguments"]), dict)
            functions.append(entry["function"])
            unanswered.append(entry["id"])
    assert not unanswered and request["messages"][-1]["role"] in ("user", "tool")
    assert all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", f["name"], re.ASCII) for f in functions)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            self.body = json.loads(body.decode())
            assert self.headers["Content-Type"] == "application/json"
            self.server.check(self.path, self.headers, self.body)
            self.server.sandbox_sections.append(take_section(self.body))
            self.server.requests.append(self.body)
            self.server.envelopes.append((self.path, self.headers, self.client_address))
            reply = self.server.replies.pop(0)
        except (AssertionError, LookupError, ValueError) as fault:
            self.server.faults.append(repr(fault))
            reply = refuse(400, repr(fault))
        reply(self)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, tls=None, check=check_chat):
        super().__init__(("127.0.0.1", 0), Handler)
        self.check = check
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.expect()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def expect(self, *replies):
        self.replies, self.requests, self.envelopes, self.faults = list(replies), [], [], []
        self.sandbox_sections = []  # Of each request, which is kept without it.
        self.hanging, self.hung_up = threading.Event(), threading.Event()

    def results(self):
        """The tool results in the last request."""
        return [m["content"] for m in self.requests[-1]["messages"] if m["role"] == "tool"]
