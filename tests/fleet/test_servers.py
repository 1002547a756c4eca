"""NATS as people set it up: small clusters, accounts with limits, and servers that are busy."""

import contextlib
import json
import re
import socket
import socketserver
import threading

import pytest
from fleet.cluster import Planned, make_harness, output, plan, start_server
from lab import Namespace
from node import Node, eventually
from remote.tls_node import TlsNode, scenario

STREAMS = [f"SPLOX_{name}" for name in ("NODES", "JOBS", "CHATS", "PLACES", "RUNS")]
MIB = 1 << 20


@pytest.fixture
def stack():
    with contextlib.ExitStack() as made:
        yield made


def serve(stack, folder, config=""):
    start_server(stack, folder / "nats", f'listen: "127.0.0.1:-1"\n{config}')
    return int(re.search(r"connections on 127.0.0.1:(\d+)", (folder / "nats/log").read_text())[1])


def ask(port, subject, request=""):
    """A request of JetStream's API, from a client of its own."""
    with socket.create_connection(("127.0.0.1", port), 30) as link, link.makefile("rb") as lines:
        lines.readline()
        hello = 'CONNECT {"verbose": false, "user": "u", "pass": "p"}\r\nSUB reply 1\r\n'
        link.sendall(f"{hello}PUB $JS.API.{subject} reply {len(request)}\r\n{request}\r\n".encode())
        while not (line := lines.readline()).startswith(b"MSG"):
            assert line
        return json.loads(lines.readline())


def configs(port):
    return [ask(port, f"STREAM.INFO.{name}")["config"] for name in STREAMS]


def worker(stack, port, more="", make=lambda create: create(), kind=Node):
    fleet = f'[fleet]\nname = "a"\nurl = "nats://127.0.0.1:{port}"\n{more}'
    config = Planned().serve(stack, make) + '[node]\nname = "host"\npool = 0\n' + fleet
    return kind(config, env={"SECRET": "p"})


def run(node, folder, *flags):
    if not (folder / "harness").exists():
        make_harness(folder / "harness")
    return node.lines(
        "run", "--fleet", "--harness-git", folder / "harness", *flags, plan("echo hi")
    )


def has_joined(node):
    return node.cli("fleet", "status", check=False).returncode == 0


def test_a_run_names_its_node_as_the_status_does_which_also_warns_of_syncing(stack, tmp_path):
    with worker(stack, serve(stack, tmp_path)) as node:
        started = run(node, tmp_path)[0]
        status = node.json("fleet", "status")
        assert (started["type"], started["node"]) == ("run.started", "a")
        assert [member["name"] for member in status["nodes"]] == ["a"]
        assert "sync_interval: always" in status["warnings"][0]
        assert b"sync_interval: always" in node.cli("fleet", "status").stderr
        local = node.lines("run", "--harness", tmp_path / "harness", plan())[0]
        assert (local["type"], local["node"]) == ("run.started", "a")


def test_the_status_does_not_warn_once_every_server_says_that_it_syncs(stack, tmp_path):
    """Debian's NATS is too old for the setting, so a client answers in the servers' place."""
    port = serve(stack, tmp_path)
    link = stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
    lines = stack.enter_context(link.makefile("rb"))

    def next_line(start):
        while not (line := lines.readline()).startswith(start):
            assert line
            if line.startswith(b"PING"):
                link.sendall(b"PONG\r\n")
        return line

    def warnings(node, *syncs):
        with node.spawn("fleet", "status", "--json") as client:
            reply = next_line(b"MSG").split()[3]
            for number, always in enumerate(syncs):
                data = {"server_id": f"s{number}", "config": {"sync_always": always}}
                text = json.dumps({"data": data | {"meta_cluster": {"cluster_size": 2}}}).encode()
                link.sendall(b"PUB %s %d\r\n%s\r\n" % (reply, len(text), text))
            return json.load(client.stdout)["warnings"]

    with worker(stack, port) as node:
        eventually(lambda: has_joined(node))
        link.sendall(b'CONNECT {"verbose": false}\r\nSUB $SYS.REQ.SERVER.PING.JSZ 1\r\nPING\r\n')
        next_line(b"PONG")
        assert warnings(node, True, False)
        eventually(lambda: not warnings(node, True, True))  # A slow answer counts as none.


def test_pycapnp_gets_every_event_of_a_fleets_run(stack, tmp_path):
    with worker(stack, serve(stack, tmp_path), kind=TlsNode) as node:
        run(node, tmp_path, "-s", "follows")
        scenario(node, "every_event_of_a_fleets_run", "ops")


