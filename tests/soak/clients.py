"""What the soak's clients do: whole lives of sandboxes, and calls to those that stay."""

from __future__ import annotations

import contextlib
import json
import threading
import uuid
from collections import Counter
from functools import partial
from random import Random

from soak.journal import Journal
from soak.target import CutOff, Fault, Target, insist

SLOW_WAY = "import"  # It starts a Python.


class Clients:
    """Any number of threads may use it. `done` counts only what the node acknowledged."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.done: Counter[str] = Counter()
        self.completed_runs: list[str] = []
        self._counting = threading.Lock()

    def count(self, what: str, number: int = 1) -> None:
        with self._counting:
            self.done[what] += number

    def create(self, name: str, has_harness: bool) -> Journal:
        spec = ["--harness", str(self.target.harness)] if has_harness else []
        while True:
            with contextlib.suppress(CutOff):
                self.target.ask("sandbox", "create", name, *spec)
                break
            if self.exists(name):  # Then it must be whole.
                break
        return Journal(self.target, name, has_harness)

    def remove(self, name: str) -> None:
        while True:
            with contextlib.suppress(CutOff):
                self.target.ask("sandbox", "rm", name, "--force")
                break
            if not self.exists(name):
                break

    def exists(self, name: str) -> bool:
        listed = insist(partial(self.target.ask_json, "sandbox", "list"))
        return any(each["name"] == name for each in listed)

    def change(self, name: str, *verbs: str) -> None:
        for verb in verbs:
            insist(partial(self.target.ask, "sandbox", verb, name))

    def write(self, journal: Journal, way: str) -> None:
        with contextlib.suppress(CutOff):
            journal.write(way)
            self.count("calls")

    def write_some(self, journal: Journal, random: Random) -> None:
        weights = [0.1 if way == SLOW_WAY else 1 for way in journal.ways]
        for way in random.choices(journal.ways, weights, k=random.randint(1, 16)):
            self.write(journal, way)

    def run_agent(self, journal: Journal) -> None:
        with contextlib.suppress(CutOff):
            events = self.target.ask("run", "-s", journal.sandbox, "--json", "go")
            self.completed_runs.append(json.loads(events.splitlines()[-1])["run"])
            self.count("agent runs")

    def abandon(self, random: Random, *where: str) -> None:
        command = ["sh", "-c", "setsid sleep 9999 & sleep 9999"]
        self.target.abandon(random.uniform(0, 0.03), "exec", *where, "--", *command)
        self.count("clients killed")

    def named_life(self, random: Random) -> None:
        journal = self.create(f"life-{uuid.uuid4().hex}", has_harness=random.random() < 0.05)
        self.write_some(journal, random)
        if random.random() < 0.25:
            self.change(journal.sandbox, "stop", "start")
        self.count("writes read back", journal.verify())
        self.remove(journal.sandbox)
        self.count("named lives")

    def ephemeral_life(self, random: Random) -> None:
        if random.random() < 0.1:
            self.abandon(random)
        token = uuid.uuid4().hex
        unpooled = ["--mount", f"{self.target.harness}:/mnt"] if random.random() < 0.3 else []
        # The listing would show what an earlier sandbox has left.
        script = f"touch /tmp/{token}; ls /tmp; sleep 9999 >/dev/null 2>&1 &"
        with contextlib.suppress(CutOff):
            listing = self.target.ask("exec", *unpooled, "--", "sh", "-c", script)
            if listing.split() != [token]:
                raise Fault(f"an ephemeral sandbox wrote {token}, and then found {listing!r}")
            self.count("ephemeral lives")
            self.count("calls")

    def visit(self, resident: Journal, random: Random) -> None:
        # Calls at once would give a tool host more threads, which it keeps.
        with resident.turn if resident.has_harness else threading.Lock():
            self.write_some(resident, random)
            if resident.has_harness and random.random() < 0.2:
                self.run_agent(resident)
            if random.random() < 0.1:
                self.abandon(random, "-s", resident.sandbox)
