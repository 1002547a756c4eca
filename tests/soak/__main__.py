"""Loads a throw-away node, kills its supervisor, and checks that nothing is lost or leaked."""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import shutil
import signal
import sys
import time
from pathlib import Path

from soak.audit import Audit
from soak.clients import Clients
from soak.schedule import Plan, Schedule
from soak.target import Fault, Target

PR_SET_CHILD_SUBREAPER = 36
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
    parser.add_argument("--seed", type=int, default=1, help="chooses the work and the moments")
    plan = Plan(**vars(parser.parse_args()))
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


def soak(plan: Plan, keeper: int, target: Target) -> dict[str, int]:
    began = time.monotonic()
    clients = Clients(target)
    try:
        Schedule(plan, Audit(clients, keeper)).run()
    except BaseException:
        target.shut_down()
        raise
    return {
        **dict(sorted(clients.done.items())),
        "kills": target.kills,
        "requests cut off": target.cut_off,
        "seconds": round(time.monotonic() - began),
    }


def main() -> None:
    plan = parse_plan()
    keeper = fork_under_keeper()
    target = Target(BINARY.resolve())
    try:
        print(json.dumps(soak(plan, keeper, target)))
    except Fault as fault:
        sys.exit(f"soak: {fault}\nThe node's state and log are kept in {target.dir}.")
    except KeyboardInterrupt:
        shutil.rmtree(target.dir)
        sys.exit(128 + signal.SIGINT)
    shutil.rmtree(target.dir)


if __name__ == "__main__":
    main()
