"""One NATS server on loopback: credentials, TLS, and what goes wrong at the start."""

import contextlib
import fnmatch
import json
import os
import re
import subprocess
import sys
import uuid

import pytest
from fleet.accounts import ACCOUNT, Identity, creds_file, server_config
from fleet.cluster import Planned, make_harness, plan, start_server
from node import ROOT, Node, eventually


@pytest.fixture
def stack():
    with contextlib.ExitStack() as made:
        yield made


def serve(stack, folder, config="", port=-1):
    server = start_server(stack, folder / "nats", f'listen: "127.0.0.1:{port}"\n{config}')
    log = (folder / "nats/log").read_text()
    return server, int(re.search(r"client connections on 127.0.0.1:(\d+)", log)[1])


def names(node):
    return [member["name"] for member in node.json("fleet", "status")["nodes"]]


def test_a_loopback_fleet_takes_local_paths_and_its_queue_outlasts_everything(stack, tmp_path):
    server, port = serve(stack, tmp_path)
    fleet = f'[fleet]\nurl = "nats://127.0.0.1:{port}"\n'
    harness = make_harness(tmp_path / "harness")
    with Node(fleet + 'name = "front"\nmax_runs = 0') as front:
        flags = ["--fleet", "--no-wait", "--harness-git", harness]
        run = front.json("run", *flags, plan("echo durable"))["run"]
        server.kill()
    with Node(Planned().serve(stack) + fleet) as worker:
        assert "cannot connect to NATS" in worker.refusal("fleet", "status")
        assert worker.cli("exec", "--", "echo", "alone").stdout == b"alone\n"
        serve(stack, tmp_path, port=port)
        eventually(lambda: worker.cli("fleet", "status", check=False).returncode == 0)
        assert "durable" in worker.lines("runs", "follow", "--fleet", run)[-1]["text"]


def test_nats_gets_no_secret_and_no_repository_that_was_not_submitted(stack, tmp_path):
    _, port = serve(stack, tmp_path)
    config = f'[secrets.KEY]\nenv = "KEY"\n[fleet]\nurl = "nats://127.0.0.1:{port}"'
    own, other = (str(make_harness(tmp_path / name)) for name in ("own", f"other-{uuid.uuid4()}"))
    with Node(Planned().serve(stack) + config, {"KEY": "value-5f1c2a9e"}) as node:
        clones = [["repo_clone", {"url": url, "path": "/tmp/copy"}] for url in (other, own)]
        message = plan(*clones, "echo use value-5f1c2a9e")
        events = node.lines("run", "--fleet", "--harness-git", own, message)
        refused, cloned, _ = (event for event in events if event.get("role") == "tool")
        assert "is not a remote that the node allows" in json.dumps(refused)
        assert cloned["ok"]

    def stored():
        """NATS deletes files and folders meanwhile, as messages and consumers expire."""
        data = b""
        for folder, _, files in os.walk(tmp_path / "nats"):
            for name in fnmatch.filter(files, "*.blk"):
                with contextlib.suppress(FileNotFoundError):
                    data += (tmp_path / folder / name).read_bytes()
        return data

    eventually(lambda: b"use [secret KEY]" in stored())
    assert b"value-5f1c2a9e" not in stored()


