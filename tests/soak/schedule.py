"""The soak's course: stretches of load with kills in them, and an audit after each."""

from __future__ import annotations

import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from random import Random

from soak.audit import Audit

KILLED_SHARE = 0.9  # One supervisor serves the rest, so that a slow leak has time to show.
START_UP_KILL_CHANCE = 0.2


@dataclass
class Plan:
    lives: int
    calls: int
    kills: int
    clients: int
    spells: int
    store: int
    absence: int
    part: str | None
    seed: int


class Schedule:
    def __init__(self, plan: Plan, audit: Audit) -> None:
        self.plan, self.audit = plan, audit
        self.clients, self.target = audit.clients, audit.target
        self.random = Random(plan.seed)
        self.kill_points = sorted(self.random.uniform(0, KILLED_SHARE) for _ in range(plan.kills))
        self.stopping = threading.Event()

    def run(self) -> None:
        stretches = self.plan.kills + 1
        for stretch in range(1, stretches + 1):
            self._load_until(stretch / stretches)
            self.audit.check()
            self.clients.count("audits")
            if stretch % 10 == 0:
                print(f"{stretch / stretches:.0%}: {self.target.kills} kills, no fault", flush=True)
        self.audit.finish()

    def _lives_done(self) -> float:
        done = self.clients.done
        return (done["named lives"] + done["ephemeral lives"]) / self.plan.lives

    def _calls_done(self) -> float:
        return self.clients.done["calls"] / self.plan.calls

    def _progress(self) -> float:
        return min(self._lives_done(), self._calls_done())

    def _load_until(self, share: float) -> None:
        with ThreadPoolExecutor(self.plan.clients) as threads:
            seeds = [Random(self.random.random()) for _ in range(self.plan.clients)]
            working = [threads.submit(self._work, share, random) for random in seeds]
            try:
                while wait(working, timeout=0.01).not_done:
                    self._kill_if_due()
            except BaseException:
                self.stopping.set()
                raise
        for each in working:
            each.result()
        while share == 1 and self.kill_points:
            self._kill_if_due()

    def _kill_if_due(self) -> None:
        if not self.kill_points or self._progress() < self.kill_points[0]:
            return
        del self.kill_points[0]
        time.sleep(self.random.uniform(0, 0.02))
        again = []
        if self.kill_points and self.random.random() < START_UP_KILL_CHANCE:
            del self.kill_points[self.random.randrange(len(self.kill_points))]
            again.append(self.random.uniform(0, self.target.start_up_seconds))
            self.clients.count("kills during start-up")
        self.target.kill_and_restart(*again)

    def _work(self, share: float, random: Random) -> None:
        try:
            while self._progress() < share and not self.stopping.is_set():
                if self._calls_done() < self._lives_done():
                    self.clients.visit(random.choice(self.audit.residents), random)
                elif random.random() < 0.5:
                    self.clients.named_life(random)
                else:
                    self.clients.ephemeral_life(random)
        except BaseException:
            self.stopping.set()
            raise
