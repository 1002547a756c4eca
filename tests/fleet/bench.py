"""What a fleet costs: scripts/bench-fleet. It prints JSON. See docs/guides/run-a-fleet.md."""

import argparse
import json
import os
import statistics
import time
from pathlib import Path

from fleet.cluster import Cluster, plan
from node import eventually


def milliseconds(node, *arguments):
    began = time.perf_counter()
    node.cli(*arguments)
    return (time.perf_counter() - began) * 1000


def processor_seconds(servers):
    stats = (Path(f"/proc/{server.pid}/stat").read_text().split() for server in servers)
    return sum(int(stat[13]) + int(stat[14]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def measure(fleet, rounds, runs):
    home = fleet.nodes[fleet.run(plan(), "-s", "bench")[0]["node"]]
    times = {"local": [], "fleet": [], "local_calls": [], "fleet_calls": []}
    for _ in range(rounds):
        for suffix, message in ("", plan()), ("_calls", plan(*["true"] * 8)):
            ways = {"local": ["-s", "bench@fleet"], "fleet": ["--fleet", "-s", "bench"]}
            for way, flags in ways.items():
                times[way + suffix].append(
                    milliseconds(home, "run", "--no-checkpoints", *flags, message)
                )
    median = {name: statistics.median(values) for name, values in times.items()}

    # Runs that every node refuses at once, so that only the queue is at work.
    servers = fleet.servers.values()
    used, began = processor_seconds(servers), time.perf_counter()
    argv = ["run", "--fleet", "--no-wait", "--harness-git", fleet.harness, "--debugging", "x"]
    for start in range(0, runs, 8):
        for client in [home.spawn(*argv) for _ in range(min(8, runs - start))]:
            assert client.communicate()[0].startswith(b"run_")
    eventually(lambda: not home.json("fleet", "status")["queues"], 600)
    seconds, used = time.perf_counter() - began, processor_seconds(servers) - used
    return {
        "local_run_ms": median["local"],
        "fleet_run_ms": median["fleet"],
        "local_run_of_8_calls_ms": median["local_calls"],
        "fleet_run_of_8_calls_ms": median["fleet_calls"],
        "queue_runs_per_second": runs / seconds,
        "nats_processor_ms_per_run": max(used, 0.01) * 1000 / runs,
        "servers": len(servers),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--servers", type=int, default=3)
    options = parser.parse_args()
    with Cluster(lease=30, servers=options.servers, max_runs=8) as cluster:
        report = measure(cluster, options.rounds, options.runs)
    print(json.dumps({name: round(value, 2) for name, value in report.items()}, indent=2))
