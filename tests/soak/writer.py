"""A background job that writes to a disk, watched from the host with or without a supervisor."""

from __future__ import annotations

import json
import shutil
import uuid
from pathlib import Path
from typing import NamedTuple

from soak.census import read
from soak.target import Fault, Target

KILLED = 128 + 9


class Work(NamedTuple):
    """In the order of scribe.py's arguments."""

    total: int
    file_bytes: int
    call_bytes: int
    rest_ms: int = 0


def create_sandbox(target: Target, name: str, *spec: str) -> str:
    """One that writers can use."""
    notes = target.dir / "notes"
    if not notes.exists():
        notes.mkdir()
        shutil.copy(Path(__file__).with_name("scribe.py"), notes)
    target.ask("sandbox", "create", name, "--mount", f"{notes}:/mnt:rw", *spec)
    return name


class Writer:
    """It waits for go(). `earlier` is a finished writer whose bytes this one overwrites."""

    def __init__(
        self, target: Target, sandbox: str, work: Work, earlier: Writer | None = None
    ) -> None:
        self.target, self.sandbox, self.work, self.earlier = target, sandbox, work, earlier
        self.name = uuid.uuid4().hex
        self._file("note").write_text("0 0")
        write = f"python3 /mnt/scribe.py write {self.name} {' '.join(map(str, work))}"
        command = f"{write} 2>/mnt/{self.name}.errors; echo $? >/mnt/{self.name}.status"
        arguments = json.dumps({"command": command, "background": True})
        target.ask("call", "-s", sandbox, "compute_exec", arguments)

    def go(self) -> None:
        self._file("go").touch()

    def taken(self) -> int:
        """How many bytes the sandbox was told that it has written."""
        return int(self._file("note").read_text().split()[0])

    def was_refused(self) -> bool:
        return int(self._file("note").read_text().split()[1]) > 0

    def has_ended(self) -> bool:
        """Only one that overwrites in a single call may be killed, and none may fail."""
        if not (status := read(self._file("status"))):
            return False
        may_be_killed = self.earlier is not None and self.work.call_bytes >= self.work.total
        if int(status) != 0 and not (int(status) == KILLED and may_be_killed):
            errors = read(self._file("errors"))
            raise Fault(f"the writer in {self.sandbox} ended with status {int(status)}: {errors}")
        return True

    def verify(self, sandbox: str) -> int:
        """Returns how many bytes it found again there. The writer must have stopped."""
        earlier = [self.earlier.name, self.earlier.taken()] if self.earlier else ["none", 0]
        check = map(str, ["check", self.name, self.taken(), self.work.file_bytes, *earlier])
        script = ["python3", "/mnt/scribe.py", *check]
        if complaint := self.target.ask("exec", "-s", sandbox, "--", *script):
            raise Fault(f"in {sandbox}, {complaint.strip()}")
        return self.taken()

    def _file(self, kind: str) -> Path:
        return self.target.dir / "notes" / f"{self.name}.{kind}"
