"""Root file systems, and what a bad archive leaves."""

import gzip
import os
import random
import signal
import stat
import subprocess
import tarfile

import host
import pytest
from archives import BUSYBOX, directory, entry, hard_link, symlink, tar
from node import eventually
from unprivileged import UnprivilegedNode

WHOLE = tar(*BUSYBOX, entry("etc/motd", b"hello\n"))


def packed(program):
    return subprocess.run([program, "-1c"], input=WHOLE, capture_output=True, check=True).stdout


def refusal(node, archive):
    before = node.stored(), node.images()
    done = node.cli("image", "import", "bad", "-", stdin=archive, check=False)
    assert done.returncode == 1 and (node.stored(), node.images()) == before
    return done.stderr.decode()


def test_every_compression_and_a_directory_give_the_same_files(node, tmp_path):
    node.cli("image", "import", "plain", "-", stdin=WHOLE)
    for program in ("gzip", "zstd", "xz", "bzip2"):
        (tmp_path / "año 1").write_bytes(packed(program))
        made = node.json("image", "import", program, tmp_path / "año 1")
        assert made["id"] == node.images()["plain", False]["id"]
    (tmp_path / "tree").mkdir()
    subprocess.run(["tar", "-xC", tmp_path / "tree"], input=WHOLE, check=True)
    node.cli("image", "import", "tree", tmp_path / "tree")
    assert node.within("tree", "cat /etc/motd") == node.within("xz", "cat /etc/motd") == "hello\n"


def test_owners_modes_times_links_and_names_are_kept(node):
    long = "srv/" + "n" * 200
    done = node.add(
        "kept",
        directory("srv", 0o2750, uid=33, gid=44, mtime=1000),
        entry("./srv/own", b"x", mode=0o4711, uid=1000, gid=5, mtime=2000),
        hard_link("/srv/twin", "srv/own"),
        entry("srv/far", uid=3_000_000),
        entry("srv/pipe", kind=tarfile.FIFOTYPE),
        entry("srv/device", kind=tarfile.CHRTYPE, devmajor=1, devminor=3),
        hard_link("srv/device2", "srv/device"),
        *(entry(name, b"named\n") for name in ("srv/an\u0303o", "srv/a\udcffb", long)),
    )
    assert b"belong to nobody" in done.stderr
    script = f"""cd /srv; stat -c '%n %a %u %g %Y %h' . own twin; stat -c '%u %F' far pipe
        test ! -e device; cat an\u0303o a?b /{long}"""
    assert node.within("kept", script, "--user", "root").splitlines() == [
        ". 2750 33 44 1000 2",
        "own 4711 1000 5 2000 2",
        "twin 4711 1000 5 2000 2",
        "65534 regular empty file",
        "0 fifo",
        *["named"] * 3,
    ]
    assert stat.S_IMODE((node.state / "images").stat().st_mode) == 0o700


def test_the_compute_tools_work_with_only_busybox(node, sandbox):
    node.add("tiny", entry("etc/passwd", b"other:x:1000:1000::/other:/bin/sh"), directory("opt/d"))
    box = sandbox("--image", "tiny")
    box.ok("compute_write_file", path="src/a.txt", content="one\nplum\n")
    box.ok("compute_edit", path="src/a.txt", old_string="one", new_string="two")
    assert box.ok("compute_grep", pattern="pl.m", path="src")["matches"][0]["line"] == 2
    assert box.ok("compute_glob", pattern="**/*.txt")["paths"] == ["src/a.txt"]
    box.ok("compute_shell", command="cd src")
    assert box.ok("compute_shell", command="cat a.txt; id -un")["stdout"] == "two\nplum\nuser\n"
    job = box.ok("compute_exec", command="echo late", background=True)["job"]
    assert "late" in str(box.ok("compute_job", job=job, action="wait"))
    assert "python3" in box.error("compute_python", code="1")["message"]
    assert "git" in box.error("repo_status", path="src")["message"]

    box.sh("mv /opt/d /opt/e", user="root")
    node.cli("sandbox", "stop", box.name)
    node.cli("sandbox", "start", box.name)
    assert box.sh("ls /opt") == "e\n" and node.within("tiny", "ls /opt") == "d\n"


def test_the_home_of_an_images_own_user_is_usable(node):
    node.add("own", directory("home/user/d", uid=1001), entry("home/user/d/f", b"1", uid=1001))
    assert node.within("own", "echo 2 >> d/f; touch d/g; cat d/f") == "12\n"


def test_a_harness_in_an_image_without_python_says_so(node, sandbox):
    node.add("tiny")
    box = sandbox("--image", "tiny", harness={"programs/splox/main.py": ""})
    for message in (
        box.run("hi")[-1]["error"]["message"],
        node.refusal("agent", "list", "-s", box.name),
    ):
        assert "Python 3.9" in message and "image" in message
    assert box.exec("sh", "-c", "ls harness").stdout == b"programs\n"


