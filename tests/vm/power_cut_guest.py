"""What the guest of power_cut.py runs: `work SEED` until the cut, and then `audit PROMISES`.

A world is what the node must hold: the actor's mail, and each sandbox's files and checkpoints. A
file's name decides its content, so a list of names describes the files.
"""

import copy
import hashlib
import itertools
import json
import os
import sqlite3
import subprocess
import sys
import termios
import threading
from contextlib import closing
from pathlib import Path
from random import Random

from node import BINARY
from soak import disks
from soak.target import Fault, Target

FILE_BYTES = 20_000
WRITE_SYNCED = f"yes $0 | head -c {FILE_BYTES} >.new && sync .new && mv .new file-$0 && sync ."
JOBS = ("careful", "careless")  # Each writes files all along, and only the first syncs them.
JOB = f"""
import itertools, os, sys, time
folder = os.open(".", os.O_RDONLY)
for name in itertools.count(1):
    with open(f"file-{{name}}", "w") as file:
        file.write((f"{{name}}\\n" * {FILE_BYTES})[:{FILE_BYTES}])
        file.flush()
        if sys.argv[1] == "careful":
            os.fsync(file)
            os.fsync(folder)
    print(name, flush=True)
    time.sleep(0.3)
"""
ACTOR = "clerk"
SERIAL_PORT = threading.Lock()


def start_node():
    directory = Path("/root/node")
    (directory / "state").mkdir(parents=True)
    subprocess.run(["modprobe", "-a", "virtio_pci", "virtio_blk"], check=True)
    subprocess.run(["mount", "-o", "noinit_itable", "/dev/vda", directory / "state"], check=True)
    return Target(BINARY, directory)


def promise(**facts):
    """Returns once the host has them."""
    with SERIAL_PORT, open(os.open("/dev/ttyS1", os.O_WRONLY | os.O_NOCTTY), "w") as port:
        print("promise", json.dumps(facts), file=port, flush=True)
        termios.tcdrain(port)


def shell(node, sandbox, script):
    return node.ask("exec", "-s", sandbox, "--", "sh", "-c", script)


def keep_writing(node, sandbox):
    command = [node.client, "exec", "-s", sandbox, "--", "python3", "-c", JOB, sandbox]
    with subprocess.Popen(command, env=node.env, stdout=subprocess.PIPE) as job:
        for line in job.stdout:
            promise(**{sandbox: int(line)})
    print(f"test-vm: the job in {sandbox} has ended.", flush=True)
    os._exit(1)


class Steps:
    """Each changes `world` to what it will be, and returns the requests that make it so."""

    FIRST = ["create", "write", "checkpoint", "write", "fork", "send", "restore", "restart"]
    FIRST += ["checkpoint", "remove_checkpoint", "remove"]

    def __init__(self, random):
        self.random = random
        self.world = {"mail": [], "sandboxes": {}}
        self.sandboxes = self.world["sandboxes"]

    def __iter__(self):
        later = iter(lambda: self.random.choice(self.FIRST), None)
        for number, kind in enumerate(itertools.chain(self.FIRST, later)):
            sandbox = (
                self.random.choice(list(self.sandboxes)) if number >= len(self.FIRST) else "n0"
            )
            if requests := getattr(self, kind)(sandbox, f"n{number}"):
                yield requests

    def create(self, _, new):
        self.sandboxes[new] = {"files": [], "checkpoints": {}}
        return [["sandbox", "create", new]]

    def write(self, sandbox, new):
        self.sandboxes[sandbox]["files"] = sorted([*self.sandboxes[sandbox]["files"], new])
        return [["exec", "-s", sandbox, "--", "sh", "-c", WRITE_SYNCED, new]]

    def checkpoint(self, sandbox, new):
        """It must also have what the sandbox has not synced: its label, in a file."""
        self.sandboxes[sandbox]["checkpoints"][new] = self.sandboxes[sandbox]["files"]
        label = ["exec", "-s", sandbox, "--", "sh", "-c", f"echo {new} >label"]
        return [label, ["checkpoint", "create", sandbox, new]]

    def fork(self, sandbox, new):
        self.sandboxes[new] = {"files": self.sandboxes[sandbox]["files"], "checkpoints": {}}
        return [["sandbox", "fork", sandbox, new]]

    def send(self, _, new):
        self.world["mail"] = sorted([*self.world["mail"], new])
        return [["actor", "send", ACTOR, "--no-wait", new]]

    def restore(self, sandbox, _):
        if not (saved := self.sandboxes[sandbox]["checkpoints"]):
            return []
        label = self.random.choice(list(saved))
        self.sandboxes[sandbox]["files"] = saved[label]
        return [["checkpoint", "restore", sandbox, label]]

    def restart(self, sandbox, _):
        return [["sandbox", "stop", sandbox], ["sandbox", "start", sandbox]]

    def remove_checkpoint(self, sandbox, _):
        if not (saved := self.sandboxes[sandbox]["checkpoints"]):
            return []
        label = next(iter(saved))
        del saved[label]
        return [["checkpoint", "rm", sandbox, label]]

    def remove(self, *_):
        if (newest := list(self.sandboxes)[-1]) == "n0":
            return []
        del self.sandboxes[newest]
        return [["sandbox", "rm", newest]]


