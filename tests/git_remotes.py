"""Repositories on the host, and a server for them."""

import base64
import http.server
import os
import subprocess
import threading
import uuid

from node import write_tree

ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "LANG": "C.UTF-8"}


def git(directory, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", "-C", directory, *identity, *arguments]
    return subprocess.check_output(command, env=ENV, text=True).strip()


class Origin:
    """A bare repository, and a checkout through which others change it."""

    def __init__(self, parent, files=None, branch="main"):
        self.name = f"{uuid.uuid4().hex[:8]}.git"
        self.path, self.work = parent / self.name, parent / f"{self.name}-work"
        parent.mkdir(parents=True, exist_ok=True)
        git(parent, "init", "-q", "--bare", "-b", branch, self.path)
        git(parent, "init", "-q", "-b", branch, self.work)
        git(self.work, "remote", "add", "origin", self.path)
        if files:
            self.commit(files, "first")

    def commit(self, files, message="theirs"):
        write_tree(self.work, files)
        git(self.work, "add", "-A")
        git(self.work, "commit", "-qm", message)
        git(self.work, "push", "-q", "origin", "HEAD")
        return git(self.work, "rev-parse", "HEAD")

    def show(self, name):
        return git(self.path, "show", name)


class GitServer(http.server.ThreadingHTTPServer):
    """`git http-backend` on loopback, for those who have the token.

    A path that holds "moved" redirects, "echo" repeats the credentials, and "stall" never answers.
    """

    def __init__(self, root, username, token):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.token = root, token
        self.authorization = "Basic " + base64.b64encode(f"{username}:{token}".encode()).decode()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.paths = []
        self.stalled, self.hung_up = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.paths.append(self.path)
        if self.headers["Authorization"] != server.authorization:
            self.answer(401, [("WWW-Authenticate", 'Basic realm="git"')])
        elif "moved" in self.path:
            self.answer(302, [("Location", f"{server.url}/elsewhere/info/refs")])
        elif "echo" in self.path:
            text = f"you sent {server.authorization}, which is {server.token}\n"
            self.answer(500, [("Content-Type", "text/plain")], text.encode())
        elif "stall" in self.path:
            server.stalled.set()
            self.rfile.read()
            server.hung_up.set()
        else:
            self.run_backend()

    do_POST = do_GET

    def run_backend(self):
        path, _, query = self.path.partition("?")
        env = {
            **ENV,
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "test",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        done = subprocess.run(["git", "http-backend"], env=env, input=sent, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self.answer(int(headers.pop("Status", "200")[:3]), headers.items(), body)

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
