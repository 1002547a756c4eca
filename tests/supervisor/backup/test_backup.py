"""Backing up a running node, and restoring it."""

import os
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import DEVNULL, PIPE

import host
import pytest
from archives import BUSYBOX, tar
from loop.chat_server import hang
from node import Node, Sandbox, eventually
from remote.tls_node import TlsNode
from supervisor.checkpoints.agents import create, history, provider, work
from supervisor.checkpoints.test_transfer import FILL, SURVEY
from unprivileged import UnprivilegedNode

MIB = 1 << 20
HOLD_XFS = """truncate -s 2G "$0.xfs"; mkfs.xfs -q -m reflink=1 "$0.xfs"; mkdir "$0"
mount -o loop "$0.xfs" "$0"; chmod 711 "$0"; echo; read _"""


class ReflinkNode(Node):
    """Its state directory is an XFS file system, in a mount namespace of its own."""

    def __enter__(self):
        argv = ["unshare", "--mount", "--propagation", "private", "sh", "-ec", HOLD_XFS, self.state]
        self.holder = subprocess.Popen(argv, stdin=PIPE, stdout=PIPE)
        assert self.holder.stdout.readline()
        self.command = ["nsenter", f"--mount=/proc/{self.holder.pid}/ns/mnt", *self.command]
        return super().__enter__()

    def __exit__(self, *_):
        with self.holder:
            super().__exit__()


def config(server):
    return '[node]\npool = 0\n[capacity]\nreserve = "64M"\n' + provider(server)


def backup(node):
    return node.cli("backup", "-").stdout


def restore(node, saved, *flags):
    """Starts the node again."""
    done = node.cli("restore", "-", *flags, stdin=saved)
    assert not node.process or node.process.wait(60) == 0
    node.start()
    return done.stdout.decode()


def names(node):
    return sorted(box["name"] for box in node.json("sandbox", "list"))


def checkpoints(node, name):
    listed = node.json("checkpoint", "list", name)
    return [(each["label"], each["reason"], each["created_at"]) for each in listed]


def artifact(node, made):
    return node.cli("artifact", "get", made["artifact"], "-").stdout


@pytest.mark.parametrize("kind", [Node, UnprivilegedNode])
def test_everything_comes_back_and_what_was_there_is_kept(kind, server):
    with kind(config(server)) as node:
        node.cli("image", "import", "small", "-", stdin=tar(*BUSYBOX))
        base = node.sandbox("--image", "small")
        base.sh("echo committed > /tmp/f; cp /tmp/f f")
        if kind is Node:
            base.sh("rm -r /etc/group; mkdir /d; touch /d/f; chown 7:8 /d/f", user="root")
        node.cli("sandbox", "commit", base.name, "made")
        node.cli("sandbox", "rm", base.name)
        layered = node.sandbox("--image", "made")
        layers = "cat f; ls /etc; ls -ln /d"
        box = create(node, "dev")
        box.sh(FILL)
        end = work(server, box, "echo one | tee f", "echo two | tee f")
        node.cli("checkpoint", "create", "dev", "labelled")
        made = box.ok("compute_download", path="f")
        (node.state / "proxy-authority.pem").write_text("the key")
        files, image = box.sh(SURVEY), layered.exec("sh", "-c", layers, check=False).stdout
        listed, shown = checkpoints(node, "dev"), node.json("runs", "show", end["run"])
        node.cli("sandbox", "stop", layered.name)
        box.sh("echo unsynced > last")

        path = Path(node.json("backup", node.dir)["path"])
        assert path.stat().st_mode & 0o777 == 0o600
        for name in "dev", layered.name:
            node.cli("sandbox", "rm", name)
        node.cli("image", "prune", "--all")
        node.cli("artifact", "rm", made["artifact"])
        later = node.sandbox()
        later.sh("echo later > f")
        said = restore(node, path.read_bytes())

        assert names(node) == sorted(["dev", layered.name])
        assert (box.sh(SURVEY), box.sh("cat last")) == (files, "unsynced\n")
        assert layered.info()["state"] == "stopped"
        node.cli("sandbox", "start", layered.name)
        assert layered.exec("sh", "-c", layers, check=False).stdout == image
        assert (checkpoints(node, "dev"), node.json("runs", "show", end["run"])) == (listed, shown)
        assert artifact(node, made) == b"two\n"
        assert (node.state / "proxy-authority.pem").read_text() == "the key"
        node.cli("runs", "rewind", end["run"], "--step", "1")
        assert box.sh("cat f") == "one\n" and history(server, box, end["chat"]) == ["go", "one"]

        [replaced] = node.state.glob("replaced.*")
        assert str(replaced) in said
        try:
            read = node.cli("--state-dir", replaced, "exec", "-s", later.name, "cat", "f")
        finally:
            node.cli("--state-dir", replaced, "shutdown", "--stop-sandboxes")
        assert read.stdout == b"later\n"