def work(node, seed):
    node.ask("actor", "create", ACTOR, "--harness-copy", node.harness)
    node.ask("actor", "stop", ACTOR)
    for sandbox in JOBS:
        node.ask("sandbox", "create", sandbox)
        threading.Thread(target=keep_writing, args=[node, sandbox], daemon=True).start()
    steps = Steps(Random(seed))
    before = copy.deepcopy(steps.world)
    for taken, requests in enumerate(steps):
        # The step in progress at the cut may have happened or not.
        promise(steps=taken, worlds=[before, steps.world])
        for request in requests:
            node.ask(*request)
        before = copy.deepcopy(steps.world)


def read_files(node, sandbox):
    """Their names. One whose content is wrong gets " (damaged)" added."""
    node.ask("sandbox", "start", sandbox)
    names = []
    listing = shell(node, sandbox, "find . -maxdepth 1 -name 'file-*' -exec sha256sum {} +")
    for digest, path in map(str.split, listing.splitlines()):
        name = path.removeprefix("./file-")
        content = (f"{name}\n" * FILE_BYTES)[:FILE_BYTES].encode()
        is_whole = digest == hashlib.sha256(content).hexdigest()
        names.append(name if is_whole else f"{name} (damaged)")
    return sorted(names)


def read_checkpoints(node, sandbox):
    saved = {}
    for checkpoint in node.ask_json("checkpoint", "list", sandbox):
        if not checkpoint["automatic"]:
            label = checkpoint["label"]
            node.ask("sandbox", "fork", sandbox, "probe", "--at", label)
            if shell(node, "probe", "cat label") != f"{label}\n":
                raise Fault(f"the checkpoint {label} lacks the write that came just before it")
            saved[label] = read_files(node, "probe")
            node.ask("sandbox", "rm", "probe")
    return saved


def read_world(node, sandboxes):
    mail = node.ask_json("actor", "show", ACTOR)["mail"]
    return {
        "mail": sorted(letter["message"] for letter in mail),
        "sandboxes": {
            name: {"files": read_files(node, name), "checkpoints": read_checkpoints(node, name)}
            for name in sandboxes
        },
    }


def lost_writes(node, sandbox, promises):
    written = {str(number + 1) for number in range(promises[sandbox])}
    return sorted(written - set(read_files(node, sandbox)), key=int)


def audit(node, promises):
    names = [sandbox["name"] for sandbox in node.ask_json("sandbox", "list")]
    world = read_world(node, sorted(set(names) - {*JOBS, f"actor-{ACTOR}"}))
    if world not in promises["worlds"]:
        raise Fault(f"the node holds {world}, and not one of {promises['worlds']}")
    if lost := lost_writes(node, "careful", promises):
        raise Fault(f"of {promises['careful']} synced files, these are lost or damaged: {lost}")
    if not (unsynced := lost_writes(node, "careless", promises)):
        raise Fault("no unsynced file was lost, so this power cut proves nothing")
    checked = 0
    for name in names:
        node.ask("sandbox", "stop", name)
        checked += disks.check_disks(node, name)
    node.shut_down()
    disks.check_pool(node)
    with closing(sqlite3.connect(node.state / "node.db")) as store:
        if (verdict := store.execute("PRAGMA integrity_check").fetchall()) != [("ok",)]:
            raise Fault(f"node.db is damaged: {verdict}")
    print(
        f"After the power cut, {promises['steps']} steps and {promises['careful']} synced files "
        f"are whole, on {checked} sound disks. "
        f"Of {promises['careless']} files that were not synced, {len(unsynced)} are lost."
    )


if __name__ == "__main__":
    node = start_node()
    try:
        {"work": work, "audit": audit}[sys.argv[1]](node, json.loads(sys.argv[2]))
    except Fault as fault:
        sys.exit(f"test-vm: {fault}\nThe node's log ends with:\n{node.log.read_text()[-2000:]}")
