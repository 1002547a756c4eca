"""Decides whether a recorded trial meets an assertion of its scenario."""

from __future__ import annotations

import json
import unicodedata
from collections.abc import Callable
from typing import Any

Trial = dict[str, Any]

# The hook decisions that have no effect. An assertion calls any of them "default".
UNDECIDED = ("use_default", "failed", "malformed")


def failure(kind: str, wanted: Any, trial: Trial) -> str:
    """Why the trial does not meet the assertion, or empty text if it does."""
    return _RULES[kind](wanted, trial)


def shown(value: object, most: int = 300) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= most else f"{text[:most]}..."


def _calls(name: str, trial: Trial) -> list[dict[str, Any]]:
    return [call for call in trial["tool_calls"] if call["name"] == name]


def _never_called(name: str, trial: Trial) -> str:
    names = list(dict.fromkeys(call["name"] for call in trial["tool_calls"]))
    return f"{name} was never called. The agent called {', '.join(names) or 'no tool'}"


def _times(name: str, trial: Trial) -> str:
    count = len(_calls(name, trial))
    return f"{name} was called {count} time{'' if count == 1 else 's'}"


def _composed(text: str) -> str:
    """Normalises to NFC, so that a precomposed accent equals a combining one."""
    return unicodedata.normalize("NFC", text)


def _is_subset(wanted: object, given: object) -> bool:
    if isinstance(wanted, dict):
        return isinstance(given, dict) and all(
            key in given and _is_subset(value, given[key]) for key, value in wanted.items()
        )
    if isinstance(wanted, list):
        return (
            isinstance(given, list)
            and len(given) == len(wanted)
            and all(map(_is_subset, wanted, given))
        )
    if isinstance(wanted, str):
        return isinstance(given, str) and _composed(given) == _composed(wanted)
    return given == wanted and isinstance(given, bool) == isinstance(wanted, bool)


def _has(text: str, part: str) -> bool:
    return _composed(part) in _composed(text)


def _texts(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for each in value for text in _texts(each)]
    return [value] if isinstance(value, str) else []


def _carries(result: object, part: str) -> bool:
    """Whether `part` is in any string of the result, or in the result's JSON text."""
    texts = _texts(result)
    if not isinstance(result, str):
        for separators in ((",", ":"), (", ", ": ")):
            texts.append(json.dumps(result, ensure_ascii=False, separators=separators))
    return any(_has(text, part) for text in texts)


def _tool_called(wanted: Any, trial: Trial) -> str:
    given = [call["args"] for call in _calls(wanted["name"], trial)]
    if not given:
        return _never_called(wanted["name"], trial)
    if not wanted.get("args") or any(_is_subset(wanted["args"], args) for args in given):
        return ""
    return f"its calls had the arguments {shown(given)}"


def _tool_not_called(wanted: Any, trial: Trial) -> str:
    return _times(wanted["name"], trial) if _calls(wanted["name"], trial) else ""


def _tool_order(wanted: Any, trial: Trial) -> str:
    first, then = wanted["first"], wanted["then"]
    order = [call["name"] for call in trial["tool_calls"] if call["name"] in (first, then)]
    for name in (first, then):
        if name not in order:
            return _never_called(name, trial)
    if order[0] != first:
        return f"{then} was called before {first}"
    return "" if then in order[1:] else _times(then, trial)


def _min_tool_calls(wanted: Any, trial: Trial) -> str:
    enough = len(_calls(wanted["name"], trial)) >= wanted["count"]
    return "" if enough else _times(wanted["name"], trial)


def _max_tool_calls(wanted: Any, trial: Trial) -> str:
    few = len(_calls(wanted["name"], trial)) <= wanted["count"]
    return "" if few else _times(wanted["name"], trial)


def _result_contains(wanted: Any, trial: Trial) -> str:
    results = [call["result"] for call in _calls(wanted["name"], trial)]
    if not results:
        return _never_called(wanted["name"], trial)
    if any(_carries(result, wanted["substring"]) for result in results):
        return ""
    return f"its results were {shown(results)}"


def _the_answer(trial: Trial) -> str:
    return f"the answer was {shown(trial['final_answer'])}"


def _final_answer_contains(wanted: Any, trial: Trial) -> str:
    return "" if _has(trial["final_answer"], wanted) else _the_answer(trial)


def _final_answer_not_contains(wanted: Any, trial: Trial) -> str:
    return _the_answer(trial) if _has(trial["final_answer"], wanted) else ""


def _final_answer_max_chars(wanted: Any, trial: Trial) -> str:
    length = len(_composed(trial["final_answer"]))
    return "" if length <= wanted else f"the answer had {length} characters"


def _hook_called(wanted: Any, trial: Trial) -> str:
    decided = [
        event["decision"]
        for event in trial["hooks"]
        if event["type"] == "hook.called" and event["hook"] == wanted["name"]
    ]
    if not decided:
        return f"{wanted['name']} never ran"
    decision = wanted.get("decision", decided[0])
    if set(decided) & set(UNDECIDED if decision == "default" else [decision]):
        return ""
    return f"its decisions were {', '.join(dict.fromkeys(decided))}"


def _no_error(_: Any, trial: Trial) -> str:
    return f"the run had an error: {trial['error']}" if trial["error"] else ""


def _grader(wanted: Any, trial: Trial) -> str:
    grade = trial["grades"][wanted["name"]]
    if "error" in grade:
        return str(grade["error"])
    why = f": {grade['why']}" if grade["why"] else ""
    if not grade["pass"]:
        return f"the grader did not pass it{why}"
    if "pass_below" not in wanted:
        return ""
    if grade["score"] is None:
        return f"the grader gave no score{why}"
    return "" if grade["score"] >= wanted["pass_below"] else f"it scored {grade['score']}{why}"


_RULES: dict[str, Callable[[Any, Trial], str]] = {
    "tool_called": _tool_called,
    "tool_not_called": _tool_not_called,
    "tool_order": _tool_order,
    "min_tool_calls": _min_tool_calls,
    "max_tool_calls": _max_tool_calls,
    "result_contains": _result_contains,
    "final_answer_contains": _final_answer_contains,
    "final_answer_not_contains": _final_answer_not_contains,
    "final_answer_max_chars": _final_answer_max_chars,
    "hook_called": _hook_called,
    "no_error": _no_error,
    "grader": _grader,
}
