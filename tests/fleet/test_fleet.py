"""Three nodes and a cluster of three NATS servers."""

import json
import threading
from unittest import mock

import pytest
from fleet.cluster import Cluster, follow, output, plan, start_and_wait
from loop.chat_server import delta, ending, stream
from node import eventually


@pytest.fixture(scope="module")
def fleet():
    with Cluster(lease=6) as cluster:
        yield cluster


def stored(events):
    return [event for event in events if "seq" in event]


def status(node, run):
    return node.json("runs", "show", "--fleet", run)["status"]


def test_a_run_is_streamed_and_can_be_replayed_from_any_node(fleet):
    events = fleet.run(plan("echo é"))
    assert (events[0]["type"], events[-1]["status"]) == ("run.started", "completed")
    assert output(events) == ["é\n"] and "text.delta" in [event["type"] for event in events]
    for node in fleet.nodes.values():
        assert follow(node, events[0]["run"]) == stored(events)
    later = fleet.nodes["c"].lines("runs", "follow", "--fleet", events[0]["run"], "--from", "3")
    assert later == stored(events)[3:]


def test_a_models_words_reach_a_follower_before_the_reply_is_whole(fleet):
    heard = threading.Event()

    def talk(handler):
        while not heard.wait(0.05):
            handler.chunk(delta(content="word "))

    with mock.patch.object(fleet.model, "reply", stream(talk, *ending("stop"))):
        client = fleet.nodes["a"].spawn(
            "run", "--fleet", "--json", "--harness-git", fleet.harness, "hi"
        )
        assert any(json.loads(line)["type"] == "text.delta" for line in client.stdout)
        heard.set()
        client.communicate()
    assert client.returncode == 0


def test_an_event_larger_than_a_message_of_nats_arrives_whole(fleet):
    code = "open('big.png', 'wb').write(b'\\x89PNG\\r\\n\\x1a\\n' + bytes(2_000_000))"
    steps = [["compute_python", {"code": code}], ["compute_read_file", {"path": "big.png"}]]
    events = fleet.run(plan(*steps))
    assert max(len(json.dumps(event)) for event in events) > 2_000_000
    assert stored(events) == stored(
        fleet.nodes[events[0]["node"]].lines("runs", "follow", events[0]["run"])
    )
    assert (
        "512 KiB"
        in fleet.nodes["a"]
        .cli("run", "--fleet", "-", stdin=b"x" * 600_000, check=False)
        .stderr.decode()
    )


def test_runs_wait_for_room_and_a_queued_one_can_be_cancelled(fleet):
    node = fleet.nodes["b"]
    busy = [fleet.submit(plan("sleep 999 # filler")) for _ in range(6)]
    eventually(lambda: sorted(fleet.calls("filler")) == list("aabbcc"), gap=0.1)
    waiting, unwanted = fleet.submit(plan("echo waited")), fleet.submit(plan("echo unwanted"))
    assert status(node, waiting) == "queued"
    assert node.json("fleet", "status")["queues"] == [{"image": "host", "runs": 8}]
    for run in unwanted, *busy:
        assert node.json("runs", "cancel", "--fleet", run)["status"] == "cancelled"
    assert output(follow(node, waiting)) == ["waited\n"] and fleet.calls("unwanted") == []
    eventually(lambda: node.json("fleet", "status")["queues"] == [])


def test_only_a_node_with_the_image_takes_a_run(fleet):
    run = fleet.submit(plan("cat marker"), "--image", "special")
    assert (
        fleet.run(plan())[-1]["status"] == "completed" and status(fleet.nodes["a"], run) == "queued"
    )
    maker = fleet.nodes["c"].sandbox()
    maker.sh("echo made on c > marker")
    maker.node.cli("sandbox", "commit", maker.name, "special")
    events = follow(fleet.nodes["a"], run)
    assert (events[0]["node"], output(events)) == ("c", ["made on c\n"])


