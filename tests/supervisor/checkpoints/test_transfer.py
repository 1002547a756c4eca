"""Moving a sandbox to another node."""

import json
from subprocess import DEVNULL, PIPE

import host
import pytest
from archives import BUSYBOX, entry, hard_link, symlink, tar
from git_remotes import Origin
from loop.chat_server import answer, hang, shell
from node import Sandbox, eventually
from supervisor.checkpoints.agents import create, history, told, work
from supervisor.checkpoints.moving import assert_nothing_left, export, members, move

FILL = r"""
mkdir -p p/empty p/shut; cd p; echo text > $'caf\xe9\n.txt'; echo kept > .wh.name; ln .wh.name hard
ln -s /no/where link; mkfifo fifo; echo secret > shut/f; chmod 0 shut/f; chmod 500 shut
truncate -s 2G holes; echo middle | dd of=holes bs=1M seek=700 conv=notrunc; truncate -s 1G void
python3 -c 'import os; os.setxattr("hard", "user.note", b"a\0b")'; chmod 4711 hard
touch -d '2001-02-03 04:05:06.789' hard empty; echo t > /tmp/t
"""
SURVEY = r"""
find p /tmp/t -printf '%p %y %m %u %n %T@ %l\n' | LC_ALL=C sort
cat p/caf* p/hard; wc -c p/holes p/void
dd if=p/holes bs=1M skip=700 count=1 status=none | head -1; du -sm p
python3 -c 'import os; print(os.getxattr("p/hard", "user.note"))'
"""


def test_files_arrive_as_they_were_and_come_back_so(either, other):
    box = either.sandbox("--env", "A=é", "--label", "k=v", "--pids", "99")
    box.sh(FILL)
    moved, _ = move(box, other, "moved")
    back, _ = move(moved, either, "back")
    assert box.sh(SURVEY) == moved.sh(SURVEY) == back.sh(SURVEY)
    assert moved.info()["spec"] == box.info()["spec"]


def test_changes_to_the_image_and_the_owners_arrive(node, other, tmp_path):
    box = node.sandbox()
    script = (
        "rm /usr/bin/tac; cd /usr/share; mv base-files moved; echo x > /etc/x; chown 7:8 /etc/x"
    )
    box.sh(script, user="root")
    path = node.json("sandbox", "export", box.name, tmp_path)["path"]
    other.cli("sandbox", "import", "moved", path)
    survey = "stat -c %u:%g /etc/x; cat /usr/share/moved/*; ! ls /usr/bin/tac /usr/share/base-files"
    assert Sandbox(other, "moved").sh(survey) == box.sh(survey)
    assert (tmp_path / f"{box.name}.tar.zst").stat().st_size < 1 << 20


@pytest.mark.parametrize("committed", [False, True])
def test_an_image_that_the_node_lacks_comes_along_and_takes_no_name(node, other, committed):
    if committed:
        base = node.sandbox()
        base.sh("rm /usr/bin/tac; echo theirs | tee /note /usr/local/note > ~user/f", user="root")
        node.cli("sandbox", "commit", base.name, "small")
    else:
        node.cli("image", "import", "small", "-", stdin=tar(*BUSYBOX, entry("note", b"theirs\n")))
    other.cli("image", "import", "small", "-", stdin=tar(*BUSYBOX, entry("note", b"ours\n")))
    box = node.sandbox("--image", "small")
    box.sh("echo mine > g")
    survey = "cat /note /usr/local/note f g; ls /usr/bin/tac; id -u"
    for name in ("one", "two"):
        assert move(box, other, name)[0].sh(survey) == box.sh(survey)
    assert other.cli("exec", "--image", "small", "cat", "/note").stdout == b"ours\n"
    brought = [each for each in other.json("image", "list") if each["replaced"]]
    assert [each["sandboxes"] for each in brought] == [["one", "two"]]
    assert move(box, node, "twin")[0].info()["spec"]["image_id"] == box.info()["spec"]["image_id"]


