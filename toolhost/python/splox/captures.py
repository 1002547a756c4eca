"""Records the runs that a script starts, so that after a relaunch it finds them again."""

from __future__ import annotations

import hashlib
import json
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from .agent_runs import AgentRun
from .node import ToolError
from .places import HOME

_FOLDER = Path(HOME, ".cache/splox/captures-1")

# The runs that this process has already received. If it enters a block again, it starts new runs.
_given: set[str] = set()
_lock = threading.Lock()


class Capture(list[AgentRun]):
    """The runs of one capture() block. Each is recorded in a file, for a later process to find."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._script = [os.path.realpath(sys.argv[0]), *sys.argv[1:], name]
        self._records: list[Path] = []

    def find_or_start(self, call: object, start: Callable[[], AgentRun]) -> AgentRun:
        """Reuses an earlier launch's run of this call, unless it failed or was cancelled."""
        digest = hashlib.sha256(json.dumps([self._script, call]).encode()).hexdigest()
        with _lock:
            run = self._find(digest)
        run = run or start()
        with _lock:
            _given.add(run.run_id)
        record = _FOLDER / f"{digest}.{run.run_id}"
        _FOLDER.mkdir(parents=True, exist_ok=True)
        record.touch()
        self._records.append(record)
        return run

    def close(self) -> None:
        """Deletes the records if every run has ended, so that the next launch starts new runs."""
        if all(run.status() not in ("starting", "working") for run in self):
            for record in self._records:
                record.unlink(missing_ok=True)

    def _find(self, digest: str) -> AgentRun | None:
        for record in sorted(_FOLDER.glob(f"{digest}.*")):
            run_id = record.suffix[1:]
            if run_id in _given:
                continue
            try:
                run = AgentRun(run_id)
            except ToolError:
                # The record was copied by a fork of the sandbox, or retention has deleted the run.
                run = None
            if run and run.status() not in ("failed", "cancelled"):
                _given.add(run_id)
                return run
            record.unlink(missing_ok=True)
        return None
