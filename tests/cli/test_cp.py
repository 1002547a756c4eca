"""`cp`, in both directions."""

import os
import random
import signal
import socket
import stat
import subprocess
import threading
from contextlib import suppress

import host
import pytest
from node import eventually, write_tree

DATA = random.Random(2).randbytes(5 << 20)


def describe(root):
    """Everything that a copy keeps."""
    found = {}
    for path in [root, *root.rglob("*")]:
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        found[path.relative_to(root)] = (status.st_mode, status.st_mtime_ns, content)
    return found


def refusal(node, *words):
    done = node.cli("cp", *words, check=False)
    assert done.returncode == 1, done
    return done.stderr.decode()


def test_a_tree_comes_back_as_it_went(node, box, tmp_path):
    tree = tmp_path / os.fsdecode(b"tr\xffee")
    odd = os.fsdecode(b"-a b\n\xfe:\xc3\xa9")
    write_tree(tree, {"big": DATA, "empty": "", f"sub/{odd}": "odd", "n" * 255: "", "ro/f": "x"})
    (tree / "hollow").mkdir()
    (tree / "link").symlink_to("sub")
    (tree / "dangling").symlink_to("/no/such")
    (tree / "big").chmod(0o751)
    (tree / "ro").chmod(0o555)
    os.utime(tree / "empty", ns=(0, 1234567890123456789))
    counts = {"files": 5, "directories": 4, "links": 2, "skipped": 0, "bytes": len(DATA) + 4}
    assert node.json("cp", tree, f"{box.name}:") == counts
    assert box.sh("find tr?ee tr*ee ! -user user 2>/dev/null; true") == ""
    assert node.json("cp", f"{box.name}:~/{tree.name}", tmp_path / "back") == counts
    assert describe(tmp_path / "back") == describe(tree)


def test_an_existing_directory_means_what_it_does_to_cp(node, box, tmp_path):
    write_tree(tmp_path, {"src/f": "1"})
    for source, target in [("src", "a"), ("src", "a"), ("src/", "b/"), ("src/.", "b")]:
        node.cli("cp", f"{tmp_path}/{source}", f"{box.name}:/tmp/{target}")
    node.cli("cp", tmp_path / "src/f", f"{box.name}:/tmp/b/g")
    assert box.sh("cd /tmp; find a b -type f | sort").split() == ["a/f", "a/src/f", "b/f", "b/g"]
    for source in ("b", "b/.", "a/f"):
        node.cli("cp", f"{box.name}:/tmp/{source}", tmp_path / "src")
    assert sorted(os.listdir(tmp_path / "src")) == ["b", "f", "g"]


def test_only_root_reaches_what_is_roots(node, box, tmp_path):
    (tmp_path / "f").write_bytes(DATA)
    (tmp_path / "f").chmod(0o600)
    inside = f"{box.name}:/etc/f"
    assert "/etc/f: Permission denied" in refusal(node, tmp_path / "f", inside)
    node.cli("cp", "--user", "root", tmp_path / "f", inside)
    assert "/etc/f: Permission denied" in refusal(node, inside, tmp_path / "g")
    node.cli("cp", "--user", "root", inside, tmp_path / "g")
    assert (tmp_path / "g").read_bytes() == DATA


def test_mistakes_are_named_and_change_nothing(node, box, tmp_path):
    write_tree(tmp_path, {"file": DATA})
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "link").symlink_to("file")
    node.cli("cp", tmp_path / "file", f"{box.name}:there")
    for source, target, said in [
        (tmp_path / "absent", f"{box.name}:", "absent: No such file"),
        (f"{box.name}:absent", tmp_path, "absent: No such file"),
        (tmp_path / "file", "nobody:", "nobody"),
        ("nobody:x", tmp_path, "nobody"),
        (tmp_path / "file", f"{box.name}:no/", "no/: No such file"),
        (f"{box.name}:there", tmp_path / "no/f", "no: No such file"),
        (f"{box.name}:there", tmp_path / "fifo", "FIFO"),
        (f"{box.name}:there", tmp_path / "link", "is a link"),
        (f"{box.name}:/etc", tmp_path / "file", "Not a directory"),
    ]:
        assert said in refusal(node, source, target)
    assert sorted(os.listdir(tmp_path)) == ["fifo", "file", "link"]
    for words in (["a", "./b:c"], ["a:b", "c:d"]):
        assert node.cli("cp", *words, check=False).returncode == 2


