"""What the console's tests share: a key, a hook that asks for approval, and runs to look at."""

import json

KEY = "console-key-0123456789abcdef"
ASK = "def before(t, call):\n if 'risky' in str(call): return t.Ask('<i>sure</i>?')"
MARKUP = "<img src=x onerror=window.ran=1 class=planted>"


def start(server, box, *replies):
    """Starts a run, and leaves it going."""
    server.expect(*replies)
    with box.node.spawn("run", "-s", box.name, "--json", "go") as client:
        run = json.loads(client.stdout.readline())["run"]
        client.kill()
    return run


def status(node, run):
    return node.json("runs", "show", run)["status"]


def step(number):
    return f".page > .timeline > .step >> nth={number - 1}"
