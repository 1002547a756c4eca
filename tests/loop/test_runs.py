"""Runs can be listed, followed, approved, cancelled and resumed, and lose no step."""

import json
import os
import signal
import threading
from pathlib import Path

import pytest
from loop.chat_server import answer, delta, shell, stream
from node import eventually

ASK = {"hooks/tools.py": "def before(t, call):\n if 'risky' in str(call): return t.Ask('sure?')"}


def start(chat, *replies):
    chat.server.expect(*replies)
    client = chat.box.node.spawn("run", "-s", chat.box.name, "--json", "go")
    return client, json.loads(client.stdout.readline())["run"]


def finish(client):
    with client:
        return [json.loads(line) for line in client.stdout]


def lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def loop_pid(node):
    pid = node.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    [loop] = [c for c in children if Path(f"/proc/{c}/cmdline").read_bytes() == b"splox-loop\0"]
    return int(loop)


def kill_loop(node):
    os.kill(loop_pid(node), signal.SIGKILL)


def test_the_loop_has_no_privileges_and_nothing_of_the_nodes_environment(chat, node):
    chat.run(answer("done"))
    process = Path(f"/proc/{loop_pid(node)}")
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    assert "0" not in status["Uid"].split() + status["Gid"].split()
    assert int(status["CapPrm"], 16) == 0 and int(status["NoNewPrivs"]) == 1
    assert b"MOCK_KEY" not in (process / "environ").read_bytes()


def test_a_finished_run_is_listed_shown_and_followed_from_an_offset(chat, node):
    end = chat.run(shell("echo hi"), answer("done"), message="año\x1b[2J")
    stored = [event for event in chat.events if "seq" in event]
    [listed] = node.json("runs", "list", "--chat", end["chat"])
    assert (listed["run"], listed["status"], listed["agent"]) == (end["run"], "completed", "Ada")
    assert node.json("runs", "show", end["run"]) == {**listed, "events": stored}
    assert lines(node.cli("runs", "follow", end["run"], "--from", "3", "--json")) == stored[3:]
    for command in (("show", end["run"]), ("list",)):
        text = node.cli("runs", *command).stdout.decode()
        assert "año" in text and "\x1b" not in text
    assert b"no run" in node.cli("runs", "show", "run_0", check=False).stderr
    assert b"is completed" in node.cli("runs", "resume", end["run"], check=False).stderr


def test_a_run_outlives_its_client_and_a_follower_reconnects(chat, node):
    client, run = start(chat, shell("until test -e go; do sleep 0.01; done"), answer("done"))
    client.kill()
    finish(client)
    follower = node.spawn("runs", "follow", run, "--from", "1", "--json")
    assert json.loads(follower.stdout.readline())["seq"] == 1
    chat.box.sh("touch go")
    rest = [event for event in finish(follower) if "seq" in event]
    assert [event["seq"] for event in rest] == list(range(2, 2 + len(rest)))
    assert (rest[-1]["text"], follower.returncode) == ("done", 0)


@pytest.mark.parametrize("victim", ["loop", "supervisor", "cancel"])
def test_a_call_that_was_cut_off_is_reported_and_never_run_again(chat, node, victim):
    calls = shell("echo 1 >> tally", "echo 2 >> tally; sleep 600", "echo 3 >> tally")
    client, run = start(chat, calls)
    eventually(lambda: chat.box.sh("cat tally || true") == "1\n2\n")
    if victim == "cancel":
        node.cli("runs", "cancel", run)
    elif victim == "loop":
        kill_loop(node)
    else:
        node.kill()
        node.start()
    status = "cancelled" if victim == "cancel" else "interrupted"
    assert finish(client)[-1]["status"] == node.json("runs", "show", run)["status"] == status

    chat.server.expect(answer("done"))
    events = lines(node.cli("runs", "resume", run, "--json"))
    assert (events[0]["type"], events[0]["resumed"]) == ("run.started", True)
    assert (events[-1]["run"], events[-1]["status"], events[-1]["iterations"]) == (
        run,
        "completed",
        2,
    )
    [request] = chat.server.requests
    assert [m["role"] for m in request["messages"]] == ["user", "assistant", *["tool"] * 3]
    assert ["interrupted" in m["content"] for m in request["messages"][2:]] == [False, True, True]
    assert chat.box.sh("cat tally; pgrep -x sleep || true") == "1\n2\n"
    assert not chat.server.faults


