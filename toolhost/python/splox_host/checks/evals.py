"""Answers the supervisor's requests about the harness's evals, both YAML and Python.

The supervisor asks for a case's plan, runs each attempt at the case in a fresh fork of the sandbox,
and then asks for the attempts to be scored.
"""

from __future__ import annotations

import ast
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

from splox import evals, scoring
from splox.places import HARNESS

from ..evals import document, trials
from ..evals.cases import Case
from ..evals.files import case_files, misplaced_cases, path_of, read
from ..event_loops import EventLoop
from ..failures import Failure, explain
from ..loading import sources

if TYPE_CHECKING:
    from ..loading.modules import Modules

_DRAFT = "draft"


def files(modules: Modules) -> list[str]:
    """Lists the eval files that `harness check` examines, relative to the harness."""
    python = [f"{file}.py" for file in _modules(modules) if not file.startswith("results/")]
    return [f"evals/{file}" for file in python + case_files() + misplaced_cases()]


def mistakes(file: str) -> list[tuple[int, str]]:
    """Returns the line and message of each mistake in a file.

    It only parses the file, because the code in evals/ may run only in a fork of the sandbox.
    """
    if file.endswith(".py"):
        ast.parse(Path(HARNESS, file).read_bytes(), os.path.join(HARNESS, file))
        return []
    if not file.startswith("evals/cases/"):
        return [(1, "No eval runs this case. Move it to evals/cases/.")]
    return [(m.line, m.message) for m in read(file.removeprefix("evals/")).mistakes]


def cases(modules: Modules) -> list[dict[str, object]]:
    found = [_listed(file) for file in {path_of(file): file for file in case_files()}.values()]
    for file in _modules(modules):
        if not file.startswith(("graders/", "results/")):
            found += ({**each, "case": file, "kind": "python"} for each in _functions(file))
    return found


def plan(request: dict[str, Any]) -> dict[str, Any]:
    """Returns the `case` as the artifact will record it, and each attempt's limit in `seconds`."""
    name, timeout = request["name"], request["timeout"]
    if (draft := request.get("draft")) is not None:
        return _plan_of(Case(lambda: _draft_document(draft)), _DRAFT, _DRAFT, timeout)
    for file in case_files():
        if path_of(file) == name:
            return _plan_of(read(file), name, f"evals/{file}", timeout)
    file, colons, function = name.rpartition("::")
    if not colons:
        raise Failure("failed", f"the harness has no eval {name!r:.200}.")
    scenario = {"id": function, "k": 1, "expect": []}
    case = {"kind": "python", "case": file, "path": file, "scenarios": [scenario]}
    return {"case": case, "seconds": [timeout]}


def attempt(modules: Modules, request: dict[str, Any]) -> dict[str, object]:
    """Plays one trial of each scenario in the attempt with that `number`. It runs in a fork."""
    case = request["case"]
    evals.overrides.update(provider=request["provider"], model=request["model"])
    if case["kind"] == "python":
        return {"trials": [_call(modules, case["path"], case["scenarios"][0]["id"])]}
    return {"trials": trials.play(case["scenarios"], request["number"])}


def outcome(request: dict[str, Any]) -> dict[str, object]:
    """Scores a case. Each of the request's `attempts` has either `trials` or an `error`."""
    case = request["case"]
    scenarios = case["scenarios"]
    for scenario in scenarios:
        scenario.setdefault("trials", [])
    for number, made in enumerate(request["attempts"]):
        for place, scenario in enumerate(trials.played_in(scenarios, number)):
            if "error" in made:
                trial = trials.unplayed(made["error"], 0 if place else made["duration_ms"])
            else:
                trial = made["trials"][place]
            if scenario["k"] > number:
                scenario["trials"].append({**trial, "verdicts": scoring.judge(scenario, trial)})
            else:
                scenario.setdefault("lead_ins", []).append(trial)
    lines = scoring.score_case(case)
    representative = next((line for line in lines if line["status"] != "passed"), lines[0])
    return {
        "name": request["name"],
        "status": representative["status"],
        "message": representative["message"],
        "seconds": sum(line["seconds"] for line in lines),
        "runs": [run for line in lines for run in line["runs"]],
        "tokens": sum(line["tokens"] for line in lines),
        "scripted": any(line["scripted"] for line in lines),
        "scenarios": lines,
        "record": case,
    }


def _modules(modules: Modules) -> tuple[str, ...]:
    folder = os.path.join(HARNESS, "evals")
    return modules.sources.look("scan:evals", sources.public_modules, folder)


def _listed(file: str) -> dict[str, object]:
    case, path = read(file), path_of(file)
    ids = ", ".join(scenario.get("id", "") for scenario in case.scenarios)
    return {
        "name": path,
        "case": path.removeprefix("cases/"),
        "kind": "yaml",
        "line": 1,
        "description": "It has mistakes." if case.mistakes else f"Scenarios: {ids}",
    }


def _functions(file: str) -> list[dict[str, object]]:
    try:
        tree = ast.parse(Path(HARNESS, "evals", f"{file}.py").read_bytes(), f"evals/{file}.py")
    except (OSError, SyntaxError, ValueError):
        return [{"name": f"{file}::", "line": 1, "description": "It cannot be imported."}]
    return [
        {"name": f"{file}::{d.name}", "line": d.lineno, "description": ast.get_docstring(d) or ""}
        for d in tree.body
        if isinstance(d, (ast.FunctionDef, ast.AsyncFunctionDef)) and not d.name.startswith("_")
    ]


def _draft_document(draft: object) -> document.Item:
    """A draft is a whole case or only its scenarios, as data or as the text of YAML."""
    item = (
        document.from_yaml(draft.encode()) if isinstance(draft, str) else document.from_json(draft)
    )
    return document.Item(item.line, {"scenarios": item}) if isinstance(item.value, list) else item


def _plan_of(case: Case, path: str, file: str, timeout: float) -> dict[str, Any]:
    about = {"kind": "yaml", "case": path.removeprefix("cases/"), "path": path}
    if case.mistakes:
        said = "\n".join(
            f"{file}{f':{m.line}' if m.line else ''}: {m.message}" for m in case.mistakes
        )
        whole = {"id": "", "k": 1, "expect": [], "trials": [trials.unplayed(said)]}
        return {"case": {**about, "scenarios": [whole]}, "seconds": [], "mistakes": said}
    scenarios: list[Any] = [{"timeout": timeout, **scenario} for scenario in case.scenarios]
    for scenario in scenarios:
        scenario["k"] = scenario.pop("trials")
    numbers = range(max(scenario["k"] for scenario in scenarios))
    seconds = [trials.most_seconds(trials.played_in(scenarios, number)) for number in numbers]
    return {"case": {**about, "scenarios": scenarios}, "seconds": seconds}


def _call(modules: Modules, file: str, function: str) -> dict[str, object]:
    name, began = f"{file}::{function}", time.monotonic()
    status, message = "passed", ""
    try:
        returned = EventLoop().finish(getattr(modules.load(f"evals/{file}"), function)())
        if returned is False:
            status, message = "failed", f"{name} returned False"
    except BaseException as error:
        status = "failed" if isinstance(error, AssertionError) else "error"
        message = explain(name, error)
    trial: dict[str, object] = {
        **trials.totals(evals.results),
        "duration_ms": round((time.monotonic() - began) * 1000),
    }
    if status == "passed":
        return trial
    if evals.results:
        last = evals.results[-1]
        message += (
            f"\nIts last run, {last.run}, ended as {last.status}: {last.error or last.text:.2000}"
        )
    return {**trial, "cut_short": {"status": status, "message": message}}
