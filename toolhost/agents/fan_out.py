"""Runs many units of work at once, and keeps account of those that gave nothing."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from contextvars import copy_context
from typing import Any

from splox import AgentRun, FlowError, spawning
from splox_constants import MOST_AGENTS_AT_ONCE


class NeedsReplan(FlowError):
    """A fan-out has covered less than its caller needs. `missing` has the items that it lacks."""

    def __init__(self, message: str, missing: list[Any]) -> None:
        super().__init__(message)
        self.missing, self.args = missing, (message, missing)


class Results(list[Any]):
    """A result for each item, in order. A unit that raised has None, and an entry in `errors`."""

    def __init__(self, items: list[Any]) -> None:
        super().__init__([None] * len(items))
        self.items = items
        self.errors: list[BaseException | None] = [None] * len(items)
        self._attempts = [1] * len(items)

    @property
    def pairs(self) -> list[tuple[Any, Any]]:
        """Each item that has a result, with that result."""
        return [(item, value) for item, value in zip(self.items, self) if value is not None]

    @property
    def missing(self) -> list[Any]:
        return [item for item, value in zip(self.items, self) if value is None]

    @property
    def ok(self) -> bool:
        return not self.missing

    @property
    def coverage(self) -> float:
        return len(self.pairs) / len(self) if self else 1.0

    @property
    def ledger(self) -> list[dict[str, Any]]:
        """A row for each item. It is JSON if the items and results are."""
        return [
            {
                "id": number,
                "item": repr(item) if callable(item) else item,
                "result": value,
                "attempts": self._attempts[number],
                "error": None if error is None else f"{type(error).__name__}: {error}",
                "missing": value is None,
            }
            for number, (item, value, error) in enumerate(zip(self.items, self, self.errors))
        ]

    def complete(self, min_ratio: float = 1.0) -> Results:
        """Itself, if that share of the items has a result. Otherwise it raises NeedsReplan."""
        if self.coverage >= min_ratio:
            return self
        holes = [
            f"{row['item']!r:.200} ({row['error'] or 'no result':.200})"
            for row in self.ledger
            if row["missing"]
        ]
        message = f"{len(holes)} of {len(self)} items have no result: {', '.join(holes)}"
        raise NeedsReplan(message, self.missing)


def parallel(items: Iterable[Any], fn: Callable[[Any], Any] | None = None) -> Results:
    """Calls `fn` with each item, or without `fn` each item itself, and waits for all of them."""
    results = Results(list(items))
    if fn is None and not all(map(callable, results.items)):
        raise TypeError("parallel() takes items and a function, or functions without arguments.")
    waiting = deque((number, copy_context()) for number in range(len(results)))

    def work() -> None:
        while True:
            try:
                number, context = waiting.popleft()
            except IndexError:
                return
            context.run(_do_unit, results, number, fn or (lambda thunk: thunk()))

    count = min(len(results), MOST_AGENTS_AT_ONCE)
    threads = [threading.Thread(target=work, daemon=True) for _ in range(count)]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        waiting.clear()  # After an interruption, no further unit starts.
    return results


def _do_unit(results: Results, number: int, fn: Callable[[Any], Any]) -> None:
    runs: list[AgentRun] = []
    spawning.made.set(runs)
    try:
        value = fn(results.items[number])
        # If the unit returned nothing, or only its last run's output, it fails when that run
        # failed.
        if runs and (value is None or (isinstance(value, str) and value == runs[-1]._text())):
            results.errors[number] = runs[-1].error()
        if results.errors[number] is None:
            results[number] = value
    except BaseException as error:
        results.errors[number] = error
    results._attempts[number] = max(len(runs), 1)


def gather(runs: Iterable[AgentRun]) -> list[dict[str, str]]:
    """Waits for each run, and returns its run_id, status, output and chat_id."""
    ended = [run.wait() for run in list(runs)]
    return [
        {"run_id": r.run_id, "status": r.status(), "output": r.output(), "chat_id": r.chat_id}
        for r in ended
    ]