def test_shared_blocks_are_stored_once_and_shared_again_in_a_pool_and_with_reflinks(server):
    def used(node):
        return -node.json("status")["capacity"]["free_bytes"]

    with Node(config(server)) as pooled, ReflinkNode(config(server)) as direct:
        box = pooled.sandbox()
        box.sh("head -c 24M /dev/urandom > f")
        sums = {}
        for number in range(3):
            box.sh(f"echo {number} | dd of=f bs=1M seek={number} conv=notrunc")
            pooled.cli("checkpoint", "create", box.name, f"c{number}")
            sums[f"c{number}"] = box.sh("cksum f")
        pooled.cli("sandbox", "fork", box.name, "twin")
        before = used(direct)
        for source, target in (pooled, direct), (direct, pooled):
            saved = backup(source)
            assert 24 * MIB < len(saved) < 30 * MIB
            restore(target, saved)
            sizes = [each["bytes"] for each in target.json("checkpoint", "list", box.name)]
            assert len(sizes) == 3 and sum(sizes) < 12 * MIB
            assert Sandbox(target, "twin").sh("cksum f") == sums["c2"]
        assert used(direct) - before < 47 * MIB
        pooled.cli("checkpoint", "restore", box.name, "c0")
        assert box.sh("cksum f") == sums["c0"]


def test_a_damaged_disk_is_still_repaired_after_a_restore():
    with Node("[node]\npool = 0") as node:
        box = node.sandbox("--disk", "64M")
        box.sh("echo mine > work; sync")
        Path("/sys/fs/ext4", host.disk_device(box).name, "trigger_fs_error").write_text("a test")
        eventually(lambda: "sandbox.disk_errors" in str(node.lines("events", "-s", box.name)))
        node.cli("sandbox", "stop", box.name)
        restore(node, backup(node))
        assert box.info()["disk_errors"]
        node.cli("sandbox", "start", box.name)
        assert box.sh("cat work") == "mine\n" and not box.info()["disk_errors"]


@pytest.fixture(scope="module")
def node(server):
    """Its backup is too large for any pipe's or socket's buffer."""
    with TlsNode(config(server)) as running:
        create(running, "large").sh("head -c 12M /dev/urandom > f")
        yield running


def test_a_stalled_reader_holds_up_nothing_and_gets_the_node_as_it_was(node):
    changed, removed = node.sandbox(), node.sandbox()
    for box in changed, removed:
        box.sh("echo old > f")
        node.cli("checkpoint", "create", box.name, "old")
        box.sh("echo new > f")
    made = changed.ok("compute_download", path="f")
    with node.spawn("backup", "-") as client:
        saved = client.stdout.read(1)
        node.cli("checkpoint", "restore", changed.name, "old")
        node.cli("checkpoint", "rm", changed.name, "old")
        node.cli("sandbox", "rm", removed.name)
        node.cli("artifact", "rm", made["artifact"])
        added = node.sandbox()
        saved += client.stdout.read()
    assert client.returncode == 0
    for box in changed, added:
        node.cli("sandbox", "rm", box.name)
    eventually(lambda: len(host.disks(node)) == 1 and not list(node.state.glob("artifacts/*")))

    with Node("[node]\npool = 0", serve=False) as other:
        assert "replaced" not in restore(other, saved)
        assert names(other) == sorted(["large", changed.name, removed.name])
        assert artifact(other, made) == b"new\n"
        for name in changed.name, removed.name:
            assert Sandbox(other, name).sh("cat f") == "new\n"
            other.cli("checkpoint", "restore", name, "old")
            assert Sandbox(other, name).sh("cat f") == "old\n"
        assert host.cgroup_name(other) != host.cgroup_name(node)


