"""The API that a Python eval case in a harness's evals/ imports."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Any

from . import node
from .scoring import score as score

# These can be globals, because each case runs in a tool host of its own.
overrides: dict[str, str] = {}
results: list[Result] = []


@dataclass(frozen=True)
class Call:
    name: str
    args: Any
    ok: bool
    result: Any  # If `ok` is false, this is the error.


@dataclass(frozen=True)
class Result:
    status: str
    text: str
    error: str | None
    run: str
    chat: str
    iterations: int
    usage: dict[str, int]
    scripted: bool
    calls: list[Call] = field(repr=False)
    events: list[dict[str, Any]] = field(repr=False)


def run(message: str, agent: str = "", program: str = "", chat: str = "") -> Result:
    """Has an agent answer in this case's fork. An earlier result's `chat` goes on with it."""
    answered = node.call(
        "evals.run", message=message, agent=agent, program=program, chat=chat, **overrides
    )
    return record(answered["events"])


def record(events: list[dict[str, Any]]) -> Result:
    """Builds a Result from a run's events, and adds it to this case's results."""
    last = events[-1]
    results.append(
        Result(
            **{key: last[key] for key in ("status", "text", "run", "chat", "iterations", "usage")},
            error=last["error"] and last["error"]["message"],
            scripted=any(event.get("scripted") for event in events),
            calls=_calls([event for event in events if event["type"] == "message"]),
            events=events,
        )
    )
    return results[-1]


def _calls(messages: list[dict[str, Any]]) -> list[Call]:
    asked: dict[str, str] = {}
    calls = []
    for message in messages:
        asked.update((call["id"], call["arguments"]) for call in message.get("calls") or ())
        if message["role"] == "tool":
            outcome = message["result" if message["ok"] else "error"]
            calls.append(
                Call(message["name"], _parsed(asked[message["id"]]), message["ok"], outcome)
            )
    return calls


def _parsed(arguments: Any) -> Any:
    try:
        return json.loads(arguments)
    except (TypeError, ValueError):  # The model may have written anything.
        return arguments