def test_a_repeated_submission_runs_once(fleet):
    results = []

    def submit(name):
        results.append(fleet.run(plan("echo only-once"), "--key", "clé 1", at=name))

    threads = [threading.Thread(target=submit, args=[name]) for name in "abcabc"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    submit("b")
    assert [stored(events) for events in results] == [stored(results[0])] * 7
    assert len(fleet.calls("only-once")) == 1


def test_a_chat_and_a_named_sandbox_stay_on_their_nodes(fleet):
    turns = [fleet.run(plan(f"echo {n} >> log; cat log"), "-s", "home", at=n) for n in "abcabc"]
    assert len({turn[0]["node"] for turn in turns}) == 1 and output(turns[-1]) == ["a\nb\nc\n" * 2]
    assert output(fleet.nodes["b"].lines("run", "--fleet", "-s", "home", plan("wc -l < log"))) == [
        "6\n"
    ]
    turns = [fleet.run(plan(), "--chat", "talk", at=name) for name in "abcabc"]
    assert len({turn[0]["node"] for turn in turns}) == 1 and len(fleet.model.requests[-1]) == 11


def test_an_approval_is_given_from_another_node(fleet):
    run = fleet.submit(plan("echo risky"), "--chat", "asking")
    node = fleet.nodes["c"]
    eventually(lambda: status(node, run) == "waiting", gap=0.1)
    assert "is being answered" in fleet.run(plan(), "--chat", "asking")[-1]["error"]["message"]
    node.cli("runs", "approve", "--fleet", run)
    assert output(follow(node, run)) == ["risky\n"]


def test_a_run_has_only_a_tenants_rights(fleet):
    node = fleet.nodes["a"]
    for flags, words in [
        (["--harness-git", fleet.work], "remotes"),
        (
            ["--harness-git", fleet.harness, "--mount", "/etc:/mnt"],
            "--mount cannot go with --fleet",
        ),
        (["--harness-git", fleet.harness, "--allow", "example.com"], "may not allow"),
        (["--harness-git", fleet.harness, "--provider", "openai"], "this tenant has no provider"),
        (["-s", "unknown"], "needs a harness"),
    ]:
        assert words in node.refusal("run", "--fleet", *flags, plan())
    assert "there is no run" in node.refusal("runs", "show", "--fleet", "run_>.*")


def test_drain_moves_named_sandboxes_with_their_chats(fleet):
    flags = ["-s", "mover", "--chat", "moving"]
    first = fleet.run(plan("head -c 3000000 /dev/urandom > data; md5sum data"), *flags)
    old = first[0]["node"]
    other = fleet.other_than(old)
    moves = {move["sandbox"]: move["to"] for move in other.json("fleet", "drain", old)["moved"]}
    assert not [box for box in fleet.nodes[old].json("sandbox", "list") if "@" in box["name"]]
    second = fleet.run(plan("md5sum data"), *flags)
    assert second[0]["node"] == moves["mover"] != old and output(second) == output(first)
    told = [message["content"] or "" for message in fleet.model.requests[-1]]
    assert len(told) == 8 and sum("has moved to another sandbox" in text for text in told) == 1
    assert old not in {fleet.run(plan())[0]["node"] for _ in range(4)}
    assert [n["name"] for n in other.json("fleet", "status")["nodes"] if n["draining"]] == [old]
    fleet.nodes[old].cli("fleet", "drain", "--cancel")
    assert "does not answer" in other.refusal("fleet", "drain", "nobody")


def test_a_dead_nodes_run_is_interrupted_whole_and_resumed_elsewhere(fleet):
    write = ["compute_write_file", {"path": "notes.txt", "content": "x"}]
    earlier = fleet.run(plan(), "-s", "lost", "--chat", "lost")
    run, owner = start_and_wait(fleet, "killed", write, flags=["-s", "lost", "--chat", "lost"])
    assert owner == earlier[0]["node"]
    dead, other = fleet.nodes[owner], fleet.other_than(owner)
    before = stored(dead.json("runs", "show", run)["events"])
    dead.kill()
    events = follow(other, run)
    assert events[:-1] == before and (events[-1]["status"], events[-1]["iterations"]) == (
        "interrupted",
        2,
    )

    resumed = other.lines("runs", "resume", "--fleet", run)
    assert resumed[0]["node"] != owner and resumed[-1]["status"] == "completed"
    assert "notes.txt" not in output(resumed)[0]
    *history, lost_call, note = [message["content"] for message in fleet.model.requests[-2]]
    assert history[0] == plan() and "interrupted" in lost_call and '"notes.txt"' in note
    assert [event["seq"] for event in follow(other, run)] == list(range(resumed[-1]["seq"] + 1))

    dead.start()
    fleet.await_nodes("abc")
    assert "belongs to the fleet" in dead.refusal("runs", "resume", run)
    assert fleet.calls("killed") == [owner]
    assert fleet.run(plan(), "-s", "lost", at=owner)[0]["node"] == resumed[0]["node"]


def test_a_node_that_is_cut_off_runs_no_call_and_cannot_carry_on(fleet):
    asked, cut = threading.Event(), threading.Event()
    fleet.model.before_reply = lambda: (asked.set(), cut.wait())
    run = fleet.submit(plan("echo after-the-cut"), "--chat", "cut")
    assert asked.wait(30)
    shown = lambda: fleet.nodes["a"].json("runs", "show", "--fleet", run)["events"]  # noqa: E731
    eventually(lambda: len(shown()) >= 3)
    owner = shown()[0]["node"]
    fleet.link(owner, "down")
    cut.set()
    name = next(other for other in "abc" if other != owner)
    unstarted = [fleet.submit(plan("true"), at=name) for _ in range(4)]
    assert follow(fleet.nodes[name], run)[-1]["status"] == "interrupted"
    eventually(lambda: fleet.nodes[owner].json("runs", "show", run)["status"] == "interrupted")
    for other in unstarted:
        assert follow(fleet.nodes[name], other)[-1]["status"] == "completed"
    assert fleet.calls("after-the-cut") == []

    resumed = fleet.nodes[name].lines("runs", "resume", "--fleet", run)
    whole = follow(fleet.nodes[name], run)
    fleet.link(owner, "up")
    fleet.await_nodes("abc")
    eventually(
        lambda: not any(n["runs"] for n in fleet.nodes[owner].json("fleet", "status")["nodes"])
    )
    assert follow(fleet.nodes[owner], run) == whole and whole[-1]["status"] == "completed"
    assert fleet.calls("after-the-cut") == [resumed[0]["node"]]


def test_a_run_outlasts_the_death_of_the_nats_leader():
    with Cluster(lease=45) as fleet:
        asked, dead = threading.Event(), threading.Event()
        fleet.model.before_reply = lambda: (asked.set(), dead.wait())
        client = fleet.nodes["a"].spawn(
            "run", "--fleet", "--json", "--harness-git", fleet.harness, plan("echo survivor")
        )
        assert asked.wait(30)
        fleet.servers[fleet.leader_of("SPLOX_RUNS")].kill()
        dead.set()
        during = fleet.run(plan("echo newcomer"), at="b")
        events = [json.loads(line) for line in client.communicate(timeout=100)[0].splitlines()]
        assert (output(events), output(during)) == (["survivor\n"], ["newcomer\n"])
        assert [event["seq"] for event in stored(events)] == list(range(events[-1]["seq"] + 1))
        assert len(fleet.calls("survivor")) == len(fleet.calls("newcomer")) == 1


def test_a_message_and_its_file_reach_a_run_on_another_node(fleet, tmp_path):
    (tmp_path / "note.txt").write_text("attached\n")
    run = fleet.submit(plan("echo risky # steered"), "--max-iterations", "1", "--chat", "steered")
    eventually(lambda: status(fleet.nodes["a"], run) == "waiting", gap=0.1)
    far = fleet.other_than(*fleet.calls("steered"))
    far.cli("runs", "send", "--fleet", run, plan(), "--attach", tmp_path / "note.txt")
    far.cli("runs", "approve", "--fleet", run)
    assert follow(far, run)[-1]["status"] == "max_iterations"
    assert "has ended" in far.refusal("runs", "send", "--fleet", run, "late")
    fleet.run(plan(), "--chat", "steered")
    assert "note.txt, 9 bytes" in json.dumps(fleet.model.requests[-1])