@pytest.mark.parametrize("command", [("backup", "-"), ("sandbox", "export", "dev", "-")])
def test_a_reader_that_stays_stalled_is_given_up_and_the_space_comes_back(command):
    with Node('[node]\npool = 0\n[retention]\nstalled_reader = "1s"') as node:
        node.cli("sandbox", "create", "dev")
        box = Sandbox(node, "dev")
        box.sh("head -c 20M /dev/urandom > f")
        node.cli("checkpoint", "create", "dev", "held")
        made = box.ok("compute_download", path="f")
        with node.spawn(*command, stderr=PIPE) as client:
            client.stdout.read(1)
            node.cli("artifact", "rm", made["artifact"])
            eventually(lambda: not list(node.state.glob("artifacts/*")))
            assert b"stopped reading" in client.communicate()[1]
        assert client.returncode == 1


def test_what_the_state_directory_has_lost_is_named_with_the_way_out(tmp_path):
    with Node("[node]\npool = 0") as node:
        box, saved = node.sandbox(), tmp_path / "saved"
        box.sh("echo text > f")
        lost = box.ok("compute_download", path="f")["artifact"]
        (node.state / "artifacts" / lost).unlink()
        for command in ["backup"], ["sandbox", "export", box.name]:
            assert f"`splox-node artifact rm {lost}`" in node.refusal(*command, saved)
        node.cli("artifact", "rm", lost)

        host.query(
            node, "INSERT INTO checkpoints SELECT id || '.00', id, 'lost', '', 1 FROM sandboxes"
        )
        assert f"`splox-node checkpoint rm {box.name} lost`" in node.refusal("backup", saved)
        node.cli("checkpoint", "rm", box.name, "lost")
        assert not saved.exists()
        node.cli("backup", saved)


def test_records_and_disks_agree_although_sandboxes_come_and_go():
    def churn(node):
        while not enough.is_set():
            box = node.sandbox()
            box.sh("echo old > f")
            node.cli("checkpoint", "create", box.name, "old")
            box.sh("echo new > f")
            node.cli("checkpoint", "restore", box.name, "old")
            node.cli("sandbox", "rm", box.name)

    enough = threading.Event()
    with Node("[node]\npool = 0") as node, ThreadPoolExecutor() as threads:
        churning = [threads.submit(churn, node) for _ in range(2)]
        try:
            eventually(lambda: names(node))
            saved = [backup(node) for _ in range(3)]
        finally:
            enough.set()
        for each in churning:
            each.result()
        eventually(lambda: not host.disks(node))
        for each in saved:
            node.cli("restore", "-", stdin=each)
            recorded = "SELECT label FROM checkpoints JOIN sandboxes ON id = sandbox_id WHERE whole"
            count = len(host.query(node, recorded))
            node.process.wait(60)
            node.start()
            assert sum(len(checkpoints(node, name)) for name in names(node)) == count
            for name in names(node):
                labels = [label for label, *_ in checkpoints(node, name)]
                files = Sandbox(node, name).sh("cat f; true")
                assert "auto-1" not in labels or files == "old\n"


