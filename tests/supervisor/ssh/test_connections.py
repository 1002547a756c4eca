"""[ssh.ID], compute_target, and where the key is."""

import json
import os
import signal
import socket
from pathlib import Path

import host
import pytest
from node import Node, Sandbox, eventually
from supervisor.ssh.sshd import make_key
from unprivileged import UnprivilegedNode

BUILD = "ssh:build"
GUARD = """
    def before(t, call):
        if call["args"].get("target") and "touch" in call["args"].get("command", ""):
            return t.Deny("not on a server")
        return t.USE_DEFAULT
"""


@pytest.fixture(scope="module")
def node(sshd):
    other = make_key(sshd.dir / "other")
    make_key(sshd.dir / "locked", "a passphrase")
    notepad = sshd.dir / "notepad"
    notepad.write_bytes(
        b"\xef\xbb\xbf" + sshd.identity.read_bytes().strip().replace(b"\n", b"\r\n")
    )
    scanned = f"# a comment\\r\\nlocalhost {other}\\r\\nlocalhost {sshd.host_key}\\r\\n"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        config = [
            '[node]\npool = 0\n[clients.acme]\nrole = "tenant"\nssh = ["saved"]\n',
            sshd.table("build"),
            sshd.table("saved", "bare", host="localhost", identity_file=notepad, host_key=scanned),
            sshd.table("impostor", "fish", host_key=other),
            sshd.table("stranger", "fish", identity_file=sshd.dir / "other"),
            sshd.table("locked", "fish", identity_file=sshd.dir / "locked"),
            sshd.table("lost", "fish", identity_file=sshd.dir / "absent"),
            sshd.table("down", "fish", port=deaf.getsockname()[1]),
        ]
        with Node("".join(config)) as running:
            yield running


def status(box, target=BUILD):
    [entry] = [each for each in box.ok("compute_target")["targets"] if each["target"] == target]
    return entry["extra"]["status"]


def masters(node):
    return [pid for pid, line in host.processes(node).items() if " -M " in line]


def test_targets_are_listed_opened_and_closed(sshd, node, sandbox):
    box = sandbox()
    listed = box.ok("compute_target", op="list")
    assert listed["count"] == len(listed["targets"]) == 8
    assert (listed["targets"][0]["target"], listed["targets"][0]["kind"]) == ("sandbox", "sandbox")
    extra = {"host": "127.0.0.1", "port": sshd.port, "username": "deploy", "status": "connected"}
    entry = {"target": BUILD, "kind": "ssh", "label": "deploy@127.0.0.1", "extra": extra}
    assert status(box) == "disconnected"
    assert (
        box.ok("compute_target", op="open", kind="ssh", host="127.0.0.1", username="deploy")
        == entry
    )
    assert entry in box.ok("compute_target", op="list")["targets"]
    box.ok("compute_shell", op="open", command="sleep 7040", target=BUILD)
    eventually(lambda: sshd.running("sleep 7040"))
    assert box.ok("compute_target", op="close", target=BUILD)["extra"]["status"] == "disconnected"
    eventually(lambda: not sshd.running("sleep 7040") and not masters(node))
    assert box.sh("id -un", target=BUILD) == "deploy\n" and status(box) == "connected"
    node.cli("sandbox", "stop", box.name)
    eventually(lambda: not host.processes(node))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"host": "127.0.0.2", "username": "deploy"}, "no SSH connection fits"),
        ({"target": BUILD, "host": "127.0.0.2"}, "no SSH connection fits"),
        ({"host": "127.0.0.1", "username": "root"}, "no SSH connection fits"),
        ({"host": "127.0.0.1", "username": "deploy", "port": 1}, "no SSH connection fits"),
        ({"host": "127.0.0.1", "username": "fish"}, "several"),
        ({"kind": "ssh"}, "give a target"),
        ({"kind": "local"}, "desktop program"),
    ],
)
def test_open_only_chooses_among_the_operators_hosts(sshd, box, arguments, cause):
    logins = sshd.logins()
    refusal = box.error("compute_target", op="open", **arguments)
    assert refusal["kind"] == "invalid_arguments" and cause in refusal["message"]
    assert BUILD in refusal["message"] and sshd.logins() == logins


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("local:laptop", "Splox's desktop program"),
        ("ssh:absent", "sandbox, ssh:build (deploy@127.0.0.1:"),
        ("build", "sandbox, ssh:build (deploy@127.0.0.1:"),
        ("ssh:impostor", "not host_key of [ssh.impostor]"),
        ("ssh:stranger", "does not accept identity_file of [ssh.stranger]"),
        ("ssh:locked", "passphrase"),
        ("ssh:lost", "absent: No such file"),
        ("ssh:down", "refused"),
    ],
)
def test_a_target_that_cannot_be_reached_says_why_and_nothing_runs(sshd, box, target, cause):
    logins = sshd.logins()
    assert cause in box.error("compute_exec", command="touch ran", target=target)["message"]
    assert box.sh("ls ran 2>/dev/null; true") == "" and sshd.logins() == logins


def test_keys_work_as_an_editor_saves_them_and_ssh_keyscan_prints_them(box):
    assert box.ok("compute_target", op="open", host="LocalHost")["target"] == "ssh:saved"


