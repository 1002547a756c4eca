"""The checkpoints that runs make, and going back to them."""

from subprocess import DEVNULL

import host
import pytest
from loop.chat_server import answer, hang, shell, use
from node import Node, Sandbox, eventually
from supervisor.checkpoints.agents import create, history, provider, told, work

STEPS = ("echo one | tee f", "cat f", "echo three | tee f; touch g")


def changed(node, run, *flags):
    listed = node.json("runs", "diff", run, *flags)
    return {each["path"].removeprefix("/home/user/"): each["change"] for each in listed}


def reasons(box):
    return [each["reason"] for each in box.node.json("checkpoint", "list", box.name)]


def test_a_run_saves_its_start_and_only_the_steps_that_changed_files(either, server):
    box = create(either, "dev")
    run = work(server, box, *STEPS, "cat f g /etc/passwd; ls -R .")["run"]
    assert reasons(box) == [f"before {run}", f"{run} step 1", f"{run} step 3"]
    work(server, box, "cat f")
    assert len(reasons(box)) == 3
    steps = [changed(either, run, "--step", str(step)) for step in range(1, 6)]
    assert steps == [{"f": "added"}, {}, {"f": "modified", "g": "added"}, {}, {}]
    assert changed(either, run) == {"f": "added", "g": "added"}
    shown = either.cli("runs", "diff", run, "--step", "3").stdout.decode()
    assert shown.endswith("--- a/home/user/f\n+++ b/home/user/f\n@@ -1 +1 @@\n-one\n+three\n")
    assert "· step 3" in either.cli("runs", "show", run).stdout.decode()


MAPPED = """python3 -c 'import mmap, os
page = mmap.mmap(os.open("f", os.O_RDWR), 0)
for word in open("/dev/shm/words"):
    page[:1] = word[:1].encode()
    open("/dev/shm/" + word.strip(), "w")' &"""


def test_no_kind_of_change_goes_unnoticed(either, server):
    box = create(either, "dev")
    box.sh(f"echo 0 > f; mkfifo /dev/shm/words; sleep 100 <> /dev/shm/words & {MAPPED}")
    poke = "echo {0} > /dev/shm/words; until [ -e /dev/shm/{0} ]; do :; done"
    commands = [f"printf {n} | dd of=f conv=notrunc" for n in range(1, 4)]
    commands += [poke.format("a"), poke.format("b"), "chmod 600 f", "mv f g", "ln g f", "rm g"]
    run = work(server, box, *commands)["run"]
    assert reasons(box)[1:] == [f"{run} step {n + 1}" for n in range(len(commands))]
    assert "-a\n+b\n" in either.json("runs", "diff", run, "--step", "5")[0]["diff"]


def test_a_rewind_takes_back_files_and_chat_and_can_be_undone(either, server):
    box = create(either, "dev")
    chat = work(server, box, "echo zero", message="first")["chat"]
    run = work(server, box, *STEPS, message="second", chat=chat)["run"]
    work(server, box, "echo four | tee f", message="third", chat=chat, flags=["--no-checkpoints"])
    box.sh("echo mine > g")
    rewound = either.json("runs", "rewind", run, "--step", "1")
    assert rewound["chat"] == chat
    assert box.sh("cat f; ! ls g") == "one\n"
    assert history(server, box, chat) == ["first", "zero", "done", "second", "one"]

    either.cli("runs", "rewind", rewound["run"], "--undo")
    assert box.sh("cat f g") == "four\nmine\n"
    assert history(server, box, chat)[-6:] == ["one", "three", "done", "third", "four", "done"]
    either.cli("runs", "rewind", run, "--step", "0")
    assert box.sh("ls") == "harness\nskills\ntools\n"
    assert history(server, box, chat) == ["first", "zero", "done", "second"]


