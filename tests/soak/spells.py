"""Spells in which sandboxes fill a small store, with a supervisor or without, and their audit."""

from __future__ import annotations

import shutil
import time
from collections import Counter
from random import Random
from typing import NamedTuple

from soak import disks
from soak.target import Target, wait_until
from soak.writer import Work, Writer, create_sandbox

MIB = 1 << 20
ENDLESS = 1 << 40
STEADY = Work(total=ENDLESS, file_bytes=20_000, call_bytes=20_000, rest_ms=20)
TINY_FILES = Work(total=ENDLESS, file_bytes=100, call_bytes=100)
SLACK = 32 * MIB  # For what the pool and the database keep.
ROOM_FOR_A_COPY = 48 * MIB  # Beyond the reserve, below which the node would refuse it.


class Way(NamedTuple):
    """To fill the store: with new blocks, or by overwriting those that a copy shares."""

    copy: str | None
    in_one_call: bool


WAYS = [
    Way(None, in_one_call=False),
    Way(None, in_one_call=True),
    Way("checkpoint", in_one_call=False),
    Way("fork", in_one_call=True),
    Way("checkpoint", in_one_call=True),
    Way("fork", in_one_call=False),
]


class Spell(NamedTuple):
    ways: list[Way]
    supervisor: str  # "stays", "is killed" or "shuts down"
    seconds: float  # The least that the writers are left alone.

    def describe(self) -> str:
        ways = [
            (f"overwriting beside a {copy}" if copy else "appending")
            + (" in one call" if in_one_call else "")
            for copy, in_one_call in self.ways
        ]
        return f"The supervisor {self.supervisor}, and the store fills by {', '.join(ways)}."


def plan_spells(count: int, absence: float, random: Random) -> list[Spell]:
    """The first has four ways at once. Then each comes alone, with a supervisor and without."""
    spells = [Spell(WAYS[:4], "is killed", absence)]
    while len(spells) < count:
        for way in random.sample(WAYS, len(WAYS)):
            leaves = random.choice(["is killed", "shuts down"])
            spells += [Spell([way], leaves, random.uniform(0, absence)), Spell([way], "stays", 0)]
    return spells[:count]


class Spells:
    """Beside the hogs, which fill the store, two neighbours write: one slowly, one tiny files."""

    def __init__(self, target: Target, reserve: int) -> None:
        self.target, self.reserve = target, reserve
        self.done: Counter[str] = Counter()

    def run(self, spell: Spell) -> None:
        steady = Writer(self.target, create_sandbox(self.target, "steady"), STEADY)
        tiny = Writer(self.target, create_sandbox(self.target, "tiny", "--disk", "16M"), TINY_FILES)
        room = self._free()
        hogs = self._prepare_hogs(spell.ways)
        steady.go()
        wait_until(lambda: steady.taken() > 0, "the first write")
        self._let_loose(spell, hogs, tiny)
        for hog in hogs:
            self._await_hold(hog)
        self._audit_hogs(spell.ways, hogs)
        self._audit_neighbours(steady, tiny)
        wait_until(lambda: self._free() > room - SLACK, "the store to get its room back")
        self.done["spells"] += 1

    def _free(self) -> int:
        return shutil.disk_usage(self.target.state).free

    def _prepare_hogs(self, ways: list[Way]) -> list[Writer]:
        names = [create_sandbox(self.target, f"hog{number}") for number in range(len(ways))]
        copies = sum(way.copy is not None for way in ways)
        shared_bytes = (self._free() - self.reserve - ROOM_FOR_A_COPY) // max(copies, 1)
        hogs = []
        for name, way in zip(names, ways):
            earlier = self._write_and_copy(name, shared_bytes, way.copy) if way.copy else None
            total = shared_bytes if way.copy else ENDLESS
            work = Work(total, ENDLESS, call_bytes=total if way.in_one_call else MIB // 4)
            hogs.append(Writer(self.target, name, work, earlier))
        return hogs

    def _write_and_copy(self, sandbox: str, size: int, copy: str) -> Writer:
        writer = Writer(self.target, sandbox, Work(size, ENDLESS, MIB))
        writer.go()
        wait_until(writer.has_ended, f"{sandbox} to write what fits into the store")
        if copy == "fork":
            self.target.ask("sandbox", "fork", sandbox, f"{sandbox}-fork")
        else:
            self.target.ask("checkpoint", "create", sandbox, "before")
        return writer

    def _let_loose(self, spell: Spell, hogs: list[Writer], tiny: Writer) -> None:
        if spell.supervisor == "is killed":
            self.target.kill()
        elif spell.supervisor == "shuts down":
            self.target.leave()
        for writer in [*hogs, tiny]:
            writer.go()
        if spell.supervisor == "stays":
            return
        time.sleep(spell.seconds)
        # Only a supervisor could say whether they are paused. The audit holds whenever it returns.
        last = None
        while last != (last := [hog.taken() for hog in hogs]):
            time.sleep(0.3)
        self.target.restart()
        self.done["spells without a supervisor"] += 1

    def _await_hold(self, hog: Writer) -> None:
        def outcome() -> str | None:
            if hog.has_ended():
                return "finished" if hog.taken() == hog.work.total else "killed"
            if self.target.ask_json("sandbox", "inspect", hog.sandbox)["waits_for_space"]:
                return "paused"
            return "refused" if hog.was_refused() else None

        self.done["hogs " + wait_until(outcome, f"{hog.sandbox} to be held up")] += 1

    def _audit_hogs(self, ways: list[Way], hogs: list[Writer]) -> None:
        """The store is still full while the first is read back."""
        for hog in hogs:
            self._stop(hog.sandbox)
        for way, hog in zip(ways, hogs):
            self._read_back(hog, hog.sandbox)
            if hog.earlier and way.copy == "fork":
                fork = f"{hog.sandbox}-fork"
                self._stop(fork)
                self._read_back(hog.earlier, fork)
                self.target.ask("sandbox", "rm", fork)
            elif hog.earlier:
                self.target.ask("checkpoint", "restore", hog.sandbox, "before")
                self.done["bytes read back"] += hog.earlier.verify(hog.sandbox)
            self.target.ask("sandbox", "rm", hog.sandbox)

    def _audit_neighbours(self, steady: Writer, tiny: Writer) -> None:
        so_far = steady.taken()
        wait_until(
            lambda: steady.has_ended() or steady.taken() > so_far, "steady to go on with room"
        )
        wait_until(lambda: self._is_out_of_inodes(tiny), "tiny to use up its inodes")
        for writer in (steady, tiny):
            self._stop(writer.sandbox)
            self._read_back(writer, writer.sandbox)
            self._shell(writer.sandbox, "rm -r data && echo again >data")
            self.target.ask("sandbox", "rm", writer.sandbox)
        self.done["disks out of inodes"] += 1

    def _is_out_of_inodes(self, writer: Writer) -> bool:
        if writer.has_ended() or not writer.was_refused():
            return False
        if self.target.ask_json("sandbox", "inspect", writer.sandbox)["waits_for_space"]:
            return False
        return int(self._shell(writer.sandbox, "stat -fc %d data")) == 0

    def _stop(self, sandbox: str) -> None:
        self.target.ask("sandbox", "stop", sandbox)
        self.done["disks checked"] += disks.check_disks(self.target, sandbox)

    def _read_back(self, writer: Writer, sandbox: str) -> None:
        self.target.ask("sandbox", "start", sandbox)
        self.done["bytes read back"] += writer.verify(sandbox)

    def _shell(self, sandbox: str, script: str) -> str:
        return self.target.ask("exec", "-s", sandbox, "--", "sh", "-c", script)
