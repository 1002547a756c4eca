"""Labels, the event stream, the audit log and retention."""

import json

import host
import pytest
from node import Node, eventually
from remote.tls_node import TlsNode


def test_sandboxes_are_listed_by_their_labels(node, sandbox):
    both = sandbox("--label", "team=a=b é", "--label", "example.org/tier=")
    one = sandbox("--label", "team=a=b é")
    sandbox()

    def listed(*labels):
        return [
            box["name"] for box in node.json("sandbox", "list", *(f"--label={x}" for x in labels))
        ]

    assert listed("team=a=b é") == [both.name, one.name]
    assert listed("team=a=b é", "example.org/tier=") == [both.name]
    assert listed("team=a") == []
    assert "cannot name a label" in node.refusal("exec", "--label", "a b=c", "--", "true")
    assert "given twice" in node.refusal("exec", "--label", "a=1", "--label", "a=2", "--", "true")


def test_create_if_absent_keeps_the_sandbox_and_refuses_another_spec(node, sandbox):
    box = sandbox("--memory", "128M")
    node.cli("sandbox", "stop", box.name)
    again = node.json("sandbox", "create", box.name, "--if-absent", "--memory", "128M")
    assert (again["id"], again["state"]) == (box.info()["id"], "stopped")
    assert "another spec" in node.refusal(
        "sandbox", "create", box.name, "--if-absent", "--env", "A=1"
    )


def test_a_follower_gets_each_event_in_order_and_can_go_on_after_a_restart():
    with Node() as node:
        start = str(node.json("status")["next_event"])
        with node.spawn("events", "--follow", "--from", start, "--json") as follower:
            box = node.sandbox("--label", "a=b")
            for verb in ("pause", "resume", "stop", "start"):
                node.cli("sandbox", verb, box.name)
            seen = [json.loads(follower.stdout.readline()) for _ in range(5)]
            node.kill()
            assert follower.wait(20) == 1
        kinds = ["created", "paused", "resumed", "stopped", "started"]
        assert [event["type"] for event in seen] == [f"sandbox.{kind}" for kind in kinds]
        assert all((event["sandbox"], event["labels"]) == (box.name, {"a": "b"}) for event in seen)
        node.start()
        node.cli("sandbox", "rm", box.name)
        rest = node.lines("events", "--from", str(seen[-1]["seq"] + 1))
        assert [event["type"] for event in rest] == ["node.started", "sandbox.removed"]
        assert node.lines("events", "--last", "2") == rest


def test_the_audit_log_says_who_ran_what_and_why_it_was_refused(node, sandbox):
    hook = "def before(t, call):\n"
    hook += "    return t.Deny('not that') if 'rm' in str(call['args']) else None\n"
    box = sandbox(harness={"hooks/tools.py": hook})
    box.exec("echo", "a b")
    box.sh("python3 -c 'from tools.compute import compute_glob; compute_glob(pattern=\"x\")'")
    box.error("compute_exec", command="rm it")
    node.refusal("sandbox", "create", box.name)
    entries = node.lines("audit", "-s", box.name)
    assert [(entry["client"], entry["action"], entry.get("tool")) for entry in entries] == [
        ("uid:0", "createSandbox", None),
        ("uid:0", "exec", None),
        ("uid:0", "call", "compute_exec"),
        ("sandbox", "call", "compute_glob"),
        ("uid:0", "call", "compute_exec"),
        ("uid:0", "call", "compute_exec"),
        ("uid:0", "createSandbox", None),
    ]
    assert entries[0]["access"] == f"mount {box.harness}:ro"
    assert json.loads(entries[1]["argv"]) == ["echo", "a b"]
    assert json.loads(entries[4]["arguments"]) == {"command": "rm it"}
    assert "not that" in entries[5]["refused"] and "exists already" in entries[6]["refused"]


def test_a_call_is_in_the_audit_log_though_the_supervisor_dies_during_it():
    with Node() as node:
        box = node.sandbox()
        with node.spawn("exec", "-s", box.name, "--", "sleep", "999"):
            eventually(lambda: host.running(node, "sleep 999"))
            eventually(lambda: host.query(node, "SELECT * FROM audit WHERE json LIKE '%999%'"))
            node.kill()
        node.start()
        assert node.lines("audit")[-1]["argv"] == '["sleep","999"]'


