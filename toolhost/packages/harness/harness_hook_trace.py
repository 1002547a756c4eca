"""The tool that summarises what the hooks decided in a run."""

from __future__ import annotations

from collections import Counter
from statistics import median
from typing import Annotated, Any

from splox import Range, ToolError, node
from splox.assertions import UNDECIDED

from ._identity import require_own

_FAILURES_SHOWN = 3


def harness_hook_trace(
    harness_id: str | None = None,
    run_id: str | None = None,
    tool: str | None = None,
    args: dict[str, Any] | None = None,
    limit: Annotated[int, Range(ge=0, le=200)] = 50,
) -> dict[str, Any]:
    """See what the harness's hooks decided in a run, or what `before` would decide of a call.

    Args:
        harness_id: Leave out. Only this harness can be traced.
        run_id: A run of this sandbox or of its evals. Default: this sandbox's most recent.
        tool, args: Ask `before` of that run's program about this call too. The tool does not run.
        limit: How many of the latest single decisions to list in `trace`.

    Returns:
        run_id: The run that was read.
        points: For each `hook` that was reached: its `calls`; how many were `answered`,
            `use_default`, `failed`, `malformed`, those last three together (`default`), and each
            verdict such as `deny`; `median_ms`; its last three `failures`; and the `fallbacks` to
            an earlier answer.
        verdict: For `tool`: its `verdict`, and its `reason` or edited `args`.
    """
    require_own(harness_id)
    stored = node.call("harness.hooks", run=run_id or "")
    events = stored["events"]
    hooks = dict.fromkeys(event["hook"] for event in events)
    called = [event for event in events if event["type"] == "hook.called"]
    result = {
        "run_id": stored["run"],
        "points": [_fold(hook, [e for e in events if e["hook"] == hook]) for hook in hooks],
        "trace": [_brief(event) for event in called[-limit:]] if limit else [],
    }
    if tool is not None:
        call = {"id": "trial", "name": tool, "args": args or {}}
        program = stored["program"] or _default_program()
        result["verdict"] = node.call("harness.before", program=program, call=call)
    return result


def _default_program() -> str:
    try:
        return str(node.call("harness.ask", op="program.default"))
    except ToolError:  # The harness has no default program, so the hooks at its root apply.
        return ""


def _brief(event: dict[str, Any]) -> dict[str, Any]:
    """Returns the event for `trace`, without an error's traceback, which is in `failures`."""
    brief = {key: event[key] for key in event if key not in ("type", "run", "seq", "time")}
    if brief.get("error"):
        brief["error"] = brief["error"].partition("\n")[0]
    return brief


def _fold(hook: str, events: list[dict[str, Any]]) -> dict[str, Any]:
    called = [event for event in events if event["type"] == "hook.called"]
    ages = [event["age_ms"] for event in events if event["type"] == "hook.fallback"]
    decisions = Counter(event["decision"] for event in called)
    failures = [event["error"] for event in called if event.get("error")]
    return {
        "hook": hook,
        "calls": len(called),
        "default": sum(decisions[word] for word in UNDECIDED),
        **dict.fromkeys(("answered", *UNDECIDED), 0),
        **decisions,
        "median_ms": round(median(e["duration_ms"] for e in called), 2) if called else None,
        "failures": failures[-_FAILURES_SHOWN:],
        "fallbacks": len(ages),
        **({"fallback_age_ms": ages[-1]} if ages else {}),
    }
