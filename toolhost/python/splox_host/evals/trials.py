"""Plays the scenarios of a case once, in order and on one chat, and records what happened.

A scenario whose trials are all done is still played if a later one has trials left, because that
one may build on what was said. It is then a *lead-in*, which nothing judges.
"""

from __future__ import annotations

from typing import Any

from splox import ToolError, evals, node

from . import graders

_BROKEN_RUNS = {
    "failed": "it failed",
    "cancelled": "it was cancelled",
    "interrupted": "it was interrupted",
    "max_iterations": "it reached max_iterations before it had an answer",
}
_SECONDS_OF_SLACK = 60


def played_in(scenarios: list[dict[str, Any]], number: int) -> list[dict[str, Any]]:
    """Returns the scenarios that the attempt with this number plays. Attempts count from zero."""
    last = max(place for place, scenario in enumerate(scenarios) if scenario["k"] > number)
    return scenarios[: last + 1]


def most_seconds(scenarios: list[dict[str, Any]]) -> float:
    """Returns an attempt's time limit.

    Turns and graders have their own limits, so only a stuck tool host reaches this one.
    """
    limits = (s["timeout"] + graders.MOST_SECONDS * len(_graders_of(s)) for s in scenarios)
    return float(sum(limits)) + _SECONDS_OF_SLACK


def unplayed(message: str, duration_ms: int = 0) -> dict[str, Any]:
    """Returns the record of a trial that could not be played, with the reason."""
    cut_short = {"status": "error", "message": message}
    return {**totals([]), "duration_ms": duration_ms, "cut_short": cut_short}


def totals(results: list[evals.Result]) -> dict[str, Any]:
    return {
        "runs": [result.run for result in results],
        "tokens": sum(r.usage["input_tokens"] + r.usage["output_tokens"] for r in results),
        "scripted": any(result.scripted for result in results),
    }


def play(scenarios: list[dict[str, Any]], number: int) -> list[dict[str, Any]]:
    trials, chat = [], ""
    for scenario in played_in(scenarios, number):
        trial = _converse(scenario, chat)
        chat = trial["chat"]
        if scenario["k"] > number and "cut_short" not in trial:
            trial["grades"] = {n: _grade(n, scenario, trial) for n in _graders_of(scenario)}
        trials.append(trial)
    return trials


def _graders_of(scenario: dict[str, Any]) -> list[str]:
    return list(dict.fromkeys(a["grader"]["name"] for a in scenario["expect"] if "grader" in a))


def _grade(name: str, scenario: dict[str, Any], trial: dict[str, Any]) -> dict[str, Any]:
    case = {key: scenario[key] for key in ("id", "user", "expect")}
    keys = ("final_answer", "tool_calls", "error", "turns", "duration_ms")
    return graders.grade(name, trial["runs"][-1], case, {key: trial[key] for key in keys})


def _converse(scenario: dict[str, Any], chat: str) -> dict[str, Any]:
    results: list[evals.Result] = []
    problem = ""
    for message in scenario["user"]:
        left = scenario["timeout"] - _duration_ms(results) / 1000
        try:
            answered = node.call(
                "evals.run", message=message, chat=chat, timeout=max(left, 0), **evals.overrides
            )
        except ToolError as error:
            problem = f"the agent could not be asked: {error.message}"
            break
        results.append(evals.record(answered["events"]))
        chat = results[-1].chat
        if answered["timed_out"]:
            problem = f"it did not end within {scenario['timeout']:g} s."
            break
    trial: dict[str, Any] = {"chat": chat, **_recorded(results)}
    if problem:
        trial["cut_short"] = {"status": "error", "message": problem}
    return trial


def _duration_ms(results: list[evals.Result]) -> int:
    return sum(result.events[-1]["time"] - result.events[0]["time"] for result in results)


def _recorded(results: list[evals.Result]) -> dict[str, Any]:
    events = [event for result in results for event in result.events]
    errors = (r.error or _BROKEN_RUNS[r.status] for r in results if r.status in _BROKEN_RUNS)
    return {
        **totals(results),
        "duration_ms": _duration_ms(results),
        "turns": sum(result.iterations for result in results),
        "final_answer": results[-1].text if results else "",
        "error": next(errors, None),
        "messages": [
            {"role": event["role"], "text": event["text"]}
            for event in events
            if event["type"] == "message" and event.get("text")
        ],
        "tool_calls": [
            {"name": call.name, "args": call.args, "ok": call.ok, "result": _kept(call.result)}
            for result in results
            for call in result.calls
        ],
        "hooks": [event for event in events if event["type"].startswith("hook.")],
    }


def _kept(result: Any) -> Any:
    """Drops image data from a result, since a short text could match in base64 by chance.

    The run's own events still have the images.
    """
    if not isinstance(result, dict) or not isinstance(result.get("images"), list):
        return result
    images = [
        {"media_type": image["media_type"]}
        if isinstance(image, dict) and {"media_type", "data"} <= image.keys()
        else image
        for image in result["images"]
    ]
    return {**result, "images": images}