@pytest.mark.parametrize(
    "server, client",
    [
        ('user: "u", password: "pä ss"', 'user = "u"\npassword_env = "SECRET"'),
        ('token: "pä ss"', 'token_env = "SECRET"'),
    ],
)
def test_credentials_are_used_and_a_wrong_one_is_explained(stack, tmp_path, server, client):
    _, port = serve(stack, tmp_path, f"authorization {{ {server} }}")
    config = f'[fleet]\nname = "n"\nurl = "nats://127.0.0.1:{port}"\n{client}'
    with Node(config, {"SECRET": "pä ss"}) as node:
        assert names(node) == ["n"]
    with Node(config, {"SECRET": "wrong-one"}) as node:
        assert "Authorization Violation" in node.refusal("fleet", "status")
        assert "wrong-one" not in node.log()
    with Node(config, serve=False) as node:
        assert "SECRET" in node.refusal("serve")


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_creds_file_is_used_again_when_nats_comes_back(stack, tmp_path, encoding, newline):
    account, creds = Identity(ACCOUNT), tmp_path / "node.creds"
    accounts = server_config(account)
    server, port = serve(stack, tmp_path, accounts)
    config = f'[fleet]\nname = "n"\nurl = "nats://127.0.0.1:{port}"\ncredentials_file = "{creds}"'
    creds.write_text(creds_file(account), encoding, newline=newline)
    with Node(config) as node:
        assert names(node) == ["n"]
        server.kill()
        server.wait()
        serve(stack, tmp_path, accounts, port)
        eventually(lambda: node.cli("fleet", "status", check=False).returncode == 0)
        assert node.log().count("has joined the fleet") == 1
    creds.write_text(creds_file(Identity(ACCOUNT)))
    with Node(config) as node:
        assert "Authorization Violation" in node.refusal("fleet", "status")


def test_tls_verifies_both_ends(stack, tmp_path):
    def certify(name, *more):
        argv = (
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
        )
        files = ["-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run(
            [*argv.split(), *files, *more], cwd=tmp_path, check=True, capture_output=True
        )

    certify("server", "-addext", "subjectAltName=DNS:localhost")
    certify("client")
    files = f'cert_file: "{tmp_path}/server.pem", key_file: "{tmp_path}/server.key"'
    _, port = serve(
        stack, tmp_path, f'tls {{ {files}, ca_file: "{tmp_path}/client.pem", verify: true }}'
    )
    own = f'certificate = "{tmp_path}/client.pem"\nprivate_key = "{tmp_path}/client.key"\n'
    trust = f'ca_file = "{tmp_path}/server.pem"\n'
    with Node(f'[fleet]\nname = "n"\nurl = "tls://localhost:{port}"\n{own}{trust}') as node:
        assert names(node) == ["n"]
    for host, keys in ("localhost", own), ("localhost", trust), ("127.0.0.1", own + trust):
        with Node(f'[fleet]\nurl = "tls://{host}:{port}"\n{keys}') as node:
            assert "cannot connect to NATS" in node.refusal("fleet", "status")


def test_two_nodes_cannot_have_one_name_and_a_dead_worker_is_replaced(stack, tmp_path):
    _, port = serve(stack, tmp_path)
    config = f'[fleet]\nname = "n"\nurl = "nats://127.0.0.1:{port}"'
    with Node(config) as first:
        assert names(first) == ["n"]
        with Node(config) as second:
            assert "another node is called n" in second.refusal("fleet", "status")
        subprocess.run(
            ["pkill", "-KILL", "-xP", str(first.process.pid), "splox-gateway"], check=True
        )
        eventually(lambda: first.log().count("has joined the fleet") == 2)
        assert names(first) == ["n"]


@pytest.mark.parametrize(
    "config, words",
    [
        ("", "is in no fleet"),
        ("[fleet]", "needs url"),
        ("[fleet]\nurl = 'nats://u:p@127.0.0.1'", "without credentials"),
        ("[fleet]\nurl = 'nats://127.0.0.1:9'\nname = 'a b'", "cannot name a node"),
        (
            "[fleet]\nurl = 'nats://127.0.0.1:9'\n[clients.fleet]\nrole = 'admin'",
            "must be a tenant",
        ),
    ],
)
def test_a_mistake_in_the_config_is_named(config, words):
    with Node(config, serve=False) as node:
        assert words in node.refusal("fleet", "status")


def test_the_benchmark_reports_each_figure():
    argv = [
        sys.executable,
        "-B",
        ROOT / "tests/fleet/bench.py",
        "--rounds",
        "2",
        "--runs",
        "4",
        "--servers",
        "1",
    ]
    report = json.loads(
        subprocess.check_output(argv, env={**os.environ, "PYTHONPATH": str(ROOT / "tests")})
    )
    assert len(report) == 7 and all(value > 0 for value in report.values())
