import json
import signal
import subprocess

import pytest
from loop.chat_server import answer, hang, refuse, shell, use
from node import Node, Sandbox, eventually

ONE = 'actor("one", ada)'


def statuses(mail):
    return [letter["status"] for letter in mail]


def test_messages_are_answered_in_order_in_one_chat(stage, server):
    stage.up(ONE)
    stage.node.cli("actor", "stop", "one")
    words = [f"message {n} é" for n in range(6)]
    for word in words:
        stage.post("one", word)
    assert stage.show("one")["unanswered"] == 6 and not server.requests
    server.expect(*[answer("ok")] * 6)
    stage.node.cli("actor", "start", "@one")
    mail = stage.settled("one")
    assert [(m["message"], m["status"]) for m in mail] == [(word, "completed") for word in words]
    assert stage.heard() == words and len(server.requests) == 6


def test_two_actors_of_one_agent_share_nothing(stage, server):
    stage.up(ONE, 'actor("two", ada, model="other", system_prompt=lambda: "Be two.", seed=3)')
    save = use(("memory_save", {"text": "walrus"}))
    server.expect(shell("touch mine"), save, answer("done"))
    stage.node.cli("run", "@one the walrus is mine")
    assert server.requests[0]["model"] == "m"
    look = use(("memory_search", {"query": "walrus"}), ("compute_exec", {"command": "ls"}))
    server.expect(use(("helper", {"prompt": "p"})), answer("helped"), look, answer("nothing"))
    assert stage.node.lines("run", "@two, look around")[-1]["text"] == "nothing"
    assert stage.heard() == ["look around"]
    found, listed = map(json.loads, server.results()[1:])
    assert found["results"] == [] and "mine" not in listed["stdout"]
    own, child = server.requests[:2]
    assert (own["model"], own["seed"], own["messages"][0]["content"]) == ("other", 3, "Be two.")
    assert child["model"] == "m" and "seed" not in child


def test_an_update_keeps_sandbox_chat_and_mail(stage, server):
    [before] = stage.up(ONE)
    server.expect(shell("touch kept"), answer("a"), answer("b"), answer("c"))
    stage.node.cli("run", "@one first")
    [after] = stage.up('actor("one", ada, model="new")')
    stage.node.cli("run", "@one second")
    assert (after["chat"], server.requests[-1]["model"]) == (before["chat"], "new")
    assert "kept" in Sandbox(stage.node, "actor-one").sh("ls")

    stage.node.cli("sandbox", "rm", "actor-one")
    stage.post("one", "third")
    eventually(lambda: "has been removed" in (stage.show("one")["error"] or ""))
    stage.up(ONE, spec=["--memory", "300M"])
    assert statuses(stage.settled("one")) == ["completed"] * 3
    *mail, notice = stage.heard()
    assert mail == ["first", "second", "third"] and "another sandbox" in notice
    assert Sandbox(stage.node, "actor-one").info()["spec"]["memory_bytes"] == 300 << 20


def test_a_key_runs_once_also_across_a_restart(stage, server):
    stage.up(ONE, 'actor("two", ada)')
    server.expect(answer("only once"), answer("for two"))
    first = stage.node.lines("actor", "send", "one", "--key", "k", "hello")
    stage.restart()
    again = stage.node.lines("actor", "send", "one", "--key", "k", "hello")
    assert again[-1] == first[-1] and len(server.requests) == 1
    assert stage.post("one", "other text", "--key", "k")["repeated"]
    assert not stage.post("two", "hello", "--key", "k")["repeated"]
    stage.settled("two")


@pytest.mark.parametrize("end", ["kill", "shutdown"])
def test_the_nodes_end_loses_no_message_and_repeats_no_call(stage, server, end):
    stage.up('actor("one", ada, restart_on_error=False)')
    box = Sandbox(stage.node, "actor-one")
    server.expect(shell("echo x >> calls; sleep 99"), answer("resumed"), answer("second"))
    stage.post("one", "first")
    stage.post("one", "next")
    eventually(lambda: "calls" in box.sh("ls"))
    stage.node.kill() if end == "kill" else stage.node.cli("shutdown")
    stage.node.process.wait()
    stage.node.start()
    mail = stage.settled("one")
    assert [(m["status"], m["restarts"]) for m in mail] == [("completed", 0)] * 2
    assert stage.heard() == ["first", "next"] and box.sh("cat calls") == "x\n"


