"""Limits how many agents one process runs at once. A further call waits until one of them ends."""

from __future__ import annotations

import os
import threading
import time
from typing import TYPE_CHECKING

from splox_constants import MOST_AGENTS_AT_ONCE

from . import node

if TYPE_CHECKING:
    from .agent_runs import AgentRun

_CHECK_SECONDS = 0.1


class Governor:
    def __init__(self, cap: int) -> None:
        self.cap = cap
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._taken = 0
        # Runs that nothing waits for. They are polled, since the node does not report their end.
        self._unattended: list[AgentRun] = []
        self._checked = 0.0

    def set_cap(self, cap: int) -> None:
        if isinstance(cap, bool) or not isinstance(cap, int) or cap < 1:
            raise ValueError(
                f"the cap on live agents is a whole number from 1 up, not {cap!r:.100}"
            )
        with self._changed:
            self.cap = cap
            self._changed.notify_all()

    def take(self, waits: bool = True) -> bool:
        """Takes a slot, which the caller must give back.

        Without `waits`, returns False if none is free.
        """
        with self._changed:
            while not self._has_room():
                if not waits:
                    return False
                self._changed.wait(_CHECK_SECONDS if self._unattended else None)
            self._taken += 1
            return True

    def give_back(self, still_at_work: AgentRun | None = None) -> None:
        """Frees a slot. If `still_at_work` is given, that run keeps the slot until it ends."""
        with self._changed:
            self._taken -= 1
            if still_at_work:
                self._unattended.append(still_at_work)
            self._changed.notify_all()

    def _has_room(self) -> bool:
        # A hook or a method tool may be serving the runs that hold all the slots, so making it wait
        # would deadlock.
        if node.in_hook.get() or node.scope.get():
            return True
        # The node runs no more than MOST_AGENTS_AT_ONCE for a sandbox, and each call that waits for
        # it holds a connection.
        room = min(self.cap, MOST_AGENTS_AT_ONCE) - self._taken
        if len(self._unattended) >= room and time.monotonic() - self._checked >= _CHECK_SECONDS:
            self._unattended = [run for run in self._unattended if _is_at_work(run)]
            self._checked = time.monotonic()
        return len(self._unattended) < room


def _is_at_work(run: AgentRun) -> bool:
    try:
        return run.status() in ("starting", "working")
    except node.ToolError:  # The node has restarted, or retention has deleted the run.
        return False


# Calls that return an AgentRun share the cap that tools.agents sets. Calls that return the answer's
# text have a separate cap.
of_declarations = Governor(3)
of_text_calls = Governor(MOST_AGENTS_AT_ONCE)
