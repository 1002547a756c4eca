"""NATS servers on a bridge, and nodes that each have a network namespace and a link to it."""

import contextlib
import json
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from lab import Namespace
from loop.chat_server import ChatServer, answer, use
from node import Node, eventually, write_tree

HARNESS = {
    "programs/splox/main.py": "import splox\n"
    "splox.agent('Ada', model='m', provider='mock', "
    "tools=['system:compute', 'system:repo'])",
    "hooks/tools.py": "def before(t, call):\n"
    "    return t.Ask('sure?') if 'risky' in call['args'].get('command', '') else None",
}


def make_harness(folder):
    write_tree(folder, HARNESS)
    script = (
        "git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm one"
    )
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    return folder


class Planned:
    """A model for any node. A message is a JSON list of commands or calls, one for each round."""

    def __init__(self):
        self.requests = []
        self.before_reply = lambda: None

    def pop(self, _):
        return self.reply

    def reply(self, handler):
        messages = handler.body["messages"]
        self.requests.append(messages)
        self.before_reply()
        start = max(i for i, m in enumerate(messages) if str(m["content"]).startswith('["'))
        steps = json.loads(messages[start]["content"])[1:]
        done = sum(message["role"] == "assistant" for message in messages[start:])
        if done >= len(steps):
            return answer("done " + str(messages[-1]["content"])[:200])(handler)
        step = steps[done]
        use(("compute_exec", {"command": step}) if isinstance(step, str) else tuple(step))(handler)

    def serve(self, stack, make=lambda create: create()):
        """Returns the config of a provider."""
        server = stack.enter_context(make(ChatServer))
        server.replies = self
        return f'[providers.mock]\napi = "openai-chat"\nbase_url = "{server.url}"\n'


def plan(*steps):
    return json.dumps(["do", *steps])


def follow(node, run):
    done = node.cli("runs", "follow", "--fleet", "--json", run, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def output(events):
    return [e["result"]["stdout"] for e in events if e.get("role") == "tool" and e["ok"]]


def start_and_wait(fleet, word, *earlier, flags=()):
    """A run that is in a long call. Returns it and its node."""
    run = fleet.submit(plan(*earlier, f"sleep 999 # {word}", "ls"), *flags)
    [owner] = eventually(lambda: fleet.calls(word), gap=0.1)
    return run, owner


def start_server(stack, folder, config, enter=()):
    folder.mkdir(exist_ok=True)
    (folder / "nats.conf").write_text(f'jetstream {{ store_dir: "{folder}" }}\n{config}')
    with open(folder / "log", "wb") as log:
        server = subprocess.Popen([*enter, "nats-server", "-c", folder / "nats.conf"], stderr=log)
    stack.callback(server.wait)
    stack.callback(server.kill)
    eventually(lambda: "Server is ready" in (folder / "log").read_text())
    return server


class Cluster(contextlib.ExitStack):
    def __init__(self, lease, servers=3, max_runs=2):
        super().__init__()
        try:
            self.build(lease, servers, max_runs)
        except BaseException:
            self.close()
            raise

    def build(self, lease, servers, max_runs):
        self.work = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="splox-fleet-")))
        self.work.chmod(0o755)
        self.harness = make_harness(self.work / "harness")
        self.hub, self.model = self.namespace(), Planned()
        self.addresses = [f"10.77.0.{number + 1}" for number in range(servers)]
        self.hub.sh("ip link add hub type bridge; ip link set hub up")
        for address in self.addresses:
            self.hub.sh(f"ip address add {address}/24 dev hub")
        self.servers = {address: self.start_server(address) for address in self.addresses}
        self.nodes = {
            name: self.join(name, 11 + number, lease, max_runs) for number, name in enumerate("abc")
        }
        self.await_nodes("abc")

    def namespace(self):
        made = Namespace()
        self.callback(made.holder.communicate)
        return made

    def start_server(self, address):
        routes = json.dumps([f"nats://{other}:6222" for other in self.addresses])
        config = f'server_name: "{address.replace(".", "-")}"\n'
        config += f'listen: "{address}:4222"\nhttp: "{address}:8222"\n'
        if len(self.addresses) > 1:
            config += f'cluster {{ name: test, listen: "{address}:6222", routes: {routes} }}'
        return start_server(self, self.work / address, config, self.hub.enter)

    def join(self, name, number, lease, max_runs):
        place = self.namespace()
        self.hub.sh(f"""ip link add to-{name} type veth peer name out netns {place.holder.pid}
            ip link set to-{name} master hub up""")
        place.sh(f"ip address add 10.77.0.{number}/24 dev out; ip link set out up")
        node = Node(
            self.model.serve(self, place.make)
            + f"""
[node]
name = "{name}"
pool = 0
[fleet]
url = {json.dumps([f"nats://{address}:4222" for address in self.addresses])}
lease = {lease}
max_runs = {max_runs}
[remotes.harness]
url = "{self.harness}"
[clients.fleet]
role = "tenant"
providers = ["mock"]
remotes = ["harness"]
images = ["*"]
"""
        )
        node.command = [*place.enter, *node.command]
        return self.enter_context(node)

    def await_nodes(self, names):
        """Until each of them is in touch, and knows of just those."""

        def knows(node):
            done = node.cli("fleet", "status", "--json", check=False)
            return done.returncode == 0 and [n["name"] for n in json.loads(done.stdout)["nodes"]]

        for name in names:
            eventually(lambda name=name: knows(self.nodes[name]) == list(names), 90, 0.1)

    def link(self, name, state):
        self.hub.sh(f"ip link set to-{name} {state}")

    def leader_of(self, stream):
        def ask():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"http://{self.addresses[0]}:8222/jsz?streams=true") as reply:
                return json.load(reply)["account_details"][0]["stream_detail"]

        [found] = (detail for detail in self.hub.make(ask) if detail["name"] == stream)
        assert len(found["cluster"]["replicas"]) == 2
        return found["cluster"]["leader"].replace("-", ".")

    def other_than(self, name):
        return next(node for other, node in self.nodes.items() if other != name)

    def run(self, message, *flags, at="a"):
        argv = ["run", "--fleet", "--json", "--harness-git", self.harness, *flags, message]
        done = self.nodes[at].cli(*argv, check=False)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def submit(self, message, *flags, at="a"):
        argv = ["run", "--fleet", "--no-wait", "--harness-git", self.harness, *flags, message]
        return self.nodes[at].json(*argv)["run"]

    def calls(self, word):
        """The nodes that have begun a call with that word, once for each call."""
        return [
            name
            for name, node in self.nodes.items()
            for entry in node.lines("audit", "--last", "10000")
            if entry["action"] == "call" and word in entry.get("arguments", "")
        ]