class BusyRelay(socketserver.BaseRequestHandler):
    """Refuses the first try of each write that has a condition or an id.

    A cluster of NATS 2.11 or later does so while another such write is on its way to the replicas.
    """

    def handle(self):
        upstream = socket.create_connection(("127.0.0.1", self.server.port))
        with upstream, self.request.makefile("rb") as lines, contextlib.suppress(OSError):
            threading.Thread(target=self.pass_back, args=[upstream], daemon=True).start()
            for line in lines:
                words = line.split()
                body = lines.read(int(words[-1]) + 2) if words[0].endswith(b"PUB") else b""
                if words[0] == b"HPUB" and body not in self.server.refused:
                    code = self.server.refused[body] = 10158 if b"Nats-Msg-Id" in body else 10164
                    error = json.dumps({"error": {"err_code": code, "description": "busy"}})
                    line, body = b"PUB %s %d\r\n" % (words[2], len(error)), error.encode() + b"\r\n"
                upstream.sendall(line + body)

    def pass_back(self, upstream):
        with contextlib.suppress(OSError):
            while data := upstream.recv(65536):
                self.request.sendall(data)


def test_a_write_that_meets_one_in_flight_is_sent_again(stack, tmp_path):
    port = serve(stack, tmp_path)
    relay = stack.enter_context(socketserver.ThreadingTCPServer(("127.0.0.1", 0), BusyRelay))
    relay.port, relay.refused, relay.daemon_threads = port, {}, True
    threading.Thread(target=relay.serve_forever, daemon=True).start()
    stack.callback(relay.shutdown)
    with worker(stack, relay.server_address[1]) as node:
        events = run(node, tmp_path, "-s", "box")
    assert (events[-1]["status"], output(events)) == ("completed", ["hi\n"])
    stored = [event["seq"] for event in events if "seq" in event]
    assert stored == list(range(len(stored))) and set(relay.refused.values()) == {10158, 10164}


def account(limits):
    users = "users: [{user: u, password: p}]"
    return f"accounts {{ A {{ {users}, jetstream {{ max_bytes_required: true, {limits} }} }} }}"


def member(stack, port):
    return worker(stack, port, 'user = "u"\npassword_env = "SECRET"')


@pytest.mark.parametrize(
    "limits, size", [("max_file: 200MB", 128), ("max_file: 1GB, disk_max_stream_bytes: 40MB", 32)]
)
def test_an_account_that_requires_sizes_gets_streams_that_fit(stack, tmp_path, limits, size):
    port = serve(stack, tmp_path, account(limits))
    with member(stack, port) as node:
        assert output(run(node, tmp_path)) == ["hi\n"]
        made = configs(port)
        assert [config["max_bytes"] // MIB for config in made] == [16, 16, 16, 16, size]

        # A full stream refuses what is new, and keeps what it has.
        state = ask(port, "STREAM.INFO.SPLOX_RUNS")["state"]
        full = json.dumps({**made[-1], "max_bytes": state["bytes"] + 1})
        assert "error" not in ask(port, "STREAM.UPDATE.SPLOX_RUNS", full)
        flags = ["--fleet", "--harness-git", tmp_path / "harness"]
        assert "Raise max_bytes" in node.refusal("run", *flags, plan())
        assert ask(port, "STREAM.INFO.SPLOX_RUNS")["state"]["messages"] == state["messages"]


def test_an_account_that_is_too_small_is_told_how_much_it_needs(stack, tmp_path):
    with member(stack, serve(stack, tmp_path, account("max_file: 70MB"))) as node:
        assert "at least 80 MiB" in node.refusal("fleet", "status")


class LoopbackCluster:
    """In a network namespace, where its ports are free."""

    def __init__(self, stack, folder):
        self.stack, self.folder, self.place = stack, folder, Namespace()
        stack.callback(self.place.holder.communicate)

    def start(self, number):
        routes = json.dumps([f"nats://127.0.0.1:{6220 + other}" for other in (1, 2)])
        config = f'server_name: s{number}\nlisten: "127.0.0.1:{4220 + number}"\n'
        config += f'cluster {{ name: c, listen: "127.0.0.1:{6220 + number}", routes: {routes} }}'
        return start_server(self.stack, self.folder / f"s{number}", config, self.place.enter)

    def node(self):
        node = worker(self.stack, 4221, make=self.place.make)
        node.command = [*self.place.enter, *node.command]
        return node

    def replicas(self):
        return {config["num_replicas"] for config in self.place.make(lambda: configs(4221))}


def test_a_cluster_of_two_is_joined_and_gets_a_third_replica_when_it_grows(stack, tmp_path):
    cluster = LoopbackCluster(stack, tmp_path)
    cluster.start(1)
    cluster.start(2)
    with cluster.node() as node:
        eventually(lambda: has_joined(node), 90, 0.1)
        assert output(run(node, tmp_path)) == ["hi\n"] and cluster.replicas() == {2}
        assert "Add a third NATS server" in node.log()
    cluster.start(3)

    def join_again():
        with cluster.node() as node:
            return has_joined(node) and cluster.replicas() == {3}

    eventually(join_again, 90, 0.5)
