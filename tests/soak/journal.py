"""Writes to a named sandbox, and the check that none that was acknowledged is lost."""

from __future__ import annotations

import json
import threading
import uuid
from collections import Counter
from typing import Any

from soak.target import Fault, Target, insist

READ_ALL = "touch journal; mkdir -p files; find journal files -type f ! -name '.*' -exec cat {} +"


class Journal:
    """Every write is a line of its own, so one that was cut off can spoil no other."""

    def __init__(self, target: Target, sandbox: str, has_harness: bool) -> None:
        self.target = target
        self.sandbox = sandbox
        self.has_harness = has_harness
        self.acknowledged: set[str] = set()
        self.turn = threading.Lock()
        self.ways = ["exec", "exec_stdin", "compute_exec", "compute_shell", "write_file", "cp"]
        if has_harness:
            self.ways += ["own_tool", "import"]

    def write(self, way: str) -> None:
        token = uuid.uuid4().hex
        append = f"echo {token} >>journal"
        if way == "exec":
            self.shell(append)
        elif way == "exec_stdin":
            self.shell("cat >>journal", stdin=token + "\n")
        elif way in ("compute_exec", "compute_shell"):
            self.call(way, command=append)
        elif way == "write_file":
            self.call("compute_write_file", path=f"files/{token}", content=token + "\n")
        elif way == "cp":
            self._copy_in(token)
        elif way == "own_tool":
            self.call("journal__add", token=token)
        else:
            code = f"from tools.compute import compute_exec; compute_exec('{append}')"
            self.call("compute_exec", command='python3 -c "$CODE"', env={"CODE": code})
        self.acknowledged.add(token)

    def verify(self) -> int:
        """Returns how many writes it found again. No write may be in progress."""
        found = Counter(insist(lambda: self.shell(READ_ALL)).split())
        if lost := self.acknowledged - found.keys():
            raise Fault(f"{self.sandbox} lost {len(lost)} acknowledged writes, such as {min(lost)}")
        if repeated := [token for token, count in found.items() if count > 1]:
            raise Fault(f"{self.sandbox} made {len(repeated)} writes twice, such as {repeated[0]}")
        return len(self.acknowledged)

    def shell(self, script: str, stdin: str = "") -> str:
        flags = ["-i"] if stdin else []
        return self.target.ask(
            "exec", "-s", self.sandbox, *flags, "--", "sh", "-c", script, stdin=stdin
        )

    def call(self, tool: str, **arguments: object) -> Any:
        reply = self.target.ask("call", "-s", self.sandbox, tool, json.dumps(arguments))
        result = json.loads(reply)["result"]
        if result and result.get("exit_code"):
            raise Fault(f"{tool} in {self.sandbox} gave {result}")
        return result

    def _copy_in(self, token: str) -> None:
        tree = self.target.dir / token
        tree.mkdir()
        (tree / token).write_text(token + "\n")
        try:
            self.target.ask("cp", f"{tree}/.", f"{self.sandbox}:files")
        finally:
            (tree / token).unlink()
            tree.rmdir()