@pytest.mark.parametrize("program", ["cat", "gzip", "zstd", "xz", "bzip2"])
def test_a_cut_or_corrupt_archive_leaves_nothing(node, program):
    whole = WHOLE if program == "cat" else packed(program)
    chosen = random.Random(6)
    for size in (
        chosen.randrange(2000, len(whole) - 12000),
        len(WHOLE.rstrip(b"\0")) + 506 if program == "cat" else -4,
    ):
        assert "cut short" in refusal(node, whole[:size])
    if program != "cat":
        damaged = bytearray(whole)
        damaged[chosen.randrange(len(whole) // 2, len(whole) - 100)] ^= 1
        assert "damaged" in refusal(node, bytes(damaged))


@pytest.mark.parametrize(
    "archive, cause",
    [
        (b"", "empty"),
        (tar(), "empty"),
        (b"just some text\n" * 100, "not a tar archive"),
        (tar(entry("a/../../b")), 'has ".."'),
        (tar(hard_link("a", "missing")), "cannot link /a to /missing"),
        (tar(entry("root/bin/sh")), "everything is below root/"),
        (tar(entry("manifest.json", b"{}")), "skopeo's dir: format"),
        (tar(entry("a"), entry("a/b")), "Not a directory"),
        (gzip.compress(tar(entry("zeros", bytes(25 << 20))), 1), "more than 24 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_names_its_fault(node, archive, cause):
    assert cause in refusal(node, archive)


def test_links_lead_nowhere_but_into_the_image(node, tmp_path):
    (tmp_path / "canary").write_text("host")
    inside = str(tmp_path)[1:]
    node.add(
        "linked",
        directory(inside),
        symlink("absolute", str(tmp_path)),
        symlink("relative", "../" * 20 + inside),
        symlink("etc/hosts", f"{tmp_path}/canary"),
        entry("absolute/canary", b"image\n"),
        entry("relative/second", b"too\n"),
        symlink("proc", "/nowhere"),
        symlink("home", "var/home"),
    )
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"canary": "host"}
    assert node.within("linked", "test -e /proc/1; cat /etc/hostname") == "sandbox\n"


def test_bad_names_and_sources_are_refused(node, tmp_path):
    assert "cannot read" in node.refusal("image", "import", "x", tmp_path / "absent")
    assert "built in" in node.refusal("image", "import", "host", tmp_path)
    assert "cannot name an image" in node.refusal("image", "import", "a b", tmp_path)
    assert b"no /bin/sh" in node.cli("image", "import", "coding", tmp_path).stderr
    assert 'Did you mean "coding"' in node.refusal("exec", "--image", "codng", "--", "true")


def begin_import(node):
    process = node.spawn("image", "import", "slow", "-", stdin=subprocess.PIPE)
    process.stdin.write(WHOLE[:-20000])
    process.stdin.flush()
    eventually(lambda: list(node.state.glob("images/drafts/*/root/bin/busybox")))
    return process


def test_the_unpacker_is_jailed_and_an_interrupt_leaves_nothing(node):
    process = begin_import(node)
    [pid] = [pid for pid, command in host.processes(node).items() if "splox-unpack" in command]
    status = dict(line.split(":", 1) for line in host.read(f"/proc/{pid}/status").splitlines())
    assert "0" not in status["Uid"].split() and int(status["Seccomp"]) == 2
    assert os.readlink(f"/proc/{pid}/ns/net") != os.readlink("/proc/self/ns/net")
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM
    eventually(lambda: not node.stored() and pid not in host.processes(node))


def test_the_next_supervisor_sweeps_a_half_made_image_and_has_the_whole_ones(node):
    node.add("whole")
    before = node.stored()
    process = begin_import(node)
    node.kill()
    assert process.wait(30) == 1
    node.start()
    eventually(lambda: node.stored() == before)
    assert node.within("whole", "echo up") == "up\n"


def test_without_root_an_image_is_imported_used_and_committed():
    locked = directory("locked", 0o500, uid=7), entry("locked/file", b"in\n", mode=0, uid=7)
    with UnprivilegedNode() as node:
        node.cli("image", "import", "tiny", "-", stdin=tar(*BUSYBOX, *locked))
        for image, change in ("tiny", "rm /bin/wget /locked/file"), ("host", "true"):
            box = node.sandbox("--image", image)
            box.sh(f"echo mine > note; {change}")
            node.cli("sandbox", "commit", box.name, "next")
            assert (
                node.sandbox("--image", "next").sh("test ! -e /locked/file && cat note") == "mine\n"
            )

        (node.dir / "tree").mkdir()
        (node.dir / "tree/unreadable").touch(0o600)
        assert "tar failed" in node.refusal("image", "import", "partial", node.dir / "tree")
        assert "partial" not in str(node.json("image", "list"))
