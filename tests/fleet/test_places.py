"""Where named sandboxes and chats are, through refusals, drains and deaths."""

import pytest
from fleet.cluster import Cluster, follow, output, plan, start_and_wait
from node import eventually


@pytest.fixture(scope="module")
def cluster():
    with Cluster(lease=3, servers=1) as running:
        yield running


@pytest.fixture
def fleet(cluster):
    yield cluster
    for node in cluster.nodes.values():
        if node.process.poll() is not None:
            node.start()
    cluster.await_nodes("abc")
    for node in cluster.nodes.values():
        node.cli("fleet", "drain", "--cancel")
        for box in node.json("sandbox", "list"):
            node.cli("sandbox", "rm", box["name"], "--force", check=False)


def said(fleet):
    return [each["content"] for each in fleet.model.requests[-1] if each["role"] == "user"]


def leave_only(fleet, name):
    for other in "abc":
        fleet.nodes[other].cli("fleet", "drain", *["--cancel"] * (other == name), check=False)


def test_another_spec_is_refused_until_the_sandbox_is_removed(fleet):
    show = plan("echo $A")
    first = fleet.run(show, "-s", "spec", "--env", "A=1")
    assert "another spec" in fleet.run(show, "-s", "spec", "--env", "A=2")[-1]["error"]["message"]
    node = fleet.nodes[first[0]["node"]]
    assert "--harness-git" in node.refusal("run", "--fleet", "-s", "spec", "--env", "A=2", show)
    node.cli("sandbox", "rm", "spec@fleet")
    for _ in range(2):
        assert output(fleet.run(show, "-s", "spec", "--env", "A=2")) == ["2\n"]


def test_a_name_without_a_sandbox_holds_no_run_back(fleet):
    leave_only(fleet, "a")
    assert fleet.run(plan(), "-s", "refused", "--allow", "example.com")[-1]["status"] == "failed"
    fleet.run(plan(), "-s", "removed")
    fleet.nodes["a"].cli("sandbox", "rm", "removed@fleet")
    leave_only(fleet, "b")
    assert fleet.run(plan(), "-s", "removed")[0]["node"] == "b"
    fleet.nodes["a"].kill()
    assert fleet.run(plan(), "-s", "refused", at="b")[0]["node"] == "b"


def test_a_chat_leaves_a_node_that_lacks_the_image_or_is_closed(fleet):
    home = fleet.run(plan(), "--chat", "roams")[0]["node"]
    other = next(name for name in "abc" if name != home)
    fleet.nodes[other].cli("sandbox", "commit", fleet.nodes[other].sandbox().name, "special")
    assert fleet.run(plan(), "--chat", "roams", "--image", "special")[0]["node"] == other
    fleet.nodes[other].cli("drain")
    assert fleet.run(plan(), "--chat", "roams")[0]["node"] != other and len(said(fleet)) == 3
    fleet.nodes[other].cli("drain", "--cancel")


def test_a_drain_keeps_the_last_writes_every_turn_checkpoints_and_artifacts(fleet):
    leave_only(fleet, "a")
    writer = "(trap 'echo last > f; exit' TERM; while :; do sleep 0.05; done) &"
    turns = [(plan(writer), "one"), (plan("true"), "two"), (plan(":"), "one")]
    fleet.run(turns[0][0], "-s", "one", "--chat", "spans")
    for node in "bc":
        fleet.nodes[node].cli("fleet", "drain", "--cancel")
    fleet.nodes["c"].cli("fleet", "drain")
    fleet.nodes["a"].cli("drain")
    eventually(lambda: fleet.nodes["b"].json("fleet", "status")["nodes"][0]["refusal"])
    assert fleet.run(plan(), "-s", "two")[0]["node"] == "b"
    fleet.nodes["a"].cli("drain", "--cancel")
    for message, sandbox in turns[1:]:
        fleet.run(message, "-s", sandbox, "--chat", "spans")
    fleet.nodes["a"].cli("checkpoint", "create", "one@fleet", "labelled")
    download = ("compute_download", {"path": "harness/hooks/tools.py"})
    [made] = [e for e in fleet.run(plan(download), "-s", "one") if e["type"] == "artifact"]
    fleet.nodes["a"].cli("fleet", "drain")
    assert output(fleet.run(plan("cat f"), "-s", "one", "--chat", "spans")) == ["last\n"]
    by_people = [text for text in said(fleet) if not text.startswith("[From the node")]
    assert by_people == [message for message, _ in turns] + [plan("cat f")]
    fleet.nodes["b"].cli("checkpoint", "restore", "one@fleet", "labelled")
    assert b"risky" in fleet.nodes["b"].cli("artifact", "get", made["artifact"], "-").stdout


def test_a_stale_copy_is_set_aside_when_its_name_comes_back(fleet):
    leave_only(fleet, "a")
    flags = ["-s", "twice", "--chat", "twice"]
    run, _ = start_and_wait(fleet, "first-death", "echo old > f", flags=flags)
    for dead, heir in ("ab", "ba"):
        fleet.nodes[heir].cli("fleet", "drain", "--cancel")
        fleet.nodes[dead].kill()
        follow(fleet.nodes["c"], run)
        resumed = fleet.nodes["c"].lines("runs", "resume", "--fleet", run)
        assert resumed[0]["node"] == heir and output(resumed) == ["harness\nskills\ntools\n"]
        fleet.nodes[dead].start()
        fleet.await_nodes("abc")
        if heir == "b":
            run, _ = start_and_wait(fleet, "second-death", flags=flags)
    [left] = {box["name"] for box in fleet.nodes["a"].json("sandbox", "list")} - {"twice@fleet"}
    assert fleet.nodes["a"].cli("exec", "-s", left, "cat", "f").stdout == b"old\n"


def test_a_run_that_never_began_is_told_of_the_files_too(fleet):
    flags = ["-s", "unbegun", "--chat", "unbegun"]
    home = fleet.run(plan("touch f"), *flags)[0]["node"]
    name = next(other for other in "abc" if other != home)
    fleet.nodes[home].kill()
    run = fleet.submit(plan(), *flags, at=name)
    fleet.nodes[name].cli("runs", "cancel", "--fleet", run)
    text = fleet.nodes[name].cli("runs", "resume", "--fleet", run).stdout.decode()
    assert "continue with --fleet --chat unbegun" in text
    assert "another sandbox" in "".join(said(fleet)) and said(fleet)[-1].endswith(plan())


@pytest.mark.parametrize("image", ["Bad Name!", "x" * 300], ids=["space", "long"])
def test_a_bad_image_is_refused_and_blocks_no_chat(fleet, image):
    message = fleet.run(plan(), "--chat", "image", "--image", image)[-1]["error"]["message"]
    assert message.startswith('"') and "cannot name an image" in message
    assert fleet.run(plan(), "--chat", "image")[-1]["status"] == "completed"


def test_repeats_that_cross_are_one_run_in_their_chat(fleet):
    for key in "123456":
        argv = ["run", "--fleet", "--harness-git", fleet.harness, "--key", key, "--chat", "keys"]
        clients = [fleet.nodes[name].spawn(*argv, plan()) for name in "abcabc"]
        assert [(each.communicate(), each.returncode)[1] for each in clients] == [0] * 6
    assert len(said(fleet)) == 6
