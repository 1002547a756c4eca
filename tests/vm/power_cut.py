"""Cuts the power of a guest whose node is at work, boots it again, and has it audit the node.

The node's store is a disk that nbdkit serves through a write-back cache. Killing nbdkit loses every
write that the guest had not flushed, whether it was in the guest's memory or in the disk's.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from random import Random

ROOT = Path(__file__).resolve().parents[2]
FEWEST_STEPS, MOST_STEPS = 12, 20  # By the fewest, each kind of step has been taken.


def guest(disk, *arguments):
    script = ["env", "PYTHONPATH=tests", "python3", "tests/vm/power_cut_guest.py", *arguments]
    return [ROOT / "scripts/test-vm", "--disk", disk, "--run", *script]


@contextmanager
def volatile_disk(image):
    """Gives its URI, and the process whose death is the loss of its power."""
    address = image.with_name("socket")
    serve = ["nbdkit", "--exit-with-parent", "--unix", address, "--filter=cache", "file", image]
    with subprocess.Popen([*serve, "cache=writeback", "cache-min-block-size=4K"]) as server:
        try:
            while server.poll() is None and not address.exists():
                time.sleep(0.01)
            yield f"nbd+unix:///?socket={address}", server
        finally:
            server.kill()


def listen(lines, promises):
    """Keeps the latest of each of the guest's promises, and yields after each."""
    for line in lines:
        if not line.startswith("promise "):
            print(line, end="", flush=True)
        elif line.endswith("\n"):  # The cut may come in the middle of one.
            promises.update(json.loads(line.removeprefix("promise ")))
            yield


def work_until_the_cut(image, seed):
    random, promises = Random(seed), {"steps": 0}
    steps, delay = random.randint(FEWEST_STEPS, MOST_STEPS), random.random() ** 2
    with volatile_disk(image) as (uri, disk):
        options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
        with subprocess.Popen(guest(uri, "work", str(seed)), **options) as vm:
            heard = listen(vm.stdout, promises)
            try:
                is_due = any(promises["steps"] >= steps for _ in heard)
                time.sleep(delay)
            finally:
                disk.kill()
                os.killpg(vm.pid, signal.SIGTERM)
            list(heard)
    if not is_due:
        sys.exit("test-vm: the guest stopped before its power was cut.")
    print(f"The power was cut {delay:.2f} s after step {steps}.", flush=True)
    return promises


def main():
    parser = argparse.ArgumentParser("scripts/test-vm --power-cut")
    parser.add_argument("seed", type=int, nargs="?", default=1, help="for the steps and the moment")
    seed = parser.parse_args().seed
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="splox-power-cut-") as folder:
        image = Path(folder, "store.ext4")
        image.touch()
        os.truncate(image, 4 << 30)
        subprocess.run(["mkfs.ext4", "-q", image], check=True)
        promises = work_until_the_cut(image, seed)
        sys.exit(subprocess.run(guest(image, "audit", json.dumps(promises))).returncode)


if __name__ == "__main__":
    main()