def test_a_run_killed_in_the_middle_of_a_reply_asks_again_and_keeps_its_cap(chat, node):
    chat.declare(max_iterations=2)
    asked, killed = threading.Event(), threading.Event()
    half = stream(delta(content="half"), lambda _: (asked.set(), killed.wait(60)))
    client, run = start(chat, shell("true"), half)
    assert asked.wait(60)
    kill_loop(node)
    killed.set()
    assert finish(client)[-1]["status"] == "interrupted"
    chat.server.expect(shell("true"), answer("past the cap"))
    end = lines(node.cli("runs", "resume", run, "--json", check=False))[-1]
    assert (end["status"], end["iterations"]) == ("max_iterations", 2)
    assert "half" not in json.dumps(chat.server.requests)


@pytest.mark.parametrize("step", range(2, 8))
def test_a_loop_killed_after_any_step_loses_no_turn_and_repeats_no_call(chat, node, step):
    killed = threading.Event()

    def by_history(handler):
        rounds = sum(message["role"] == "assistant" for message in handler.body["messages"])
        if rounds == 3:
            killed.wait(60)
        (shell(f"echo {rounds} >> tally") if rounds < 3 else answer("done"))(handler)

    client, run = start(chat, *[by_history] * 8)
    while json.loads(client.stdout.readline()).get("seq") != step:
        continue
    kill_loop(node)
    assert finish(client)[-1]["status"] == "interrupted"
    killed.set()
    end = lines(node.cli("runs", "resume", run, "--json"))[-1]
    assert (end["text"], end["iterations"]) == ("done", 4)
    tally = chat.box.sh("cat tally").split()
    told = zip("012", chat.server.results())
    assert {number for number, result in told if "interrupted" not in result} <= set(tally)
    assert len(tally) == len(set(tally))


def test_only_the_last_run_of_a_chat_can_be_resumed(chat, node):
    chat.declare(model=None)
    first = chat.run()
    chat.declare()
    chat.run(answer("done"), flags=("--chat", first["chat"]))
    assert b"has gone on" in node.cli("runs", "resume", first["run"], check=False).stderr


@pytest.mark.parametrize("verdict", ["approve", "deny"])
def test_ask_parks_the_run_until_an_operator_decides(chat, node, verdict):
    chat.declare(ASK)
    client, run = start(chat, shell("touch risky"), answer("done"))
    [approval] = eventually(lambda: node.json("runs", "show", run)["approvals"])
    assert (approval["arguments"], approval["reason"]) == ({"command": "touch risky"}, "sure?")
    assert node.json("runs", "list")[0]["status"] == "waiting"
    assert chat.box.sh("ls") == "harness\nskills\ntools\n"
    assert node.cli("runs", verdict, run, "ask_0", check=False).returncode == 1

    node.cli("runs", verdict, run, *(["--reason", "not today"] if verdict == "deny" else []))
    assert finish(client)[-1]["status"] == "completed"
    assert ("risky" in chat.box.sh("ls")) == (verdict == "approve")
    told = chat.server.requests[1]["messages"][-1]["content"]
    assert ("not today" in told) == (verdict == "deny")
    assert b"has ended" in node.cli("runs", verdict, run, check=False).stderr


def test_a_call_outside_an_agents_run_is_parked_too_and_says_so(chat, node):
    chat.declare(ASK)
    call = ["call", "-s", chat.box.name, "compute_exec", '{"command": "echo risky"}']
    with node.spawn(*call, stderr=-1) as client:
        node.cli(*client.stderr.readline().split()[-3:])
        assert json.loads(client.stdout.read())["result"]["stdout"] == "risky\n"


def test_a_sandbox_with_a_run_in_progress_is_removed_only_by_force(chat, node):
    client, run = start(chat, shell("sleep 600"))
    refused = node.cli("sandbox", "rm", chat.box.name, check=False)
    assert refused.returncode != 0 and f"{run} is in progress" in refused.stderr.decode()
    assert chat.box.sh("echo whole") == "whole\n"
    node.cli("sandbox", "rm", chat.box.name, "--force")
    assert finish(client)[-1]["status"] != "completed"
