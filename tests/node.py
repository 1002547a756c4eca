"""A throw-away node, driven through its CLI."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import textwrap
import time
import uuid
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("SPLOX_NODE", ROOT / "build/splox-node")).resolve()


def eventually(condition, seconds=60, gap=0.02):
    """It asks ever less often, since on an emulated processor asking starves what it waits for."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < seconds, f"still false after {seconds} s"
        time.sleep(gap + max(0, waited - 2) / 10)
    return value


def write_tree(root, files):
    for path, content in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        (root / path).write_bytes(data)


class Node:
    """Use it as a context manager: it serves on entry and leaves nothing behind on exit."""

    def __init__(self, config="", env=None, serve=True):
        self.dir = Path(tempfile.mkdtemp(prefix="splox-test-"))
        self.state = self.dir / "state"
        self.config = self.dir / "config.toml"
        self.config.write_text(textwrap.dedent(config))
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.dir),
            "SPLOX_STATE_DIR": str(self.state),
            "SPLOX_CONFIG": str(self.config),
            **(env or {}),
        }
        self.command = [BINARY]
        self.serve = serve
        self.process = None

    def __enter__(self):
        if self.serve:
            self.start()
        return self

    def __exit__(self, *_):
        status = self.process and self.process.poll()
        if status is not None and not self.answers():
            self.start()  # Only a supervisor can stop the sandboxes that the last one left.
        self.cli("shutdown", "--stop-sandboxes", check=False)
        if self.process:
            assert status in (None, 0, -signal.SIGKILL), f"the supervisor crashed: {self.log()}"
            assert self.process.wait(60) in (0, status), self.log()
        shutil.rmtree(self.dir)

    def start(self, **options):
        with open(self.dir / "log", "ab") as log:
            self.process = subprocess.Popen(
                [*self.command, "serve"],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **options,
            )
        eventually(lambda: self.process.poll() is not None or self.answers())
        assert self.process.poll() is None, self.log()

    def start_until_idle(self, seconds):
        """Starts the supervisor as a command does: it exits once it has been idle for that long."""
        options = ["--state-dir", self.state, "--config", self.config, "--idle-exit", str(seconds)]
        program = BINARY.with_name("splox-supervisor")
        self.process = subprocess.Popen([program, *options], env=self.env)

    def outlasts_an_idle_node(self, seconds):
        """Whether it still runs once a node without work has exited after that long."""
        eventually(self.answers)
        with Node("[node]\npool = 0", serve=False) as idle:
            idle.start_until_idle(seconds)
            assert idle.process.wait(60) == 0
        return self.process.poll() is None

    def answers(self):
        return self.cli("status", check=False).returncode == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def log(self):
        return (self.dir / "log").read_text(errors="replace")

    def cli(self, *args, stdin=b"", check=True, timeout=120):
        done = subprocess.run(
            [*self.command, *args], env=self.env, input=stdin, capture_output=True, timeout=timeout
        )
        assert not check or done.returncode == 0, f"{args}: {done.returncode}: {done.stderr!r}"
        return done

    def spawn(self, *args, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
        return subprocess.Popen([*self.command, *args], env=self.env, **options)

    def json(self, *args):
        return json.loads(self.cli(*args, "--json").stdout)

    def lines(self, *args):
        """Of a command that prints one JSON value a line."""
        return [json.loads(line) for line in self.cli(*args, "--json").stdout.splitlines()]

    def refusal(self, *args):
        done = self.cli(*args, check=False)
        assert done.returncode != 0, done.stdout
        return done.stderr.decode()

    def sandbox(self, *spec, harness=None):
        box = Sandbox(self, f"box-{uuid.uuid4().hex[:8]}")
        if harness is not None:
            box.harness.mkdir()
            box.edit(harness)
            spec += ("--harness", box.harness)
        self.cli("sandbox", "create", box.name, *spec)
        return box


class Sandbox:
    def __init__(self, node, name):
        self.node, self.name, self.harness = node, name, node.dir / name

    def edit(self, files):
        """Write files of the harness, on the host."""
        write_tree(self.harness, files)

    def call(self, tool, /, *flags, **arguments):
        text = json.dumps(arguments).encode()
        done = self.node.cli("call", "-s", self.name, *flags, tool, "-", stdin=text, check=False)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def ok(self, tool, /, *flags, **arguments):
        reply = self.call(tool, *flags, **arguments)
        assert reply["ok"], reply
        return reply["result"]

    def error(self, tool, /, *flags, **arguments):
        reply = self.call(tool, *flags, **arguments)
        assert not reply["ok"], reply
        return reply["error"]

    def info(self):
        return self.node.json("sandbox", "inspect", self.name)

    def sh(self, command, **options):
        """The output of a command that must succeed."""
        result = self.ok("compute_exec", command=command, **options)
        assert result["exit_code"] == 0, result
        return result["stdout"]

    def exec(self, *argv, **options):
        return self.node.cli("exec", "-s", self.name, "--", *argv, **options)

    def run(self, message, *flags):
        """The events of a run."""
        done = self.node.cli("run", "-s", self.name, "--json", *flags, message, check=False)
        assert done.stdout, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]