def test_the_audit_log_holds_no_secret_and_cannot_drive_a_terminal():
    with Node('[secrets.KEY]\nenv = "KEY"', env={"KEY": 'se"cret-value'}) as node:
        box = node.sandbox()
        box.exec("true", 'se"cret-value', "\x1b[2J\n1 forged", b"\xff", "x" * 100_000)
        box.sh("true '" + "y" * 4070 + 'se"cret-value' + "'")
        shown = node.cli("audit").stdout + node.cli("audit", "--json").stdout
        assert b"cret-" not in shown and b"\x1b" not in shown and b"\n1 forged" not in shown
        assert b"[secret KEY]" in shown and len(shown) < 20_000


RETENTION = """
    [providers.demo]
    api = "script"
    file = "replies.json"
    [retention]
    log = "1K"
"""
AGENT = (
    "from splox import agent\nagent('Ada', model='m', provider='demo', tools=['system:compute'])"
)


def script(node, *calls):
    calls = [{"name": name, "arguments": arguments} for name, arguments in calls]
    (node.dir / "replies.json").write_text(json.dumps([{"calls": calls}, {"text": "done"}]))


def test_old_records_go_but_never_part_of_a_chat_that_is_in_use():
    with Node(RETENTION + 'runs = "1h"\nartifacts = "1s"\naudit = "1s"') as node:
        box = node.sandbox(harness={"programs/splox/main.py": AGENT})
        script(node, ("compute_download", {"path": "harness/programs/splox/main.py"}))
        box.run("first", "--chat", "ended")
        box.run("first", "--chat", "live")
        script(node, ("compute_exec", {"command": "until [ -e go ]; do sleep 0.02; done"}))
        with node.spawn("run", "-s", box.name, "--chat", "live", "second"):
            eventually(lambda: len(node.json("runs", "list", "--chat", "live")) == 2)
            host.age_ended_runs(node)
            eventually(lambda: node.json("runs", "list", "--chat", "ended") == [])
            eventually(lambda: not list((node.state / "artifacts").iterdir()))
            eventually(lambda: len(node.lines("audit")) == len(node.lines("events")) == 1)
            box.ok("compute_download", path="harness/programs/splox/main.py")
            eventually(lambda: not list((node.state / "artifacts").iterdir()))  # A younger record.
            assert len(node.json("runs", "list")) == 2
            box.sh("touch go")
        eventually(lambda: host.age_ended_runs(node) or not node.json("runs", "list"))
        eventually(lambda: host.query(node, "SELECT * FROM events") == [])
        assert node.json("runs", "list") == node.json("artifact", "list") == []


def test_the_log_and_the_audit_log_keep_to_their_sizes():
    with Node(RETENTION + 'audit_entries = 5\nruns = "1s"', serve=False) as node:
        for number in range(20):
            node.refusal("sandbox", "rm", f"absent{number}")
        with open(node.state / "node.log", "a") as log:
            log.write("old\n" * 300)
        eventually(lambda: (node.state / "node.log").stat().st_size < 1024)
        assert "old\n" * 300 in (node.state / "node.log.1").read_text()
        eventually(lambda: len(node.lines("audit")) == 5)
        assert node.lines("audit")[0]["sandbox"] == "absent15"


def test_a_tenant_pushes_only_its_own_entries_out_of_the_audit_log():
    with TlsNode("[retention]\naudit_entries = 5\nruns = '1s'") as node:
        node.refusal("sandbox", "rm", "absent")
        tenant = node.client("acme")
        for _ in range(8):
            tenant.refusal("shutdown")
        eventually(lambda: len([e for e in node.lines("audit") if e["client"] == "tls:acme"]) == 5)
        assert "absent" in [entry.get("sandbox") for entry in node.lines("audit")]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ('[rpc]\nlisten = "127.0.0.1:0"', ":1: rpc needs identity"),
        ('[rpc]\nlisten = "127.0.0.1:0"\nidentity = "config.toml"', "must hold a private key"),
        ("[clients.a]", "needs role"),
        ('[clients."a@b"]\nrole = "tenant"', "cannot name a client"),
        ('[clients.a]\nrole = "tenant"\nsecrets = ["K"]', ':3: clients.a.secrets has "K"'),
        ('[clients.a]\nrole = "admin"\nproviders = ["openai"]', "is for a tenant"),
        (
            '[clients.a]\nrole = "admin"\n[clients.b]\nrole = "tenant"\ncertificate = "a"',
            "same certificate",
        ),
        ("[capacity]\nsandboxes = 0", "whole number from 1"),
        ('[capacity]\nmemory = "0"', "leave it out"),
        ('[retention]\nruns = "never"', "must be a time"),
    ],
)
def test_a_bad_setting_is_named(config, words):
    with Node(config, serve=False) as node:
        assert words in node.refusal("serve")