def test_a_backup_that_fails_leaves_the_earlier_one_and_nothing_else(node, tmp_path):
    (tmp_path / "old").write_text("earlier")
    limited = ["sh", "-c", 'trap "" XFSZ; ulimit -f 2000; exec "$@"', "sh", *node.command]
    done = subprocess.run([*limited, "backup", tmp_path / "old"], env=node.env, stderr=PIPE)
    assert done.returncode == 1 and b"too large" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]

    removed = node.sandbox()
    node.cli("checkpoint", "create", removed.name, "pinned")
    with node.spawn("backup", "-", stderr=DEVNULL) as client:
        client.stdout.read(1)
        node.cli("sandbox", "rm", removed.name)
        node.kill()
        client.stdout.read()
    assert client.returncode == 1
    node.start()
    eventually(lambda: len(host.disks(node)) == 1)


def test_a_bad_backup_is_refused_with_its_cause_and_changes_nothing(node):
    good = node.client("ops").cli("backup", "-").stdout
    assert "only an admin" in node.client("acme").refusal("backup", "-")
    flipped = bytearray(good)
    flipped[len(good) // 2] ^= 1
    starts = [good.index(b"\n") + 1]
    for _ in range(2):
        starts.append(starts[-1] + 8 + struct.unpack_from("<Q", good, starts[-1])[0])
    before = set(os.listdir(node.state))
    for saved, cause in [
        (b"", "empty"),
        (tar(*BUSYBOX), "not what `splox-node backup` writes"),
        (good.replace(b"splox-backup 1", b"splox-backup 2", 1), "later format"),
        (good[:-1], "cut short"),
        (good[: starts[1]], "cut short"),
        (good[: starts[1]] + good[starts[2] :], "missing or misplaced"),
        (bytes(flipped), "checksum"),
        (good + b"x", "goes on after its end"),
    ]:
        done = node.cli("restore", "-", stdin=saved, check=False)
        assert done.returncode == 1 and cause in done.stderr.decode(), (cause, done.stderr)
    assert set(os.listdir(node.state)) == before and node.process.poll() is None

    for other, cause in [
        (UnprivilegedNode(serve=False), "Restore it as root"),
        (Node('[capacity]\nreserve = "1000T"', serve=False), "no room"),
    ]:
        with other:
            assert cause in other.cli("restore", "-", stdin=good, check=False).stderr.decode()


def test_a_restore_spares_a_run_in_progress_unless_it_is_forced(server):
    with Node(config(server)) as node:
        create(node, "dev")
        server.expect(hang)
        with node.spawn("run", "-s", "dev", "go", stderr=DEVNULL):
            assert server.hanging.wait(60)
            saved = backup(node)
            assert b"--force" in node.cli("restore", "-", stdin=saved, check=False).stderr
            restore(node, saved, "--force")
        assert [run["status"] for run in node.json("runs", "list")] == ["interrupted"]


def test_a_killed_restore_leaves_the_old_state_or_the_new(node):
    saved = backup(node)
    with Node("[node]\npool = 0") as other:
        box = other.sandbox()
        with other.spawn("restore", "-", stdin=PIPE) as client:
            client.stdin.write(saved[: 4 * MIB])
            client.stdin.flush()
            assert "in progress" in other.refusal("restore", "-")
            client.kill()
            eventually(lambda: "empty" in other.refusal("restore", "-"))
        assert names(other) == [box.name] and not list(other.state.glob("re*"))

        # No node runs, but a sandbox does.
        other.kill()
        other.cli("restore", "-", stdin=saved)
        [replaced] = other.state.glob("replaced.*")

        # As a kill leaves it when only node.db has been moved aside.
        committed = other.state / "restore-1"
        (committed / "new").mkdir(parents=True)
        for name in "node.db", "disks", "images", "artifacts":
            (other.state / name).rename(committed / "new" / name)
            if name != "node.db":
                (replaced / name).rename(other.state / name)
        replaced.rename(committed / "old")
        other.start()
        assert Sandbox(other, "large").sh("cksum f") == Sandbox(node, "large").sh("cksum f")
        [replaced] = other.state.glob("re*")
        assert {"node.db", "disks"} <= set(os.listdir(replaced))