def test_a_failed_run_is_resumed_and_the_sender_follows_it(stage, server):
    stage.up('actor("one", ada, max_restarts=1)')
    server.expect(shell("echo x >> calls"), refuse(500), answer("at last"))
    events = stage.node.lines("run", "@one go")
    assert [e["status"] for e in events if e["type"] == "run.finished"] == ["failed", "completed"]
    stored = [event["seq"] for event in events if "seq" in event]
    assert stored == list(range(len(stored))) and stage.heard() == ["go"]
    assert Sandbox(stage.node, "actor-one").sh("cat calls") == "x\n"
    server.expect(refuse(500), answer("each message has its own restarts"))
    stage.node.cli("run", "@one again")


@pytest.mark.parametrize("setting, tries", [("max_restarts=2", 3), ("restart_on_error=False", 1)])
def test_past_its_restarts_an_actor_fails_and_keeps_its_mail(stage, server, setting, tries):
    stage.up(f'actor("one", ada, {setting})')
    server.expect(*[refuse(400, "no such model")] * tries, answer("fine"))
    stage.post("one", "doomed")
    stage.post("one", "waits")
    assert statuses(stage.settled("one", "failed")) == ["failed", "waiting"]
    stage.restart()
    assert "no such model" in stage.show("one")["error"] and len(server.requests) == tries
    assert "actor.failed" in [event["type"] for event in stage.node.lines("events")]
    refusal = stage.node.refusal("run", "@one anybody?")
    assert "has failed" in refusal and "actor start one" in refusal
    stage.node.cli("actor", "withdraw", "one", str(stage.show("one")["mail"][0]["letter"]))
    stage.node.cli("actor", "start", "one")
    assert statuses(stage.settled("one")) == ["failed", "completed", "cancelled"]


def test_an_interrupt_withdraws_a_message_that_waits_or_runs(stage, server):
    stage.up(ONE)
    server.expect(hang, answer("next"))
    running = stage.node.spawn("run", "@one runs")
    assert server.hanging.wait(20)
    waiting = stage.node.spawn("run", "@one waits", stderr=subprocess.PIPE)
    assert b"2 messages to answer" in waiting.stderr.readline()
    for client in waiting, running:
        client.send_signal(signal.SIGINT)
        client.communicate()
        assert client.returncode == 1
    stage.node.cli("run", "@one goes on")
    assert statuses(stage.settled("one")) == ["cancelled", "cancelled", "completed"]


def test_it_wakes_its_sandbox_and_waits_for_a_stopped_one(stage, server):
    stage.up(ONE, spec=["--idle", "200ms"])
    box = Sandbox(stage.node, "actor-one")
    eventually(lambda: box.info()["asleep"])
    server.expect(answer("awake"), answer("started"))
    stage.node.cli("run", "@one wake up")
    stage.node.cli("sandbox", "stop", box.name)
    stage.post("one", "later")
    eventually(lambda: "sandbox start" in (stage.show("one")["error"] or ""))
    stage.node.cli("sandbox", "start", box.name)
    assert statuses(stage.settled("one")) == ["completed"] * 2 and not stage.show("one")["error"]


def test_removal_cancels_its_run_and_takes_its_sandbox(stage, server):
    stage.up(ONE)
    server.expect(hang)
    client = stage.node.spawn("run", "--json", "@one go")
    assert server.hanging.wait(20)
    stage.node.cli("actor", "rm", "one")
    assert json.loads(client.communicate()[0].splitlines()[-1])["status"] == "cancelled"
    stage.restart()
    assert stage.node.json("actor", "list") == [] == stage.node.json("sandbox", "list")
    stage.up(ONE)
    assert stage.show("one")["mail"] == []