def test_chats_move_with_their_ids_and_come_back_grown(node, other, server):
    box = create(node, "dev")
    chat = work(server, box, "echo one", message="first")["chat"]
    run = work(server, box, "echo two", "echo three", message="second", chat=chat)["run"]
    node.cli("runs", "rewind", run, "--step", "1")
    shown = node.json("runs", "show", run)
    moved, _ = move(box, other, "dev")
    assert other.json("runs", "show", run) == shown
    assert history(server, moved, chat) == ["first", "one", "done", "second", "two"]

    copy, warning = move(moved, node, "copy")
    renamed = node.json("runs", "list", "-s", "copy")[0]["chat"]
    assert renamed != chat and f"the archive's is {renamed}" in warning
    assert history(server, copy, renamed)[-3:] == ["two", "next", "done"]
    node.cli("sandbox", "rm", "dev")
    back, warning = move(moved, node, "back")
    assert history(server, back, chat)[-3:] == ["two", "next", "done"] and not warning
    assert node.json("runs", "show", run)["sandbox"] == "back"


def test_a_fork_takes_its_history_along_and_a_run_in_progress_can_be_resumed(node, other, server):
    box = create(node, "dev")
    chat = work(server, box, message="first")["chat"]
    run = work(server, box, "echo one", message="second", chat=chat)["run"]
    fork = node.json("runs", "rewind", run, "--step", "1", "--fork", "twin")
    server.expect(shell("echo two | tee f"), hang)
    with node.spawn("runs", "resume", fork["run"], stderr=DEVNULL):
        assert server.hanging.wait(20)
        moved, _ = move(Sandbox(node, "twin"), other, "twin")
        node.cli("runs", "cancel", fork["run"])
    server.expect(answer("done"))
    other.cli("runs", "resume", fork["run"])
    assert (told(server), moved.sh("cat f")) == (["first", "done", "second", "one", "two"], "two\n")


def test_an_archive_gets_nothing_of_the_host_unless_it_is_trusted(node, other):
    origin = Origin(node.dir / "origins", {"a.txt": "1\n"})
    spec = ["--harness-git", origin.path, "--mount", f"{origin.work}:/mnt/w:rw", "--debugging"]
    box = node.sandbox(*spec, "--allow", "example.invalid")
    moved, warning = move(box, other, "plain", "--memory", "300M", "--env", "A=b")
    for option in (f"--mount {origin.work}:/mnt/w:rw", "--harness-git", "--net", "--debugging"):
        assert option in warning
    got = moved.info()["spec"]
    assert (got["mounts"], got["harness_git"], got["net"], got["debugging"]) == (
        [],
        None,
        "none",
        False,
    )
    assert (moved.sh("cat harness/a.txt; echo $A"), got["memory_bytes"]) == ("1\nb\n", 300 << 20)
    trusted, warning = move(box, other, "trusted", "--trust")
    assert (trusted.info()["spec"], warning) == (box.info()["spec"], "")


def test_a_bad_archive_is_refused_with_its_cause_and_leaves_nothing(node, other, server):
    node.cli("image", "import", "small", "-", stdin=tar(*BUSYBOX))
    with_image = export(node.sandbox("--image", "small"))
    box = create(node, "dev")
    box.sh("head -c 40M /dev/urandom > f")
    work(server, box, "true")
    good = export(box)
    head, *disk, chats = [each for each in members(good) if each[0].size < 1 << 20]
    flipped = bytearray(good)
    flipped[len(good) // 2] ^= 1
    record, *events = chats[1].splitlines(keepends=True)

    def with_head(**changes):
        return tar(entry(head[0].name, json.dumps(json.loads(head[1]) | changes).encode()), chats)

    def with_chats(*lines):
        return tar(head, entry(chats[0].name, b"".join(lines)))

    for archive, cause, *flags in [
        (b"", "empty"),
        (b"hello", "not a tar archive"),
        (tar(*BUSYBOX), "not what `splox-node sandbox export` writes"),
        (good[:-2], "cut short"),
        (with_image[:-2], "cut short"),
        (bytes(flipped), "damaged"),
        (good, "No space left", "--disk", "32M"),
        (good, "keeps its image", "--image", "small"),
        (with_head(format=4), "format 4"),
        (with_head(image=None), "damaged"),
        (with_head(spec={"pids": 1}), "process limit"),
        (tar(head, entry("disk/../x"), chats), '".."'),
        (tar(head, hard_link("disk/x", "/etc/passwd"), chats), "a link leads"),
        (tar(head, *disk), "in place of /chats.jsonl"),
        (with_chats(record, *events[:-1]), "missing"),
        (with_chats(record, *reversed(events)), "out of order"),
        (
            with_chats(record.replace(b'"follows":""', b'"follows":"run_1"'), *events),
            "out of order",
        ),
    ]:
        done = other.cli("sandbox", "import", "new", "-", *flags, stdin=archive, check=False)
        assert done.returncode == 1 and cause in done.stderr.decode(), (cause, done.stderr)
    assert_nothing_left(other)


def test_links_in_an_archive_lead_only_into_its_own_sandbox(node, other, tmp_path):
    head, *_, chats = members(export(node.sandbox()))
    inside = f"disk/out{tmp_path}/f"
    archive = tar(head, symlink("disk/out", "/../../.."), entry(inside, b"x"), chats)
    other.cli("sandbox", "import", "new", "-", stdin=archive)
    assert Sandbox(other, "new").sh(f"cat {tmp_path}/f") == "x" and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["tmp", "work"])