def test_forks_of_a_step_go_on_side_by_side_and_outlive_their_source(either, server):
    box = create(either, "dev")
    chat = work(server, box, message="first")["chat"]
    run = work(server, box, *STEPS, message="second", chat=chat)["run"]
    left, right = (either.json("runs", "rewind", run, "--step", "2", "--fork", n) for n in "lr")
    assert len({chat, left["chat"], right["chat"]}) == 3 and left["checkpoint"] is None
    assert box.sh("cat f g") == "three\n" and history(server, box, chat)[-2:] == ["three", "done"]
    either.cli("sandbox", "rm", "dev")

    server.expect(shell("echo left >> f"), answer("done"))
    end = either.lines("runs", "resume", left["run"])[-1]
    assert (end["status"], end["iterations"]) == ("completed", 4)
    assert told(server) == ["first", "done", "second", "one", "one"]
    assert changed(either, left["run"], "--step", "3") == {"f": "modified"}
    assert [Sandbox(either, name).sh("cat f") for name in "lr"] == ["one\nleft\n", "one\n"]
    either.cli("runs", "rewind", left["run"], "--step", "2")
    assert Sandbox(either, "l").sh("cat f") == "one\n"
    assert "These steps have one: 2 to 4" in either.refusal("runs", "diff", left["run"])
    assert "is gone" in either.refusal("runs", "rewind", run, "--step", "1")


@pytest.mark.parametrize("ending", ["cancel", "stop", "restore", "kill", "shutdown"])
def test_a_step_that_is_cut_off_is_saved_too(node, server, ending):
    box = create(node, "dev")
    node.cli("checkpoint", "create", "dev", "clean")
    server.expect(shell("touch whole"), shell("touch half; sleep 100"))
    with node.spawn("run", "-s", "dev", "go", stderr=DEVNULL):
        eventually(lambda: "half" in box.sh("ls"))
        run = node.json("runs", "list", "-s", "dev")[0]["run"]
        assert changed(node, run) == {"whole": "added"}
        assert "runs cancel" in node.refusal("runs", "rewind", run, "--step", "1")
        if ending == "kill":
            node.kill()
        else:
            command = {
                "cancel": ("runs", "cancel", run),
                "stop": ("sandbox", "stop", "dev"),
                "restore": ("checkpoint", "restore", "dev", "clean"),
                "shutdown": ("shutdown",),
            }
            node.cli(*command[ending])
    if ending in ("kill", "shutdown"):
        node.process.wait()
        node.start()
    assert changed(node, run, "--step", "2") == {"half": "added"}


def test_what_happens_before_a_resume_is_no_part_of_a_step(node, server):
    box = create(node, "dev")
    server.expect(shell("touch one"), hang)
    with node.spawn("run", "-s", "dev", "go", stderr=DEVNULL):
        assert server.hanging.wait(20)
        run = node.json("runs", "list", "-s", "dev")[0]["run"]
        node.cli("runs", "cancel", run)
    assert changed(node, run) == {"one": "added"}
    box.sh("touch mine")
    server.expect(shell("touch two"), answer("done"))
    node.cli("runs", "resume", run)
    assert [changed(node, run, "--step", n) for n in "12"] == [{"one": "added"}, {"two": "added"}]


def test_a_sub_agent_s_work_is_one_step(node, server):
    box = create(node, "dev")
    server.expect(use(("helper", {"prompt": "go"})), shell("touch f"), answer("a"), answer("b"))
    events = box.run("go")
    child = next(event["child"] for event in events if "child" in event)
    assert changed(node, events[0]["run"], "--step", "1") == {"f": "added"}
    assert events[0]["run"] in node.refusal("runs", "rewind", child, "--step", "1")


def test_a_step_that_cannot_be_had_is_refused_with_those_that_can(node, server):
    box = create(node, "dev")
    run = work(server, box, *STEPS)["run"]
    node.cli("checkpoint", "rm", "dev", "auto-2")
    for flags, cause in [
        (("--step", "2"), "These steps have one: 0, 3 to 4."),
        (("--step", "5"), "Its last is 4"),
        (("--step", "-1"), "a number, from 0"),
        ((), "--step N"),
        (("--undo",), "not the run that a rewind made"),
        (("--step", "3", "--fork", "dev"), "exists already"),
    ]:
        assert cause in node.refusal("runs", "rewind", run, *flags)
    assert box.sh("cat f") == "three\n"
    assert node.json("runs", "list", "--limit", "1")[0]["run"] == run

    unsaved = work(server, box, "touch h", flags=["--no-checkpoints"])["run"]
    assert "it made none, or was imported" in node.refusal("runs", "diff", unsaved)
    server.expect(answer("done"))
    ephemeral = node.lines("run", "--harness", node.dir / "harness", "go")[0]["run"]
    assert "ephemeral" in node.refusal("runs", "diff", ephemeral)


