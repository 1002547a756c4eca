"""`runs send`, and the limits of `run`."""

import json
import threading

import pytest
from loop.chat_server import answer, delta, ending, hang, shell, stream, use
from loop.test_runs import finish, start
from loop.test_slow_commands import GATE, jobs, slow, until_it_waits
from loop.test_sub_agents import declare as declare_helper
from node import eventually

GUARD = """
    def on_input(t, msg):
        if "boom" in msg: raise ValueError("cannot judge")
        return t.Reject("not that") if "bad" in msg else msg.upper()
"""


def said(chat):
    """What people have said in the last request."""
    users = [m["content"] for m in chat.server.requests[-1]["messages"] if m["role"] == "user"]
    return [text for text in users if not str(text).startswith("[From the node")]


def held(text):
    """An answer that waits for the event that is returned with it."""
    released = threading.Event()

    def wait(handler):
        handler.server.hanging.set()
        released.wait(60)

    return stream(delta(content=text), wait, *ending("stop")), released


def start_hanging(chat, *messages):
    client, run = start(chat, stream(hang))
    assert chat.server.hanging.wait(60)
    for message in messages:
        chat.box.node.cli("runs", "send", run, message)
    return client, run


def test_messages_reach_the_next_request_in_order_after_the_results(chat, node):
    client, run = start(chat, shell("touch begun; " + GATE), answer("done"))
    eventually(lambda: "begun" in chat.box.sh("ls"))
    sent = [
        node.json("runs", "send", which, text)["id"] for which, text in [(run, "a"), ("last", "b")]
    ]
    chat.box.sh("touch go")
    events = finish(client)
    assert [m["role"] for m in chat.server.requests[-1]["messages"][-3:]] == [
        "tool",
        "user",
        "user",
    ]
    assert said(chat) == ["go", "a", "b"] and not chat.server.faults
    assert [event["sent"] for event in events if "sent" in event] == sent
    audited = [e for e in node.lines("audit") if e["action"] == "send" and e.get("run") == run]
    assert [entry["message"] for entry in audited] == sent


def test_a_message_during_the_final_answer_gives_another_round(chat, node):
    reply, released = held("first")
    client, run = start(chat, reply, answer("second"))
    assert chat.server.hanging.wait(60)
    node.cli("runs", "send", run, "more")
    released.set()
    assert finish(client)[-1]["text"] == "second" and said(chat) == ["go", "more"]


def test_every_message_that_races_the_end_is_either_read_by_that_run_or_refused(chat, node):
    for _ in range(10):
        client, run = start(chat, answer("one"), answer("two"))
        done = node.cli("runs", "send", run, "late", check=False)
        assert finish(client)[-1]["status"] == "completed"
        assert said(chat) == (["go", "late"] if done.returncode == 0 else ["go"])
        assert (
            done.returncode == 0 or f"run -s {chat.box.name} --chat chat_" in done.stderr.decode()
        )


def test_a_message_ends_the_wait_for_a_slow_command(chat, node):
    client, run = start(chat, slow(GATE), answer("waiting"), answer("heard"), answer("done"))
    until_it_waits(client)
    node.cli("runs", "send", run, "hello")
    until_it_waits(client)
    assert said(chat) == ["go", "hello"]
    chat.box.sh("touch go")
    assert finish(client)[-1]["text"] == "done"


def test_the_guard_rewrites_or_drops_a_message_and_the_run_goes_on(chat, node):
    chat.declare({"programs/splox/hooks/guard.py": GUARD})
    reply, released = held("first")
    client, run = start(chat, reply, answer("second"))
    assert chat.server.hanging.wait(60)
    for message in "bad", "good":
        node.cli("runs", "send", run, message)
    released.set()
    taken = [e["rejected"] for e in finish(client) if e["type"] == "message.taken"]
    assert taken == ["not that", None] and said(chat) == ["GO", "GOOD"]


