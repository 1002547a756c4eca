"""Who gets in over TCP, and the CLI through it."""

import codecs
import contextlib
import json
import os
import socket
import ssl
import stat
import subprocess

import host
import pytest
import tomllib
from node import Node, eventually, write_tree
from remote.tls_node import TlsNode, bare_cli


@pytest.fixture(scope="module")
def node():
    with TlsNode('[providers.demo]\napi = "script"\nfile = "replies.json"') as running:
        yield running


def connect(node):
    host, port = node.address.split(":")
    return socket.create_connection((host, int(port)), timeout=20)


def refused_connections(node):
    return [
        entry
        for entry in node.lines("audit")
        if entry["action"] == "connect" and "refused" in entry
    ]


def listening_ports(pid):
    held = host.open_files(pid)
    rows = []
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/{pid}/net/{table}") as lines:
            rows += [line.split() for line in lines]
    return [
        int(row[1].split(":")[1], 16)
        for row in rows
        if f"socket:[{row[9]}]" in held and row[3] == "0A"
    ]


def test_a_node_listens_on_tcp_only_if_its_config_says_so(node):
    assert listening_ports(node.process.pid) == [int(node.address.split(":")[1])]
    with Node("[node]\npool = 0") as plain:
        assert listening_ports(plain.process.pid) == []


def test_the_config_that_certs_prints_works_as_it_is(tmp_path):
    directory = tmp_path / 'ce"rts é'
    made = json.loads(bare_cli("certs", directory, "--tenant", "a.b", "--json").stdout)
    assert tomllib.loads(made["config"])["clients"] == {"a.b": {"role": "tenant"}}
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in directory.iterdir()}
    assert modes == {"ca.key": 0o600, "ca.pem": 0o644, "node.pem": 0o600, "a.b.pem": 0o600}
    with Node(made["config"].replace("0.0.0.0:7419", "127.0.0.1:0")) as node:
        port = node.json("status")["rpc_address"].split(":")[1]
        flags = ["--node", f"localhost:{port}", "--identity", directory / "a.b.pem"]
        assert json.loads(bare_cli(*flags, "status", "--json").stdout)["client"] == "tls:a.b"


def test_certs_keeps_its_authority_and_openssl_accepts_what_it_signs(tmp_path):
    bare_cli("certs", tmp_path, "--host", "node.test", "--host", "192.0.2.1")
    before = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert bare_cli("certs", tmp_path, "--tenant", "late").returncode == 0
    assert all((tmp_path / name).read_bytes() == text for name, text in before.items())

    def verifies(name, *flags):
        command = ["openssl", "verify", "-x509_strict", "-CAfile", "ca.pem", *flags, name]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0

    assert verifies("late.pem", "-purpose", "sslclient")
    assert not verifies("late.pem", "-purpose", "sslserver")
    assert verifies("node.pem", "-purpose", "sslserver", "-verify_ip", "192.0.2.1")
    assert not verifies("node.pem", "-purpose", "sslclient")


@pytest.mark.parametrize(
    "flags",
    [
        ("--tenant", "../up"),
        ("--admin", "ca"),
        ("--admin", "a", "--tenant", "a"),
        ("--host", "a,URI:b"),
        ("--host", "a:7419"),
        ("--days", "99999"),
    ],
)
def test_certs_refuses_bad_names_before_it_writes_anything(tmp_path, flags):
    assert bare_cli("certs", tmp_path / "certs", *flags).returncode == 2
    assert list(tmp_path.iterdir()) == []


def test_certs_never_replaces_an_authority_that_lacks_its_key(tmp_path):
    bare_cli("certs", tmp_path)
    (tmp_path / "ca.key").unlink()
    authority = (tmp_path / "ca.pem").read_bytes()
    assert "ca.key: No such file" in bare_cli("certs", tmp_path, "--admin", "new").stderr
    assert (tmp_path / "ca.pem").read_bytes() == authority


def test_a_client_without_a_certificate_is_refused_and_audited(node):
    tls = ssl.create_default_context(cafile=node.certs / "ca.pem")
    with (
        pytest.raises(ssl.SSLError),
        tls.wrap_socket(connect(node), server_hostname="localhost") as peer,
    ):
        peer.recv(1)
    eventually(lambda: "did not return a certificate" in refused_connections(node)[-1]["refused"])


def test_a_certificate_of_another_authority_is_refused_whatever_its_name(node, tmp_path):
    bare_cli("certs", tmp_path, "--admin", "ops")
    theirs = (tmp_path / "ops.pem").read_text()
    forged = theirs[: theirs.rindex("-----BEGIN")] + (node.certs / "ca.pem").read_text()
    (tmp_path / "forged.pem").write_text(forged)
    client = node.client("ops")
    client.refusal("--identity", tmp_path / "forged.pem", "sandbox", "create", "forged")
    eventually(lambda: "verify failed" in refused_connections(node)[-1]["refused"])
    assert node.json("sandbox", "list") == []
    assert "same `splox-node certs` directory" in client.refusal(
        "--identity", tmp_path / "ops.pem", "status"
    )


