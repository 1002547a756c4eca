import hmac
import json
import re
import subprocess
import time
import urllib.error
import urllib.request

import host
from loop.chat_server import answer, hang
from node import BINARY, ROOT, Node, Sandbox, eventually, write_tree
from remote.tls_node import TlsNode, scenario
from supervisor.checkpoints.agents import provider

HOOKS = 'actor("one", ada, triggers=[webhook("own", "Look:", secret="HOOK"), webhook("keyed")])'


def post(node, path, body=b"body", token=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if token is not None:
        headers["Authorization"] = f"Bearer {token}"
    url = f"{node.json('status')['gateway_url']}/hooks/{path}"
    try:
        reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            urllib.request.Request(url, body, headers)
        )
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, json.load(reply)


def test_each_line_of_standard_input_is_a_message_and_a_feed_can_be_repeated(stage, server):
    stage.up('actor("one", ada)')
    server.expect(*[answer("ok")] * 3)
    lines = "\ufeffcafé\r\n\r\n@two is text\n".encode()
    assert b"ok" in stage.node.cli("actor", "feed", "one", "--key", "f", stdin=lines).stdout
    stage.node.cli("actor", "feed", "one", "--key", "f", "--no-wait", stdin=lines + b"--new")
    assert len(stage.settled("one")) == 3 and stage.heard() == ["café", "@two is text", "--new"]


def test_a_schedule_fires_never_piles_up_and_rests_while_stopped(stage, server):
    server.expect(hang)
    stage.up('actor("one", ada, triggers=[schedule("tick", "* * * * * *", "Tick.")])')
    eventually(lambda: stage.show("one")["unanswered"] == 2)
    due = lambda: host.query(stage.node, "SELECT due FROM schedules")[0][0]  # noqa: E731
    seen = due()
    eventually(lambda: due() > seen)
    mail = stage.show("one")["mail"]
    assert [(m["source"], m["message"]) for m in mail] == [("schedule:tick", "Tick.")] * 2
    stage.node.cli("actor", "stop", "one")
    for letter in mail:
        stage.node.cli("actor", "withdraw", "one", str(letter["letter"]))
    seen = due()
    eventually(lambda: due() > seen)
    assert len(stage.show("one")["mail"]) == 2


def test_times_that_were_missed_give_one_message(stage, server):
    line = 'actor("one", ada, triggers=[schedule("y", "30 4 29 feb *", "Leap.", "Asia/Kolkata")])'
    [made] = stage.up(line)
    next_time = made["triggers"][0]["next"]
    assert time.gmtime(next_time / 1000)[1:5] == (2, 28, 23, 0)
    server.expect(answer("caught up"))
    for _ in range(2):  # The second time, as if it had died before noting the next time.
        stage.node.kill()
        host.query(stage.node, "UPDATE schedules SET due = 1000")
        stage.node.start()
        assert [letter["status"] for letter in stage.settled("one")] == ["completed"]
    assert host.query(stage.node, "SELECT due FROM schedules") == [(next_time,)]
    stage.up('actor("one", ada)')
    assert host.query(stage.node, "SELECT due FROM schedules") == []


def test_a_node_that_a_command_started_stays_for_a_schedule(stage):
    stage.declare('actor("one", ada, triggers=[schedule("y", "@yearly", "m")])')
    with Node() as node:
        node.cli("actor", "up", stage.folder)
        node.kill()
        node.start_until_idle(0.2)
        assert node.outlasts_an_idle_node(0.5)
        node.cli("actor", "rm", "one")
        assert node.process.wait(30) == 0


def test_a_webhook_delivers_once_for_a_key_and_can_wait(stage, server):
    [made] = stage.up(HOOKS)
    assert made["triggers"][0]["url"].endswith("/hooks/one/own")
    server.expect(answer("seen é"), answer("oth\0er"))
    body = '\ufeff{"a": "é"}'.encode() + b"\xff"
    status, first = post(stage.node, "one/own", body, "hook-key-0123456789", Idempotency_Key="1")
    assert (status, first["repeated"]) == (202, False)
    stage.settled("one")
    assert stage.heard() == ['Look:\n\n{"a": "é"}\ufffd']
    stage.restart()
    status, again = post(
        stage.node, "one/own?wait=true", body, "hook-key-0123456789", Idempotency_Key="1"
    )
    assert (status, again["letter"], again["repeated"]) == (200, first["letter"], True)
    assert (again["status"], again["answer"], len(server.requests)) == ("completed", "seen é", 1)
    other = post(
        stage.node, "one/keyed?wait=true", b"x", "admin-key-0123456789", Idempotency_Key="1"
    )[1]
    assert other["answer"] == "oth\0er"
    assert post(stage.node, "one/keyed", b"", "admin-key-0123456789")[0] == 400
    assert post(stage.node, "one/keyed", b"x" * (9 << 20), "admin-key-0123456789")[0] == 400