def test_unread_messages_reach_the_next_run_once_and_none_can_block_the_chat(chat, node):
    chat.declare({"programs/splox/hooks/guard.py": GUARD})
    client, run = start_hanging(chat, "one", "boom", "two")
    node.cli("runs", "cancel", run)
    flags = ("--chat", finish(client)[-1]["chat"])
    assert "has not read 3 messages" in node.cli("runs", "show", run).stdout.decode()
    assert chat.run(flags=flags, message="boom")["status"] == "failed"
    chat.run(answer("ok"), flags=flags, message="three")
    chat.run(answer("ok"), flags=flags, message="four")
    assert said(chat) == ["GO", "ONE", "TWO", "THREE", "FOUR"]


def test_a_message_survives_a_killed_supervisor(chat, node):
    client, run = start_hanging(chat, "kept")
    node.kill()
    finish(client)
    node.start()
    chat.server.expect(answer("ok"))
    node.cli("runs", "resume", "last")
    assert said(chat) == ["go", "kept"]
    assert "has ended (completed)" in node.refusal("runs", "send", run, "again")


def test_messages_are_bounded(chat, node):
    client, run = start_hanging(chat, *map(str, range(100)))
    assert "at most 100 messages" in node.refusal("runs", "send", run, "more")
    assert "is empty" in node.refusal("runs", "send", run, " ")
    long = node.cli("runs", "send", run, "-", stdin=b"x" * (2 << 20), check=False)
    assert b"at most 1 MiB" in long.stderr
    node.cli("runs", "cancel", run)
    finish(client)


def test_a_timeout_ends_sub_agents_and_commands_and_the_run_can_be_resumed(chat, node):
    declare_helper(chat)
    chat.server.expect(slow("sleep 601"), use(("helper", {"prompt": "p"})), shell("sleep 602"))
    with node.spawn("run", "-s", chat.box.name, "--json", "--timeout", "2", "go") as client:
        end = json.loads(client.stdout.readlines()[-1])
    assert (client.returncode, end["status"]) == (124, "timed_out")
    assert "time limit of 2 s" in end["error"]["message"]
    assert {run["status"] for run in node.json("runs", "list", "-s", chat.box.name)} == {
        "timed_out"
    }
    eventually(lambda: all(job["status"] != "running" for job in jobs(chat.box)))
    eventually(lambda: chat.box.sh("grep -lx sleep /proc/*/comm || true") == "")
    chat.server.expect(*[answer("ok")] * 3)
    node.cli("runs", "resume", end["run"], "--timeout", "1h")
    assert not chat.server.faults


def test_max_iterations_binds_hooks_and_a_higher_one_resumes_the_run(chat, node):
    endless = "def done(t, reply): return None"
    chat.declare({"programs/splox/hooks/stop.py": endless}, max_iterations=1)
    end = chat.run(*[shell("true")] * 2, flags=("--max-iterations", "2"))
    assert (end["status"], end["iterations"]) == ("max_iterations", 2), end
    assert "--max-iterations" in node.refusal("runs", "resume", "last")
    chat.server.expect(shell("true"))
    done = node.cli("runs", "resume", "last", "--max-iterations", "3", check=False)
    assert done.returncode == 1 and b"its limit is 3" in done.stderr


def test_max_iterations_caps_a_sub_agent(chat):
    declare_helper(chat)
    replies = use(("helper", {"prompt": "p"})), shell("true"), shell("true"), answer("ok")
    assert chat.run(*replies, flags=("--max-iterations", "2"))["text"] == "ok"
    assert chat.seen("agent.finished")[0]["status"] == "max_iterations"


@pytest.mark.parametrize(
    "flags", [("--timeout", "0"), ("--timeout", "x"), ("--max-iterations", "0")]
)
def test_a_bad_limit_is_a_usage_error(node, flags):
    assert node.cli("run", "-s", "any", *flags, "go", check=False).returncode == 2


def test_changes_are_advertised_only_if_there_may_be_some(chat, node):
    def shown(*calls):
        chat.server.expect(use(*calls), answer("ok"))
        return node.cli("run", "-s", chat.box.name, "go").stdout.decode()

    assert "See any changes" in shown(("compute_exec", {"command": "echo 1 > a"}))
    assert "See any changes" not in shown(("compute_read_file", {"path": "a"}), ("nothing", {}))
