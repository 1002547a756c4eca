"""Loads one throw-away node and kills its supervisor, and fills the store of another. It checks
that nothing is lost or leaked."""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from random import Random

from soak import disks
from soak.audit import Audit
from soak.census import family
from soak.clients import Clients
from soak.schedule import Plan, Schedule
from soak.small_store import make_room, small_store
from soak.spells import MIB, Spells, plan_spells
from soak.target import Fault, Target, new_directory, wait_until

PR_SET_CHILD_SUBREAPER = 36
SMALLEST_STORE, DEFAULT_RESERVE = 512, 512  # MiB
BINARY = Path(os.environ.get("SPLOX_NODE", Path(__file__).parents[2] / "build/splox-node"))


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def parse_plan() -> Plan:
    parser = argparse.ArgumentParser(
        "scripts/soak", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--lives", type=count, default=10_000, help="sandboxes to make and end")
    parser.add_argument("--calls", type=count, default=100_000, help="calls, each of which writes")
    parser.add_argument("--kills", type=count, default=100, help="SIGKILLs of the supervisor")
    parser.add_argument("--clients", type=count, default=4, help="requests in progress at once")
    parser.add_argument("--spells", type=count, default=13, help="times to fill the small store")
    parser.add_argument("--store", type=count, default=2048, help="that store's size in MiB")
    parser.add_argument("--absence", type=int, default=40, help="most seconds with no supervisor")
    parser.add_argument("--part", choices=PARTS, help="run only this part")
    parser.add_argument("--seed", type=int, default=1, help="chooses the work and the moments")
    plan = Plan(**vars(parser.parse_args()))
    if plan.store < SMALLEST_STORE or plan.absence < 0:
        parser.error(f"--store must be at least {SMALLEST_STORE}, and --absence at least 0.")
    if os.geteuid() != 0:
        parser.error("it needs root, to see every process of the node. Run it with sudo.")
    if not BINARY.exists():
        parser.error(f"{BINARY} does not exist. Run scripts/build, or set SPLOX_NODE.")
    return plan


def fork_under_keeper() -> int:
    """Returns in a child. The parent inherits every orphan, so its family is all that is ours."""
    if ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0:
        sys.exit("soak: cannot become a subreaper")
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        return os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
    while (ended := os.wait())[0] != child:
        pass
    sys.exit(os.waitstatus_to_exitcode(ended[1]))


def soak_with_kills(plan: Plan, keeper: int, directory: Path) -> dict[str, int]:
    target = Target(BINARY.resolve(), directory)
    clients = Clients(target)
    try:
        Schedule(plan, Audit(clients, keeper)).run()
    except BaseException:
        target.shut_down()
        raise
    return {**clients.done, "kills": target.kills, "requests cut off": target.cut_off}


def soak_a_small_store(plan: Plan, keeper: int, directory: Path) -> dict[str, int]:
    reserve = min(DEFAULT_RESERVE, plan.store * 3 // 8)
    with small_store(directory, plan.store):
        target = Target(BINARY.resolve(), directory, f'[capacity]\nreserve = "{reserve}M"\n')
        spells = Spells(target, reserve * MIB)
        try:
            for spell in plan_spells(plan.spells, plan.absence, Random(plan.seed)):
                print(spell.describe(), flush=True)
                spells.run(spell)
        except BaseException:
            make_room(directory, keeper)
            raise
        finally:
            target.shut_down()
        wait_until(lambda: not family(keeper), "the node's last process to end")
        disks.check_pool(target)
    return spells.done


PARTS = {"kills": soak_with_kills, "store": soak_a_small_store}


def run_part(plan: Plan, part: str) -> None:
    keeper = fork_under_keeper()
    began, directory = time.monotonic(), new_directory()
    try:
        done = sorted(PARTS[part](plan, keeper, directory).items())
        print(json.dumps({"part": part, **dict(done), "seconds": round(time.monotonic() - began)}))
    except Fault as fault:
        sys.exit(f"soak: {fault}\nThe node's state and log are kept in {directory}.")
    except KeyboardInterrupt:
        shutil.rmtree(directory)
        sys.exit(128 + signal.SIGINT)
    shutil.rmtree(directory)


def run_all_parts() -> None:
    """At once, and each in a process of its own, so that each knows which processes are its."""
    command = [sys.executable, "-B", "-m", "soak", *sys.argv[1:], "--part"]
    parts = [subprocess.Popen([*command, part]) for part in PARTS]

    def pass_on(number: int, _: object) -> None:
        for part in parts:
            part.send_signal(number)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, pass_on)
    sys.exit(max([part.wait() for part in parts], key=abs))


def main() -> None:
    plan = parse_plan()
    if plan.part:
        run_part(plan, plan.part)
    else:
        run_all_parts()


if __name__ == "__main__":
    main()
