"""Handles a call of an agent: checks its keywords, starts the run, and retries after a failure."""

from __future__ import annotations

import time
from collections.abc import Mapping
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from . import calls, frames
from .agent_runs import AgentRun
from .declarations import Declaration, reachable
from .governor import of_declarations
from .node import FlowError

if TYPE_CHECKING:
    from .captures import Capture

# parallel() sets `made` to learn which runs a unit of work starts. capture() sets `capturing` to
# record and reuse runs.
made: ContextVar[list[AgentRun] | None] = ContextVar("made", default=None)
capturing: ContextVar[Capture | None] = ContextVar("capturing", default=None)

_KEYWORDS = "workspace, chat_id, wait, schema, attempts, backoff and destination_number"


def call(
    agent: Declaration,
    message: str,
    *,
    workspace: str | None = None,
    chat_id: str | None = None,
    wait: bool = False,
    schema: Mapping[str, Any] | None = None,
    attempts: int = 1,
    backoff: tuple[float, float] = (2, 30),
    destination_number: str | None = None,
    **unknown: object,
) -> Any:
    """An AgentRun, or with `schema` the parsed answer."""
    for key in unknown:
        raise TypeError(f"a call of {agent} has no keyword {key}. It takes {_KEYWORDS}.")
    if destination_number is not None:
        raise FlowError(f"{agent} cannot be given a destination_number: a node places no calls.")
    if not isinstance(schema, (Mapping, type(None))):
        raise TypeError(f"the schema for {agent} must be a dict, such as schema(title=str) makes.")
    waits = bool(wait) or schema is not None
    _check_attempts(agent, attempts, backoff, waits)
    calls.check(agent, message)
    if workspace is not None:
        from .workspaces import prepare

        message = f"{prepare(workspace)}\n\n{message}"
    options = {"chat": chat_id or "", "schema": "" if schema is None else frames.as_text(schema)}
    run = _start(agent, message, options, waits)
    for number in range(1, attempts):
        if run.status() != "failed":
            break
        time.sleep(min(backoff[0] * 2 ** min(number - 1, 64), backoff[1]))
        told = f"{message}\n\nAn earlier attempt at this failed, so do not repeat it: {run.error()}"
        run = _start(agent, told, options, waits)
    if schema is None:
        return run
    if error := run.error():
        raise error
    import json

    return json.loads(run.output())


def _check_attempts(agent: Declaration, attempts: Any, backoff: Any, waits: bool) -> None:
    if isinstance(attempts, bool) or not isinstance(attempts, int) or attempts < 1:
        raise ValueError(f"attempts for {agent} must be a whole number from 1 up.")
    if attempts > 1 and not waits:
        raise ValueError(
            f"attempts for {agent} needs wait=True or a schema: a run that nothing waits for has "
            "not failed yet when the call returns."
        )
    is_pair = isinstance(backoff, (tuple, list)) and len(backoff) == 2
    if not is_pair or not all(isinstance(part, (int, float)) and part >= 0 for part in backoff):
        raise ValueError(f"backoff for {agent} must be (first, longest), in seconds.")


def _start(agent: Declaration, message: str, options: dict[str, str], waits: bool) -> AgentRun:
    has_methods = any(each.methods for each in reachable([agent]))
    if has_methods and not waits:
        raise ValueError(
            f"{agent} leads to method tools, which run in this process. Call it with wait=True."
        )
    capture = capturing.get()
    if capture is None or has_methods:
        run = _start_in_turn(agent, message, options, waits)
    else:
        # A run that is started with `waits` ends with its caller. A captured run must outlive the
        # script, so it is started first and waited for separately.
        key = [agent.program, agent.name, message, options]
        run = capture.find_or_start(key, lambda: _start_in_turn(agent, message, options, False))
        if waits:
            run.wait()
    for runs in (made.get(), capture):
        if runs is not None:
            runs.append(run)
    return run


def _start_in_turn(
    agent: Declaration, message: str, options: dict[str, str], waits: bool
) -> AgentRun:
    of_declarations.take()
    run = None
    try:
        run = calls.start(agent, message, waits=waits, **options)
        return run
    finally:
        of_declarations.give_back(None if waits else run)