def test_chat_addresses_actors_and_leaves_other_mentions_as_text(stage, server):
    stage.up(ONE, 'actor("two", ada)')
    server.expect(*[answer("ok")] * 7)
    lines = b"\xef\xbb\xbfto nobody\r\n@one a\r\nb\n@two: c\n"
    done = stage.node.cli("chat", stdin=lines, check=False)
    assert b"start the message with @NAME" in done.stderr
    stage.node.cli("chat", "@two", stdin=b"d\n")
    stage.node.cli("chat", "--harness", stage.folder, stdin=b"@one e\nown\n@property what?\n")
    assert stage.heard() == ["own", "@property what?"]
    assert [[m["message"] for m in stage.settled(n)] for n in ("one", "two")] == [
        list("abe"),
        list("cd"),
    ]


def test_a_chat_that_outgrows_a_message_of_the_rpc_goes_on(stage):
    (stage.folder / "replies.json").write_text('[{"text": "heard"}]')
    with Node(f"[providers.openai]\napi = 'script'\nfile = '{stage.folder}/replies.json'") as node:
        stage.declare('actor("one", ada, provider="openai")')
        node.cli("actor", "up", stage.folder)
        node.cli("actor", "feed", "one", "--no-wait", stdin=(b"x" * 7_000_000 + b"\n") * 10)
        assert node.lines("run", "@one still there?")[-1]["text"] == "heard"


def test_an_actor_needs_no_declaration(stage, server):
    stage.declare()
    stage.node.cli(
        "actor", "create", "x", "--harness-copy", stage.folder, "--agent", "Helper", "--model", "z"
    )
    server.expect(answer("hi"))
    assert b"hi" in stage.node.cli("actor", "send", "x", "-", stdin=b"from stdin").stdout
    assert server.requests[0]["model"] == "z" and "tools" not in server.requests[0]
    assert b"@x" in stage.node.cli("actor", "list").stdout


@pytest.mark.parametrize(
    "line, words",
    [
        ('actor("a b", ada)', "needs a name"),
        ('actor("a", "Ada")', "agent must be what agent() returned"),
        ('actor("a", ada, modle="x")', "Did you mean model?"),
        ('actor("a", ada, max_restarts=-1)', "max_restarts must be"),
        ('actor("a", ada); actor("a", ada)', "declared twice"),
        ('actor("a", ada, triggers=[webhook("w"), webhook("w")])', "two triggers"),
        ('actor("a", ada, triggers=[schedule("s", "61 * * * *", "m")])', '"61" is no minute'),
        ('actor("a", ada, triggers=[schedule("s", "@daily", "m", "Mars/X")])', "no time zone"),
    ],
)
def test_a_bad_declaration_names_its_line_and_makes_nothing(stage, line, words):
    stage.declare('actor("good", ada)', line)
    assert words in stage.node.refusal("actor", "up", stage.folder)
    checked = stage.node.cli("harness", "check", stage.folder, check=False).stdout.decode()
    assert "main.py:7: error" in checked and words in checked
    assert stage.node.json("actor", "list") == []


def test_bad_usage_is_explained_and_leaves_nothing(stage):
    stage.up(ONE)
    harness = ["--harness", stage.folder]
    for arguments, words in [
        (["actor", "create", "x"], "needs a harness"),
        (["actor", "create", "x", *harness, "--agent", "Nobody"], 'no agent "Nobody"'),
        (["actor", "create", "x" * 58, *harness], "57 characters"),
        (["actor", "show", "onr"], 'Did you mean "one"?'),
        (["actor", "withdraw", "one", "999999"], "no message 999999"),
        (["run", "@nobody hi"], 'no actor "nobody"'),
        (["run", "@one"], "the message is empty"),
        (["run", "--model", "m", "@one hi"], "--model cannot go with @NAME"),
    ]:
        assert words in stage.node.refusal(*arguments)
    assert [box["name"] for box in stage.node.json("sandbox", "list")] == ["actor-one"]