def test_a_certificate_that_the_config_does_not_list_is_told_so(node):
    assert "[clients.stranger]" in node.client("stranger").refusal("sandbox", "list")
    assert refused_connections(node)[-1]["client"] == "tls:stranger"


def test_the_client_checks_the_nodes_name(tmp_path):
    bare_cli("certs", tmp_path, "--host", "node.test", "--admin", "ops")
    with TlsNode("[node]\npool = 0", certs=tmp_path) as node:
        assert "hostname mismatch" in node.client("ops").refusal("status").lower()


def test_strangers_who_stay_silent_or_send_rubbish_keep_nobody_out(node):
    with contextlib.ExitStack() as held:
        address = node.address.split(":")
        for number in range(300):
            peer = held.enter_context(socket.create_connection((address[0], int(address[1]))))
            if number % 50 == 0:
                peer.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert node.client("ops").cli("exec", "--", "echo", "in").stdout == b"in\n"


def test_an_identity_works_with_a_bom_and_crlf_and_a_bad_one_is_named(node, tmp_path):
    client, saved = node.client("ops"), tmp_path / "saved.pem"
    pem = (node.certs / "ops.pem").read_bytes()
    saved.write_bytes(codecs.BOM_UTF8 + pem.replace(b"\n", b"\r\n"))
    assert client.json("--identity", saved, "status")["role"] == "admin"
    for path, words in [
        (node.certs / "ca.pem", "must hold a private key"),
        (node.certs / "node.pem", "a node's, not a client's"),
        (tmp_path / "absent", "No such file"),
    ]:
        assert words in client.refusal("--identity", path, "status")


def test_bad_addresses_and_local_commands_are_refused_clearly(node):
    client = node.client("ops")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"at {address}: Connection refused" in client.refusal("--node", address, "status")
    assert "HOST:PORT" in client.refusal("--node", "https://node:1", "status")
    assert "this machine only" in client.refusal("--node", node.address, "serve")
    assert "--harness-copy" in client.refusal("exec", "--mount", "here:/mnt", "--", "true")
    assert "--identity" in bare_cli("--node", node.address, "status").stderr


def test_a_node_whose_port_is_taken_says_so(node):
    second = TlsNode(certs=node.certs, serve=False)
    with second:
        second.config.write_text(second.config.read_text().replace("127.0.0.1:0", node.address))
        assert "Address already in use" in second.refusal("serve")


def test_the_whole_cli_works_through_tls(node, tmp_path):
    client = node.client("ops")
    program = "from splox import agent\n"
    program += "agent('Ada', model='m', provider='demo', tools=['system:compute'])\n"
    write_tree(tmp_path / "harness", {"programs/splox/main.py": program})
    download = {"name": "compute_download", "arguments": {"path": "data"}}
    (node.dir / "replies.json").write_text(json.dumps([{"calls": [download]}, {"text": "done"}]))
    box = client.sandbox("--harness-copy", tmp_path / "harness")
    data = os.urandom(5 << 20)
    assert client.cli("exec", "-i", "-s", box.name, "--", "tee", "data", stdin=data).stdout == data
    client.cli("cp", f"{box.name}:data", tmp_path / "out")
    client.cli("cp", tmp_path / "out", f"{box.name}:back")
    box.sh("cmp data back")
    assert "compute_exec" in [tool["name"] for tool in client.json("tools", "-s", box.name)]
    assert client.json("agent", "list", "--harness-copy", tmp_path / "harness")[0]["name"] == "Ada"
    client.cli("harness", "check", tmp_path / "harness")
    end = box.run("go")[-1]
    assert b"done" in client.cli("runs", "show", end["run"]).stdout
    assert b"done" in client.cli("chat", "-s", box.name, stdin=b"again\n").stdout
    client.cli("artifact", "get", client.json("artifact", "list")[0]["id"], tmp_path / "got")
    assert (tmp_path / "got").read_bytes() == data
    for verb in ("pause", "resume", "stop", "start", "inspect", "rm"):
        client.cli("sandbox", verb, box.name)
    assert client.lines("events")[-1]["type"] == "sandbox.removed"
    assert client.lines("audit")[-1]["client"] == "tls:ops"
    for command in (["doctor"], ["drain"], ["drain", "--cancel"], ["shutdown"]):
        client.cli(*command)
    assert node.process.wait(20) == 0
    assert not (node.dir / ".local").exists()