def test_an_archive_cannot_turn_a_directory_of_the_disk_into_a_link(either, tmp_path, name):
    head, *_, chats = members(export(either.sandbox()))
    archive = tar(head, symlink(f"disk/dev/.disk/{name}", str(tmp_path)), chats)
    if either.cli("sandbox", "import", "new", "-", stdin=archive, check=False).returncode == 0:
        Sandbox(either, "new").sh("touch ~/f /tmp/f")
    assert not list(tmp_path.iterdir())


def test_a_disk_with_such_a_link_does_not_start(without_root, tmp_path):
    box = without_root.sandbox()
    without_root.cli("sandbox", "stop", box.name)
    own = without_root.state / "disks/plain" / box.info()["id"] / "tmp"
    own.rmdir()
    own.symlink_to(tmp_path)
    assert "disk is damaged" in without_root.refusal("sandbox", "start", box.name)
    without_root.cli("sandbox", "rm", box.name)


def test_an_archive_adds_nothing_to_the_chat_of_a_sandbox_that_is_here(node, server):
    box = create(node, "dev")
    chat = work(server, box, message="first")["chat"]
    head, *_, (member, lines) = members(export(box))
    record, *events = map(json.loads, lines.splitlines())
    events.append({"type": "message", "role": "user", "text": "added", "seq": len(events)})
    record |= {"own": False, "events": len(events)}
    forged = "".join(json.dumps(line) + "\n" for line in (record, *events)).encode()
    node.cli("sandbox", "import", "new", "-", stdin=tar(head, entry(member.name, forged)))
    assert history(server, box, chat) == ["first", "done"]


@pytest.mark.parametrize("ending", ["client", "supervisor", "rm"])
def test_an_import_that_is_cut_off_leaves_nothing(node, other, ending):
    box = node.sandbox()
    box.sh("head -c 8M /dev/urandom > f")
    with other.spawn("sandbox", "import", "new", "-", stdin=PIPE, stderr=DEVNULL) as client:
        client.stdin.write(export(box)[: 4 << 20])
        eventually(lambda: other.json("sandbox", "list"))
        if ending == "supervisor":
            other.kill()
            other.start()
        elif ending == "rm":
            other.cli("sandbox", "rm", "new")
        client.kill()
    assert_nothing_left(other)


def test_an_export_that_fails_or_is_dropped_leaves_nothing(node, tmp_path):
    box = node.sandbox()
    box.sh("head -c 8M /dev/urandom > f")
    with node.spawn("sandbox", "export", box.name, "-") as client:
        client.stdout.read(1)
        box.sh("touch goes-on")
        client.kill()
    (tmp_path / "old").write_text("kept")
    box.sh('python3 -c \'import os\nfor _ in range(25): os.mkdir(200 * "d"); os.chdir(200 * "d")\'')
    assert "4096 bytes or more" in node.refusal("sandbox", "export", box.name, tmp_path / "old")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]
    eventually(lambda: len(host.disks(node)) == len(host.cgroups(node)) == 1)