def test_a_webhook_takes_only_its_own_credential(stage):
    stage.up(HOOKS)
    node = stage.node
    node.cli("actor", "stop", "one")

    def signed(key, body=b"body"):
        return {"X_Hub_Signature_256": "sha256=" + hmac.new(key, body, "sha256").hexdigest()}

    refusals = [
        post(node, "one/own"),
        post(node, "one/own", token="admin-key-0123456789"),
        post(node, "one/own", **signed(b"hook-key-0123456789", b"another body")),
        post(node, "one/keyed", token="hook-key-0123456789"),
        post(node, "one/keyed", token="ann-key-0123456789"),
        post(node, "one/keyed", **signed(b"")),
        post(node, "one/nothing", token="admin-key-0123456789"),
        post(node, "nobody/own", **signed(b"")),
    ]
    assert refusals == [(401, refusals[0][1])] * 8 and stage.show("one")["mail"] == []
    deliveries = [
        post(node, "one/own", X_GitHub_Delivery="d", **signed(b"hook-key-0123456789")) for _ in "12"
    ]
    assert [(status, reply["repeated"]) for status, reply in deliveries] == [
        (202, False),
        (202, True),
    ]
    assert post(node, "one/own?wait=true", token="hook-key-0123456789")[0] == 202
    assert "hook-key" not in Sandbox(node, "actor-one").sh("env")
    stage.declare('actor("one", ada, triggers=[webhook("w", secret="NONE")])')
    assert "[secrets.NONE]" in node.refusal("actor", "up", stage.folder)


def signed_post(node, body, delivery, query=""):
    signature = "sha256=" + hmac.new(b"hook-key-0123456789", body, "sha256").hexdigest()
    headers = {"X_Hub_Signature_256": signature, "X_GitHub_Delivery": delivery}
    return post(node, "one/own" + query, body, **headers)


def test_a_signed_body_is_answered_once_whatever_its_delivery_id(stage, server):
    stage.up(HOOKS)
    node = stage.node
    server.expect(answer("private"), answer("next"))
    status, first = signed_post(node, b"push 1", "a", "?wait=true")
    assert (status, first["answer"]) == (200, "private")
    for delivery in "a", "b", "":
        status, again = signed_post(node, b"push 1", delivery, "?wait=true")
        assert (status, again["letter"], again["repeated"]) == (202, first["letter"], True)
        assert "answer" not in again
    # A replay has not used up the id that it came with.
    assert signed_post(node, b"push 2", "b", "?wait=true")[1]["answer"] == "next"

    node.kill()
    host.query(node, "DELETE FROM letters")  # As retention does.
    node.start()
    status, late = signed_post(node, b"push 1", "c")
    assert status == 400 and "delivered before" in late["message"]
    assert stage.show("one")["mail"] == [] and len(server.requests) == 2


def test_a_sender_with_the_secret_may_send_the_same_body_again(stage):
    stage.up(HOOKS)
    stage.node.cli("actor", "stop", "one")
    for headers in {}, {}, {"X_GitHub_Delivery": "a"}, {"X_GitHub_Delivery": "b"}:
        reply = post(stage.node, "one/own", b"tick", "hook-key-0123456789", **headers)[1]
        assert not reply["repeated"]
    assert len(stage.show("one")["mail"]) == 4


def test_actors_and_their_webhooks_are_a_tenants_own(stage, server):
    config = provider(server) + '[gateway]\nlisten = "127.0.0.1:0"\napi_key_env = "ADMIN"\n'
    granted = 'providers = ["mock"]\napi_key_env = "ACME"\ncapacity.sandboxes = 1'
    with TlsNode(
        config, granted, env={"ADMIN": "admin-key-0123456789", "ACME": "acme-key-0123456789"}
    ) as node:
        acme, beta = node.client("acme"), node.client("beta")
        stage.declare('actor("one", ada, triggers=[webhook("w")])')
        assert acme.json("actor", "up", stage.folder)[0]["sandbox"] == "actor-one"
        assert [actor["name"] for actor in node.json("actor", "list")] == ["one@acme"]
        assert beta.json("actor", "list") == []
        for name in "one", "one@acme":
            assert "there is no actor" in beta.refusal("actor", "send", name, "hi")
        assert "cannot mount" in beta.refusal("actor", "create", "x", "--harness", stage.folder)
        server.expect(answer("by hook"), answer("by RPC"))
        assert (
            post(node, "one@acme/w?wait=true", token="acme-key-0123456789")[1]["answer"]
            == "by hook"
        )
        scenario(node, "mentions_an_actor")
        assert stage.heard() == ["body", "hello"]

        acme.cli("sandbox", "rm", "actor-one")
        assert "as many actors" in acme.refusal(
            "actor", "create", "x", "--harness-copy", stage.folder
        )
        node.config.write_text("")
        node.kill()
        node.start()
        assert "no longer has its tenant" in node.refusal("actor", "start", "one@acme")
        assert node.json("actor", "show", "one@acme")["state"] == "failed"


def test_the_example_works_as_its_readme_says():
    folder = ROOT / "examples/actors"
    script = "\n".join(re.findall(r"^    (.*)", (folder / "README.md").read_text(), re.M))
    with Node(serve=False) as node:
        env = {"PATH": f"{BINARY.parent}:{node.env['PATH']}", "TMPDIR": str(node.dir)}
        done = subprocess.run(["bash", "-ec", script], cwd=folder, env=env, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"Logged." in done.stdout and b"/hooks/inbox/report" in done.stdout


def test_a_body_that_a_hook_rejects_does_not_fail_the_actor(stage, server):
    guard = "def on_input(t, msg):\n    return t.Reject('spam')\n"
    write_tree(stage.folder, {"programs/splox/hooks/guard.py": guard})
    stage.up(HOOKS)
    for _ in range(2):
        status, reply = post(stage.node, "one/own?wait=true", token="hook-key-0123456789")
        assert (status, reply["status"]) == (200, "stopped")
    assert stage.show("one")["state"] == "idle" and not server.requests