def test_special_files_and_set_id_bits_stay_behind(node, box, tmp_path):
    box.sh("mkdir special; cd special; mkfifo fifo; touch program; chmod 6755 program")
    done = node.cli("cp", f"{box.name}:special", tmp_path)
    assert b"skipped" in done.stderr and os.listdir(tmp_path / "special") == ["program"]
    assert stat.S_IMODE((tmp_path / "special/program").stat().st_mode) == 0o755


def test_a_full_disk_leaves_the_old_file(node, sandbox, tmp_path):
    small = sandbox("--disk", "64M")
    small.sh("mkdir d; echo old > d/f")
    with open(tmp_path / "f", "wb") as file:
        file.truncate(100 << 20)
    assert "No space left" in refusal(node, tmp_path / "f", f"{small.name}:d")
    assert small.sh("ls -A d; cat d/f") == "f\nold\n"


def open_files_if_alive(pid):
    with suppress(OSError):
        return host.open_files(pid)
    return []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_cut_copy_in_leaves_the_old_file(node, box, tmp_path, number):
    box.sh("mkdir -p cut; echo old > cut/f")
    with open(tmp_path / "f", "wb") as file:
        file.truncate(1 << 40)
    process = node.spawn("cp", tmp_path / "f", f"{box.name}:cut")

    def is_receiving():
        files = [name for pid in host.processes(node) for name in open_files_if_alive(pid)]
        return any(name.startswith("/home/user/cut/") for name in files)

    eventually(is_receiving)
    process.send_signal(number)
    assert process.wait(30) in (128 + number, -number)
    eventually(lambda: not is_receiving() and box.sh("ls -A cut; cat cut/f") == "f\nold\n")


def test_a_cut_copy_out_leaves_the_old_file(node, box, tmp_path):
    box.sh("truncate -s 20G /tmp/f")
    (tmp_path / "f").write_text("old")
    process = node.spawn("cp", f"{box.name}:/tmp/f", tmp_path)
    eventually(lambda: len(os.listdir(tmp_path)) == 2)
    process.terminate()
    assert process.wait(30) == 143
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]


def test_progress_shows_on_a_terminal_only(node, box, tmp_path):
    (tmp_path / "f").write_bytes(DATA)
    words = ("cp", tmp_path / "f", f"{box.name}:shown")
    done = node.cli(*words)
    assert done.stdout + done.stderr == b""
    master, device = os.openpty()
    assert node.spawn(*words, stdout=device, stderr=device).wait(30) == 0
    shown = b""
    while b"Copied 1 file, 5 MiB." not in shown:
        shown += os.read(master, 4096)
    assert b"% [" in shown and b"of 5 MiB" in shown
    os.close(master)
    os.close(device)


def pass_bytes(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):  # Also after a reset.
        target.shutdown(socket.SHUT_WR)


def test_streams_work_over_a_connection_that_carries_no_descriptors(node, box, tmp_path):
    def through_relay(*words, stdin=subprocess.DEVNULL):
        process = node.spawn("--state-dir", tmp_path, *words, stdin=stdin)
        with listener.accept()[0] as client, socket.socket(socket.AF_UNIX) as server:
            server.connect(str(node.state / "node.sock"))
            ways = [(client, server), (server, client)]
            threads = [threading.Thread(target=pass_bytes, args=way) for way in ways]
            for thread in threads:
                thread.start()
            output = process.communicate(timeout=60)[0]
            for thread in threads:
                thread.join()
        assert process.returncode == 0
        return output

    (tmp_path / "f").write_bytes(DATA)
    with socket.create_server(str(tmp_path / "node.sock"), family=socket.AF_UNIX) as listener:
        listener.settimeout(30)
        through_relay("cp", tmp_path / "f", f"{box.name}:far")
        through_relay("cp", f"{box.name}:far", tmp_path / "g")
        with open(tmp_path / "g", "rb") as file:
            assert through_relay("exec", "-i", "-s", box.name, "cat", stdin=file) == DATA