def test_the_key_stays_outside_the_sandbox(sshd, node, box):
    secret = sshd.identity.read_text().splitlines()[4]
    assert box.sh("echo there", target=BUILD) == "there\n"
    # The same search finds a copy that the test has put there.
    search = f"""grep -rlsF -D skip -f <(echo '{secret[:20]}''{secret[20:]}') \
        /home /root /tmp /run /dev /etc /var /proc/[0-9]*/environ /proc/[0-9]*/cmdline
        cat {sshd.identity}; find / -xdev -name '*.sock' -not -path '/usr/*'; pgrep ssh; true"""
    box.ok("compute_write_file", path="/tmp/canary", content=secret)
    assert box.sh(search, user="root") == "/tmp/canary\n"
    box.sh("rm /tmp/canary")
    assert box.ok("compute_exec", command=f": </dev/tcp/127.0.0.1/{sshd.port}")["exit_code"] != 0

    homes = [Path(f"/proc/{pid}/root/home/user") for pid in masters(node)]
    files = [path for home in homes for path in home.iterdir() if path.is_file()]
    assert files and not any(secret in path.read_text() for path in files)
    assert secret not in node.log()


def test_no_argument_reaches_the_files_of_the_relay(box):
    for path in ("/home/user/known_hosts", "known_hosts"):
        assert (
            "does not exist" in box.error("compute_read_file", path=path, target=BUILD)["message"]
        )
    assert (
        box.ok("compute_grep", pattern="^pinned", glob="**/known_hosts", target=BUILD)["matches"]
        == []
    )


def test_an_admins_sandbox_has_only_the_hosts_that_its_rules_name(sshd, node):
    box, rule = node.sandbox(), f"127.0.0.1:{sshd.port}"
    for change in ("--net=none", "--allow=*", f"--allow={rule}", f"--revoke={rule}"):
        node.cli("sandbox", "network", box.name, change)
        if change == f"--allow={rule}":
            assert box.sh("id -un", target=BUILD) == "deploy\n"
            continue
        assert box.ok("compute_target")["count"] == 1
        refusal = box.error("compute_exec", command="true", target=BUILD)["message"]
        assert f"ssh:build with `--allow {rule}`" in refusal
        assert "fits" in box.error("compute_target", op="open", host="127.0.0.1")["message"]
    node.cli("sandbox", "rm", box.name)


def test_a_tenant_has_only_the_hosts_that_it_is_granted(node):
    node.cli("sandbox", "create", "theirs@acme")
    box = Sandbox(node, "theirs@acme")
    assert [each["target"] for each in box.ok("compute_target")["targets"]] == [
        "sandbox",
        "ssh:saved",
    ]
    assert box.sh("echo $LOGNAME", target="ssh:saved") == "bare\n"
    refusal = box.error("compute_exec", command="true", target=BUILD)["message"]
    assert "ssh in [clients.acme]" in refusal and "deploy" not in refusal
    assert "fits" in box.error("compute_target", op="open", host="127.0.0.1")["message"]
    node.cli("sandbox", "rm", box.name)


def test_a_call_from_code_passes_the_hooks_and_the_audit_log(sshd, node, sandbox):
    box = sandbox(harness={"hooks/tools.py": GUARD})
    code = "import sys, tools.compute as c; print(c.compute_exec(sys.argv[1], target='ssh:build'))"
    assert b"deploy" in box.exec("python3", "-c", code, "id -un").stdout
    assert b"not on a server" in box.exec("python3", "-c", code, "touch ran", check=False).stderr
    assert not (sshd.home / "ran").exists()
    entries = [entry for entry in node.lines("audit") if entry.get("sandbox") == box.name]
    calls = [json.loads(entry["arguments"]) for entry in entries if "arguments" in entry]
    assert [(call["command"], call["target"]) for call in calls] == [
        ("id -un", BUILD),
        ("touch ran", BUILD),
    ]


def test_a_lost_connection_fails_its_call_ends_the_command_and_is_made_again(sshd, node, box):
    arguments = json.dumps({"command": "sleep 7050", "target": BUILD})
    with node.spawn("call", "-s", box.name, "compute_exec", arguments) as call:
        eventually(lambda: sshd.running("sleep 7050"))
        for pid in masters(node):
            os.kill(pid, signal.SIGKILL)
        assert "was lost" in json.load(call.stdout)["error"]["message"]
    eventually(lambda: not sshd.running("sleep 7050"))
    assert status(box) == "disconnected" and box.sh("echo back", target=BUILD) == "back\n"


@pytest.mark.parametrize("end", [Node.kill, lambda node: node.cli("shutdown")])
def test_no_connection_outlives_the_node(node, box, end):
    assert box.sh("echo up", target=BUILD) == "up\n"
    end(node)
    node.process.wait()
    eventually(lambda: not masters(node))
    node.start()


def test_a_node_without_root_reaches_a_host_too(sshd):
    readable = sshd.dir / "readable"
    readable.write_text(sshd.identity.read_text())
    readable.chmod(0o644)
    with UnprivilegedNode(sshd.table("build", identity_file=readable)) as node:
        box = node.sandbox(f"--allow=127.0.0.1:{sshd.port}")
        found = box.ok("compute_grep", pattern="Welcome", target=BUILD)
        assert [match["path"] for match in found["matches"]] == [".bashrc"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("host_key", "#", "ssh.build needs host_key"),
        (" AAAA", " SHA256:", "ssh.build.host_key must be like"),
        ("user", "#", "ssh.build needs user"),
        ("127.0.0.1", "deploy@127.0.0.1", "ssh.build.host must be one host"),
        ("[ssh.build]", '[ssh."a@b"]', "cannot name a connection"),
    ],
)
def test_a_bad_table_stops_the_node_and_names_its_line(sshd, old, new, cause):
    with Node(sshd.table("build").replace(old, new, 1), serve=False) as node:
        refusal = node.refusal("serve")
    assert cause in refusal and "config.toml:" in refusal
