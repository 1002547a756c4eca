"""The process in which a grader judges one trial. graders.py starts it."""

from __future__ import annotations

import json
import math
import os
import sys
from typing import Any

import splox_site  # noqa: F401 (a command's PYTHONPATH may have kept it from loading)

from .. import process
from ..event_loops import EventLoop
from ..failures import explain
from ..hooks.turn import Turn
from ..loading.modules import process_modules

_LONGEST_REASON = 16000


def main() -> None:
    asked = json.load(sys.stdin.buffer)
    modules = process_modules()
    sys.path[:] = asked["path"]  # The grader can import whatever the harness's tools can.
    name = asked["name"]
    file, _, function = name.partition(".")
    try:
        grader = getattr(modules.load(f"evals/graders/{file}"), function)
        t = Turn({"run": asked["run_id"]})
        graded = _read(name, EventLoop().finish(grader(t, asked["case"], asked["run"])))
    except BaseException as error:
        graded = {"error": explain(name, error)}
    process.exit_if_forked()
    with open(int(sys.argv[1]), "w", encoding="utf-8") as answer:
        json.dump(graded, answer)
    process.flush_output()
    os._exit(0)  # Do not wait for the threads that the grader started.


def _read(name: str, answer: object) -> dict[str, Any]:
    fields = {"pass": answer} if isinstance(answer, bool) else answer
    if isinstance(fields, dict):
        passed, score, why = (fields.get(key) for key in ("pass", "score", "why"))
        is_number = isinstance(score, (int, float)) and not isinstance(score, bool)
        if (
            isinstance(passed, bool)
            and (score is None or (is_number and math.isfinite(score)))
            and (why is None or isinstance(why, str))
        ):
            return {"pass": passed, "score": score, "why": (why or "")[:_LONGEST_REASON]}
    forms = 'True, False or {"pass": bool, "score": float, "why": str}'
    return {"error": f"the answer of {name} is malformed: {answer!r:.300}. Return {forms}"}
