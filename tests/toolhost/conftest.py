"""A real tool host without a sandbox: the tests play the supervisor's part."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from node import BINARY, write_tree

PYTHON = os.environ.get("SPLOX_TEST_PYTHON", sys.executable)


def send(connection, message):
    data = json.dumps(message).encode()
    connection.sendall(len(data).to_bytes(4, "little") + data)


def receive(connection):
    def no_constant(name):
        raise AssertionError(f"{name} is not JSON")

    with connection.makefile("rb") as stream:
        header = stream.read(4)
        if not header:
            return None
        text = stream.read(int.from_bytes(header, "little")).decode()
    return json.loads(text, parse_constant=no_constant)


class Machine:
    """A home directory and a copy of share/, laid out as in a sandbox."""

    def __init__(self, root):
        self.runtime, self.home = root / "run", root / "home"
        self.harness = self.home / "harness"
        shutil.copytree(BINARY.parent / "share", self.runtime)
        self.harness.mkdir(parents=True)
        (self.home / "tools").symlink_to(self.runtime / "tools")
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "PYTHONPATH": str(self.runtime / "python"),
            "SPLOX_RUN_TOKEN": "the-token",
        }
        self.listener = None

    def edit(self, files):
        write_tree(self.harness, files)

    def python(self, *args, cwd=".", env=None):
        done = subprocess.run(
            [PYTHON, *args],
            cwd=self.home / cwd,
            env={**self.env, **(env or {})},
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    def serve_tools(self, answer):
        """Answers each call on tools.sock with answer(request), or hangs up if that is None."""
        self.listener = socket.create_server(
            str(self.runtime / "tools.sock"), family=socket.AF_UNIX
        )

        def serve(connection):
            with connection:
                if reply := answer(receive(connection)):
                    send(connection, reply)

        def accept():
            while True:
                try:
                    connection, _ = self.listener.accept()
                except OSError:
                    return
                threading.Thread(target=serve, args=(connection,), daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()


class Host:
    def __init__(self, machine):
        self.machine, self.harness, self.edit = machine, machine.harness, machine.edit
        self.first_lane, lane = socket.socketpair()
        self.new_lanes, arrivals = socket.socketpair()
        self.first_lane.settimeout(60)
        self.idle = [self.first_lane]
        self.log_file = machine.home / "log"
        main = machine.runtime / "python/splox_host/__main__.py"
        with lane, arrivals, open(self.log_file, "wb") as log:
            # The sockets arrive as 0 and 1, and the shell moves them to where the host wants them.
            self.process = subprocess.Popen(
                ["sh", "-c", 'exec "$@" 3<&0 4<&1 </dev/null >&2', "sh", PYTHON, "-B", main],
                stdin=lane,
                stdout=arrivals,
                stderr=log,
                cwd=machine.home,
                env=machine.env,
            )

    def close(self):
        self.process.kill()
        self.process.wait()
        for connection in [self.new_lanes, *self.idle]:
            connection.close()

    def log(self):
        return self.log_file.read_text()

    def request(self, op, **keys):
        """The reply, or None if the host died."""
        try:
            lane = self.idle.pop(0)
        except IndexError:
            lane, theirs = socket.socketpair()
            lane.settimeout(60)
            with theirs:
                socket.send_fds(self.new_lanes, [b"+"], [theirs.fileno()])
        send(lane, {"op": op, **keys})
        reply = receive(lane)
        self.idle.append(lane)
        return reply

    def value(self, op, **keys):
        reply = self.request(op, **keys)
        assert reply and "value" in reply, (reply, self.log())
        return reply["value"]

    def call(self, tool, /, **args):
        *folders, function = tool.split("__")
        return self.request("call", file="/".join(folders), function=function, args=args)

    def ok(self, tool, /, **args):
        reply = self.call(tool, **args)
        assert reply and "value" in reply, (reply, self.log())
        return reply["value"]

    def error(self, tool, /, **args):
        return self.call(tool, **args)["error"]

    def before(self, name="compute_exec", /, **args):
        return self.value("before", turn={"run": "r1"}, call={"name": name, "args": args})

    def route_nested_calls(self):
        """As the node does: through the hook, then to an own tool or a compute_exec that echoes."""

        def answer(request):
            tool, args = request["tool"], request["args"]
            verdict = self.before(tool, **args)
            if verdict["verdict"] == "deny":
                return {"ok": False, "error": {"kind": "denied", "message": verdict["reason"]}}
            result = self.ok(tool, **args) if "__" in tool else {"stdout": args["command"]}
            return {"ok": True, "result": result}

        self.machine.serve_tools(answer)


@pytest.fixture
def machine():
    # Not tmp_path, which can be too long for a socket's address.
    with tempfile.TemporaryDirectory(prefix="splox-test-") as root:
        made = Machine(Path(root).resolve())
        yield made
        if made.listener:
            made.listener.shutdown(socket.SHUT_RDWR)
            made.listener.close()


@pytest.fixture
def start_host(machine):
    with ExitStack() as hosts:
        yield lambda: hosts.enter_context(closing(Host(machine)))


@pytest.fixture
def host(start_host):
    return start_host()
