"""The checkpoints and artifacts in a sandbox's archive."""

import json

import host
from archives import entry, tar
from node import Sandbox, eventually
from supervisor.checkpoints.agents import create, work
from supervisor.checkpoints.moving import assert_nothing_left, export, members, move

# Each leads from one checkpoint to the next.
CHANGES = [
    """mkdir -p p/shut p/kind p/d; cd p; seq 9000 > long; seq 9000 > short; echo a > linked
    ln linked other; ln linked d/third; echo same > one; echo same > two; ln -s one link
    echo f > shut/f; echo g > shut/g; chmod 0 shut/f; chmod 500 shut; touch kind/in file mode
    head -c 64K /dev/urandom > holes; python3 -c 'import os; os.setxattr("mode", "user.a", b"1")'
    """,
    """cd p; seq 9000 >> long; truncate -s 99 short; cp -p other new; mv new other; mv d e
    ln -f one two; ln -sf two link; rm -r kind file; touch kind; mkdir file; mkfifo file/in
    chmod 700 shut; rm shut/g; chmod 600 shut/f; echo F > shut/f; chmod 0 shut/f; chmod 100 shut
    fallocate -p -o 8K -l 32K holes; python3 -c 'import os; os.removexattr("mode", "user.a")'
    """,
    "cd p; echo b >> linked; chmod 4711 mode; chmod 700 shut; rm -r shut; touch -d 2001-02-03 long",
]
SURVEY = r"""
find p -printf '%p %y %m %n %T@ %l\n' -name shut -prune | LC_ALL=C sort
chmod -fR u+rwX p/shut; find p -type f -exec cksum {} + | LC_ALL=C sort
python3 -c 'import os; print(os.listxattr("p/mode"))'
"""


def listed(box):
    checkpoints = box.node.json("checkpoint", "list", box.name)
    return [(each["label"], each["reason"], each["created_at"]) for each in checkpoints]


def test_each_checkpoint_arrives_with_the_files_that_it_had(either):
    box = either.sandbox()
    for number, change in enumerate(CHANGES):
        box.sh(f"set -e; {change}")
        either.cli("checkpoint", "create", box.name, f"c{number}")
    moved, warning = move(box, either, "moved")
    assert listed(moved) == listed(box) and not warning
    for number in range(len(CHANGES)):
        for each in box, moved:
            either.cli("checkpoint", "restore", each.name, f"c{number}")
        assert moved.sh(SURVEY) == box.sh(SURVEY)


def test_checkpoints_that_differ_little_take_little_room_and_fit_their_disk(node, other):
    box = node.sandbox("--disk", "32M")
    box.sh("head -c 16M /dev/zero | tr '\\0' a > a")
    node.cli("checkpoint", "create", box.name, "first")
    box.sh("rm a; sync; head -c 16M /dev/urandom > z")
    first = box.sh("cksum z")
    for number in range(3):
        node.cli("checkpoint", "create", box.name, f"c{number}")
        box.sh(f"echo {number} | dd of=z bs=1M seek={number} conv=notrunc")
    archive = export(box)
    assert len(archive) < 17 << 20
    other.cli("sandbox", "import", "moved", "-", stdin=archive)
    assert sum(each["bytes"] for each in other.json("checkpoint", "list", "moved")[1:]) < 4 << 20
    other.cli("checkpoint", "restore", "moved", "c0")
    assert Sandbox(other, "moved").sh("cksum z") == first


def test_a_run_is_rewound_on_the_other_node_and_its_artifacts_are_there(node, other, server):
    box = create(node, "dev")
    box.sh("echo earlier > f")
    box.ok("compute_download", path="f")
    node.cli("sandbox", "rm", "dev")
    box = create(node, "dev")
    run = work(server, box, "echo one > f", "echo two > f")["run"]
    made = box.ok("compute_download", path="f")["artifact"]
    moved, _ = move(box, other, "dev")
    assert [each["id"] for each in other.json("artifact", "list")] == [made]
    assert other.cli("artifact", "get", made, "-").stdout == b"two\n"
    assert other.json("runs", "diff", run, "--step", "2")[0]["path"] == "/home/user/f"
    before = listed(moved)
    undo = other.json("runs", "rewind", run, "--step", "1")["checkpoint"]
    assert moved.sh("cat f") == "one\n" and undo == f"auto-{len(before) + 1}"

    bare = node.cli("sandbox", "export", "dev", "-", "--no-checkpoints").stdout
    warning = other.cli("sandbox", "import", "bare", "-", stdin=bare).stderr.decode()
    [renamed] = {each["id"] for each in other.json("artifact", "list")} - {made}
    assert f"the archive's is {renamed}" in warning and not listed(Sandbox(other, "bare"))


def test_what_is_removed_during_an_export_is_still_in_it(node, other):
    box = node.sandbox()
    box.sh("head -c 8M /dev/urandom > large; echo old > f")
    made = box.ok("compute_download", path="f")["artifact"]
    node.cli("checkpoint", "create", box.name, "old")
    with node.spawn("sandbox", "export", box.name, "-") as client:
        archive = client.stdout.read(1)
        node.cli("artifact", "rm", made)
        node.cli("sandbox", "rm", box.name)
        archive += client.stdout.read()
    other.cli("sandbox", "import", "moved", "-", stdin=archive)
    assert [label for label, *_ in listed(Sandbox(other, "moved"))] == ["old"]
    assert other.cli("artifact", "get", made, "-").stdout == b"old\n"
    eventually(lambda: not host.disks(node) and not (node.state / "artifacts" / made).exists())


def test_bad_checkpoints_and_artifacts_are_refused_and_leave_nothing(node, other):
    head, *_, chats = members(export(node.sandbox()))

    def archive(*more, parts=(), **changes):
        text = json.dumps(json.loads(head[1]) | changes).encode()
        return tar(entry(head[0].name, text), *parts, chats, *more)

    def labelled(*labels):
        return [{"label": label, "reason": "", "created_at": 1} for label in labels]

    one = {"id": "a1", "run": "", "name": "f", "bytes": 1, "created_at": 1}
    patch = entry("checkpoints/c/tmp", b"x", pax_headers={"SCHILY.xattr.splox.patch": "1"})
    for bad, cause in [
        (archive(checkpoints=labelled("../c")), "cannot name a checkpoint"),
        (archive(checkpoints=labelled("c", "c")), "damaged"),
        (archive(checkpoints=labelled("auto-x")), "damaged"),
        (archive(checkpoints=labelled(*map(str, range(1001)))), "at most 1000"),
        (archive(checkpoints=labelled("c"), parts=[patch]), "which is no file"),
        (archive(artifacts=[one | {"id": "../node.db"}]), "cannot name"),
        (archive(artifacts=[one | {"name": "../f"}]), "damaged"),
        (archive(artifacts=[one | {"bytes": 2 << 30}]), "at most 1 GiB"),
        (archive(entry("artifacts/a1"), artifacts=[one]), "cut short"),
        (archive(entry("artifacts/a1", b"x"), entry("more"), artifacts=[one]), "goes on"),
    ]:
        done = other.cli("sandbox", "import", "new", "-", stdin=bad, check=False)
        assert done.returncode == 1 and cause in done.stderr.decode(), (cause, done.stderr)
    assert_nothing_left(other)
    eventually(lambda: not list(other.state.glob("artifacts/*")))
