"""Turns the artifact of an evaluation into its report, without running or reading anything else.

docs/guides/write-evals.md describes both. The verdicts stored in an artifact are only for people to
read. Scoring ignores them, and decides each one again from what the trial recorded.
"""

from __future__ import annotations

from collections import Counter
from typing import Any

from splox_constants import EVALS_FORMAT

from . import assertions


def score(artifact: dict[str, Any]) -> dict[str, Any]:
    """The report on an artifact of evals/results/, by today's rules."""
    if not isinstance(artifact, dict) or artifact.get("format") != EVALS_FORMAT:
        raise ValueError(f'this is not an artifact of evals: its "format" is not "{EVALS_FORMAT}".')
    lines = [line for case in artifact["cases"] for line in score_case(case)]
    statuses = Counter(line["status"] for line in lines)
    return {
        "passed": statuses["passed"],
        "failed": statuses["failed"],
        "errors": statuses["error"],
        "flaky": sum(line["verdict"] == "flaky" for line in lines),
        "cases": lines,
    }


def score_case(case: dict[str, Any]) -> list[dict[str, Any]]:
    """One line of the report for each scenario."""
    return [_line(case, scenario) for scenario in case["scenarios"]]


def judge(scenario: dict[str, Any], trial: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns a verdict for each assertion, or one verdict for a trial that was cut short."""
    if "cut_short" in trial:
        return [trial["cut_short"]]
    verdicts = []
    for assertion in scenario["expect"]:
        [(kind, wanted)] = assertion.items()
        message = f"{kind}: {assertions.shown(wanted)}"
        if why := assertions.failure(kind, wanted, trial):
            broke = kind == "grader" and "error" in trial["grades"][wanted["name"]]
            status = "error" if broke else "failed"
            verdicts.append({"status": status, "message": f"{message}, but {why}"})
        else:
            verdicts.append({"status": "passed", "message": message})
    return verdicts


def _first_failure(scenario: dict[str, Any], trial: dict[str, Any]) -> dict[str, Any] | None:
    for verdict in judge(scenario, trial):
        if verdict["status"] == "passed":
            continue
        # An error of the run is the likely cause of whatever else went wrong.
        error = None if "cut_short" in trial else trial["error"]
        if error and error not in verdict["message"]:
            return {**verdict, "message": f"{verdict['message']}\nThe run had an error: {error}"}
        return verdict
    return None


def _line(case: dict[str, Any], scenario: dict[str, Any]) -> dict[str, Any]:
    trials = scenario["trials"]
    failures = [(n, f) for n, t in enumerate(trials, 1) if (f := _first_failure(scenario, t))]
    passed = len(trials) - len(failures)
    status, message = "passed", ""
    if failures:
        number, first = failures[0]
        status = first["status"]
        message = (f"Trial {number}: " if len(trials) > 1 else "") + first["message"]
    played = trials + scenario.get("lead_ins", [])
    return {
        "name": f"{case['path']}::{scenario['id']}",
        "case": case["case"],
        "scenario": scenario["id"],
        "status": status,
        "verdict": "pass" if not failures else "flaky" if passed else "fail",
        "pass_at_k": passed > 0,
        "pass_hat_k": not failures,
        "trials": len(trials),
        "trials_passed": passed,
        "message": message,
        "seconds": sum(trial["duration_ms"] for trial in played) / 1000,
        "runs": [run for trial in trials for run in trial["runs"]],
        "failed_runs": [run for number, _ in failures for run in trials[number - 1]["runs"]],
        "tokens": sum(trial["tokens"] for trial in played),
        "scripted": any(trial["scripted"] for trial in played),
    }
