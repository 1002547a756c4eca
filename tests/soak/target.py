"""The node under soak, and what a client may conclude from a request that failed."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

PATIENCE = 120
POOL = 4
CONFIG = f"""
[node]
pool = {POOL}

[providers.demo]
api = "script"
file = "replies.json"
"""
REPLIES = [{"calls": [{"name": "compute_exec", "arguments": {"command": "true"}}]}, {"text": "ok"}]
HARNESS = {
    "programs/splox/main.py": """
from splox import agent

agent("A", provider="demo", model="m", tools=["system:compute"])
""",
    "tools/journal.py": '''
def add(token: str) -> None:
    """Append a line to the journal."""
    with open("/home/user/journal", "a") as journal:
        journal.write(token + "\\n")
''',
}


class Fault(Exception):
    """The node broke a promise."""


class CutOff(Exception):
    """A request failed while the supervisor was killed. It may have had its effect or not."""


def insist(step: Callable[[], T]) -> T:
    """Repeats a step until no kill cuts it off."""
    while True:
        try:
            return step()
        except CutOff:
            continue


def wait_until(condition: Callable[[], T | None], what: str) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Fault(f"waited {PATIENCE} s in vain for {what}")
        time.sleep(0.02)
    return value


def new_directory() -> Path:
    return Path(tempfile.mkdtemp(prefix="splox-soak-"))


class Target:
    """Its state is in `directory`/state. `settings` are further tables of its config."""

    def __init__(self, binary: Path, directory: Path | None = None, settings: str = "") -> None:
        self.binary = binary
        self.dir = directory or new_directory()
        self.state = self.dir / "state"
        self.harness = self.dir / "harness"
        self.log = self.dir / "log"
        (self.dir / "config.toml").write_text(CONFIG + settings)
        (self.dir / "replies.json").write_text(json.dumps(REPLIES))
        for name, text in HARNESS.items():
            (self.harness / name).parent.mkdir(parents=True)
            (self.harness / name).write_text(text)
        # With no supervisor beside it, this copy starts no node, which would hide a crash.
        self.client = Path(shutil.copy(binary, self.dir))
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.dir),
            "SPLOX_STATE_DIR": str(self.state),
            "SPLOX_CONFIG": str(self.dir / "config.toml"),
        }
        self.kills = 0
        self.cut_off = 0
        self._turn = threading.Condition()
        self._down = False
        self.supervisor = self._spawn_supervisor()
        self.start_up_seconds = self._await_answer()

    def ask(self, *args: str | Path, stdin: str = "") -> str:
        """The output of a request. It may fail only if a kill came while it was in progress."""
        with self._turn:
            self._turn.wait_for(lambda: not self._down)
            kills = self.kills
        done = self._run(*args, stdin=stdin)
        if done.returncode == 0:
            return done.stdout
        with self._turn:
            if self.kills != kills:
                self.cut_off += 1
                raise CutOff
        raise Fault(f"{args} failed with no kill to excuse it: {done.stderr}{done.stdout[-999:]}")

    def ask_json(self, *args: str | Path) -> Any:
        return json.loads(self.ask(*args, "--json"))

    def abandon(self, after: float, *args: str) -> None:
        """Makes a request that never ends, and kills the client."""
        quiet = subprocess.DEVNULL
        with subprocess.Popen([self.client, *args], env=self.env, stderr=quiet) as client:
            time.sleep(after)
            client.kill()

    def kill_and_restart(self, *start_up_kills: float) -> None:
        """Kills the supervisor, and then one successor after each of these many seconds."""
        try:
            self.kill()
            for seconds in start_up_kills:
                self.supervisor = self._spawn_supervisor()
                time.sleep(seconds)
                self.kill()
        except BaseException:
            self._admit_requests()
            raise
        self.restart()

    def restart(self) -> None:
        try:
            self.supervisor = self._spawn_supervisor()
            self.start_up_seconds = self._await_answer()
        finally:
            self._admit_requests()

    def shut_down(self) -> None:
        if self.supervisor.poll() is not None:
            self.restart()  # Only a supervisor can stop what the last one left.
        self.leave("--stop-sandboxes")

    def leave(self, *flags: str) -> None:
        self.ask("shutdown", *flags)
        if status := self.supervisor.wait(PATIENCE):
            raise Fault(f"the supervisor shut down with status {status}")

    def kill(self) -> None:
        """Requests wait from now until restart()."""
        with self._turn:
            self._down = True
            self.kills += 1
        self.supervisor.kill()
        if (status := self.supervisor.wait()) != -signal.SIGKILL:
            raise Fault(f"the supervisor had ended by itself, with status {status}")

    def _admit_requests(self) -> None:
        with self._turn:
            self._down = False
            self._turn.notify_all()

    def _spawn_supervisor(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [self.binary, "serve"],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the soak, which then cleans up.
            )

    def _await_answer(self) -> float:
        began = time.monotonic()
        while self._run("status").returncode != 0:
            if self.supervisor.poll() is not None or time.monotonic() - began > PATIENCE:
                raise Fault("a supervisor did not start: " + self.log.read_text()[-999:])
            time.sleep(0.01)
        return time.monotonic() - began

    def _run(self, *args: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [self.client, *args],
                env=self.env,
                input=stdin,
                capture_output=True,
                text=True,
                timeout=PATIENCE,
            )
        except subprocess.TimeoutExpired:
            raise Fault(f"{args} got no answer in {PATIENCE} s") from None
