"""Checks that a grader exists in evals/graders/, and runs it on a trial."""

from __future__ import annotations

import ast
import json
import os
import subprocess
import symtable
import sys
import tempfile
from pathlib import Path
from typing import Any

from splox.places import HARNESS, PYTHON

MOST_SECONDS = 30


def why_missing(name: str) -> str:
    """Says why the grader cannot be found, or returns "" if it exists. It runs no harness code."""
    file, _, function = name.partition(".")
    if not file or "/" in file or not function.isidentifier():
        return f"`{name:.100}` cannot name a grader. Write FILE.FUNCTION, with one dot."
    path = f"evals/graders/{file}.py"
    try:
        source = Path(HARNESS, path).read_bytes()
        tree = ast.parse(source, path)
        symbols = symtable.symtable(ast.unparse(tree), path, "exec").get_symbols()
    except OSError as error:
        return f"The grader {name} needs {path}, which cannot be read: {error.strerror}."
    except (SyntaxError, ValueError) as error:
        return f"The grader {name} is in {path}, which is not valid Python: {error}."
    defined = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    takes_all = any(isinstance(n, ast.alias) and n.name == "*" for n in ast.walk(tree))
    if function in defined or takes_all:
        return ""
    return f"There is no grader {name}: {path} does not define {function}(t, case, run)."


def grade(name: str, run_id: str, case: dict[str, Any], run: dict[str, Any]) -> dict[str, Any]:
    """Runs a grader, and returns its `pass`, `score` and `why`, or an `error`.

    The grader gets its own process, so that a hang or a crash does not lose the trial's record.
    """
    asked = {"name": name, "run_id": run_id, "case": case, "run": run, "path": sys.path}
    # The answer comes in a file, because processes that the grader starts would keep a pipe open.
    with tempfile.TemporaryFile() as answer:
        try:
            status = subprocess.run(
                [sys.executable, "-B", "-c", _START, str(answer.fileno())],
                input=json.dumps(asked).encode(),
                pass_fds=[answer.fileno()],
                timeout=MOST_SECONDS,
            ).returncode
        except subprocess.TimeoutExpired:
            return {"error": f"{name} did not answer within {MOST_SECONDS} s"}
        if status != 0 or os.fstat(answer.fileno()).st_size == 0:
            return {"error": f"the process of {name} ended with status {status} and no answer"}
        answer.seek(0)
        graded: dict[str, Any] = json.load(answer)
        return graded


# This replaces sys.path[0], which would be the working directory, where the agent has written
# files.
_START = f"import sys; sys.path[0] = {PYTHON!r}; import splox_host.evals.grading as g; g.main()"