def test_the_config_turns_them_off(server):
    with Node("[checkpoints]\nautomatic = false\n" + provider(server)) as node:
        box = create(node, "dev")
        work(server, box, "touch f")
        assert reasons(box) == []


@pytest.mark.parametrize(
    ("limit", "kept"), [("keep = 3", [5, 6]), ('space = "14M"', [4, 5, 6]), ('space = "1M"', [6])]
)
def test_the_oldest_automatic_ones_go_but_not_the_start_of_the_run(server, limit, kept):
    with Node(f"[checkpoints]\n{limit}\n" + provider(server)) as node:
        box = create(node, "dev")
        node.cli("checkpoint", "create", "dev", "mine")
        run = work(server, box, *["dd if=/dev/urandom of=f bs=1M count=5 conv=notrunc"] * 6)["run"]
        expected = [None, f"before {run}", *(f"{run} step {step}" for step in kept)]
        eventually(lambda: reasons(box) == expected)
        eventually(lambda: len(host.disks(node)) == 1 + len(expected))
        assert changed(node, run) == {"f": "added"}


def test_a_rewound_run_that_goes_on_keeps_its_start(server):
    with Node("[checkpoints]\nkeep = 3\n" + provider(server)) as node:
        box = create(node, "dev")
        first = work(server, box, "echo 1 > f")["run"]
        run = node.json("runs", "rewind", first, "--step", "1")["run"]
        server.expect(*(shell(f"echo {n} > g") for n in range(5)), answer("done"))
        node.cli("runs", "resume", run)
        eventually(lambda: len(reasons(box)) == 3)
        assert changed(node, run) == {"f": "added", "g": "added"}
        assert "keep and space" in node.refusal("runs", "diff", run, "--step", "3")


def test_a_rewind_names_the_other_chats_whose_files_go_back(server):
    with Node(provider(server)) as node:
        box = create(node, "dev")
        before, mine, after = (work(server, box, f"touch {name}") for name in "abc")
        notice = node.cli("runs", "rewind", mine["run"], "--step", "1").stderr.decode()
        assert after["chat"] in notice and before["chat"] not in notice
        fork = node.json("runs", "rewind", mine["run"], "--step", "1", "--fork", "twin")["run"]
        assert "is a fork" in node.refusal("runs", "rewind", fork, "--undo")
        assert "name of its own" in node.refusal("sandbox", "fork", "dev", "dev")


def test_a_chat_stays_for_as_long_as_its_forks(server):
    # The short time for artifacts makes the sweeps frequent.
    with Node('[retention]\nruns = "1h"\nartifacts = "1s"\n' + provider(server)) as node:
        box = create(node, "dev")
        chat = work(server, box, message="first")["chat"]
        run = work(server, box, "echo one", message="second", chat=chat)["run"]
        fork = node.json("runs", "rewind", run, "--step", "1", "--fork", "twin")
        server.expect(hang)
        with node.spawn("runs", "resume", fork["run"], stderr=DEVNULL):
            assert server.hanging.wait(60)
            younger = work(server, box)["chat"]
            host.age_ended_runs(node)
            eventually(lambda: not node.json("runs", "list", "--chat", younger))
            assert len(node.json("runs", "list")) == 3
            node.cli("runs", "cancel", fork["run"])
        eventually(lambda: host.age_ended_runs(node) or not node.json("runs", "list"))
        assert not host.query(node, "SELECT * FROM steps")


def test_the_start_and_the_undo_stay_through_a_restart(server):
    with Node('[checkpoints]\nspace = "1M"\n' + provider(server)) as node:
        box = create(node, "dev")
        overwrite = "dd if=/dev/urandom of=f bs=1M count=2 conv=notrunc"
        run = work(server, box, overwrite)["run"]
        box.sh(f"{overwrite}; touch mine")
        rewound = node.json("runs", "rewind", run, "--step", "1")["run"]
        node.kill()
        node.start()
        server.expect(shell(overwrite), shell(overwrite), answer("done"))
        node.cli("runs", "resume", rewound)
        undo = f"before a rewind of {run} to step 1"
        eventually(lambda: reasons(box) == [f"before {run}", undo, f"{rewound} step 3"])
        node.cli("runs", "rewind", rewound, "--undo")
        assert "mine" in box.sh("ls")
