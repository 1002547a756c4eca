"""A write leaves the old content or the new, wherever its worker is killed.

The tests stop the worker at each system call. What a file holds then is what a kill would leave.
"""

import base64
import contextlib
import ctypes
import fcntl
import json
import os
import re
import signal
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import host
import pytest
from gateway.http.gateway_node import GatewayNode, connect
from node import Sandbox, eventually
from stepping import Stepper

OLD = "first\n" + "".join(f"line {n}\n" for n in range(3000))
SHORTER, LONGER = OLD.replace("first", "1"), OLD.replace("first", "the very first")


@pytest.fixture(scope="module")
def node():
    with GatewayNode() as running:
        yield running


@pytest.fixture(scope="module")
def shared(node):
    """A folder of the host, at ~/shared. The host's file `single` is mounted in it by itself."""
    folder = node.dir / "shared"
    folder.mkdir()
    for place in folder, node.dir:
        (place / "single").write_text(OLD)
    return folder


@pytest.fixture(scope="module")
def box(node, shared):
    single = f"{node.dir}/single:~/shared/single:rw"
    (node.dir / "lone").write_text(OLD)
    lone = f"{node.dir}/lone:~/lone:rw"
    return node.sandbox("--mount", f"{shared}:~/shared:rw", "--mount", single, "--mount", lone)


class Watched:
    """A sandbox whose idle worker is stopped, and one file of it as the host sees it."""

    def __init__(self, box, path):
        # The worker of this call takes the next one too, which that of an `exec` may not.
        inner, namespace = box.sh("echo $PPID; readlink /proc/$$/ns/pid").split()
        by_inner_pid = {}
        for pid in host.processes(box.node):
            with contextlib.suppress(OSError, IndexError):
                if os.readlink(f"/proc/{pid}/ns/pid") == namespace:
                    line = host.read(f"/proc/{pid}/status").split("NSpid:")[1].splitlines()[0]
                    by_inner_pid[int(line.split()[-1])] = pid
        self.init = by_inner_pid[1]
        self.worker = Stepper(by_inner_pid[int(inner)])
        self.root = Path(f"/proc/{self.init}/root")
        self.file = self.root / os.path.join("/home/user", path)[1:]

    def content(self):
        while True:
            try:
                with open(os.open(self.file, os.O_RDONLY | os.O_NONBLOCK)) as file:
                    return file.read()
            except FileNotFoundError:
                return None
            except BlockingIOError:  # It holds the file's lease, which its next call gives up.
                self.worker.step()

    def step_while(self, condition):
        while condition():
            self.worker.step()

    def first_change(self, write):
        """What the file holds once it no longer has its old content."""
        old = self.content()
        with ThreadPoolExecutor(1) as pool:
            written = pool.submit(write)
            self.step_while(lambda: self.content() == old)
            changed = self.content()
            self.worker.release()
            written.result()
        return changed

    def kill_when(self, condition, victim, write):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(write)
            self.step_while(lambda: not condition())
            self.worker.kill(self.init if victim == "pid 1" else self.worker.pid)

    def kill_half_way(self, victim, write):
        self.kill_when(lambda: self.content() != OLD, victim, write)

    def open_sizes(self):
        """Of the regular files that the worker has open."""
        sizes = []
        # The kernel answers with any of these if the worker ends meanwhile.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError, PermissionError):
            for fd in Path(f"/proc/{self.worker.pid}/fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    sizes += [fd.stat().st_size] if fd.is_file() else []
        return sizes


def put(box, path, text):
    box.sh(f"cat > {path}", stdin=text)


def restart(box):
    eventually(lambda: box.info()["state"] == "stopped")
    box.node.cli("sandbox", "start", box.name)


def write(box, path, text):
    return box.call("compute_write_file", path=path, content=text)


def edit(box, path, text):
    return box.call("compute_edit", path=path, old_string="first", new_string=text.split("\n")[0])


def copy(box, path, text):
    (box.node.dir / "source").write_text(text)
    return box.node.cli("cp", box.node.dir / "source", f"{box.name}:{path}", check=False)


@pytest.mark.parametrize("tool", [write, edit, copy])
@pytest.mark.parametrize(
    "path, new", [("plain", LONGER), ("shared/plain", SHORTER)], ids=["own", "host"]
)
def test_a_file_goes_from_the_old_content_to_the_new_in_one_step(box, tool, path, new):
    put(box, path, OLD)
    assert Watched(box, path).first_change(lambda: tool(box, path, new)) == new


@pytest.mark.parametrize("old, new", [(None, OLD), ("ab", "xyz"), ("abc", "x")], ids=range(3))
def test_so_does_a_new_or_a_small_file(box, old, new):
    box.sh("rm -f small") if old is None else put(box, "small", old)
    assert Watched(box, "small").first_change(lambda: write(box, "small", new)) == new


@pytest.mark.parametrize("tool", [write, copy])
def test_a_kill_before_that_step_leaves_nothing_behind(box, shared, tool):
    put(box, "shared/plain", OLD)
    listing, watched = sorted(os.listdir(shared)), Watched(box, "shared/plain")
    watched.kill_when(
        lambda: len(LONGER) in watched.open_sizes(),
        "pid 1",
        lambda: tool(box, "shared/plain", LONGER),
    )
    restart(box)
    assert (sorted(os.listdir(shared)), (shared / "plain").read_text()) == (listing, OLD)


@pytest.mark.parametrize("victim", ["worker", "pid 1"])
@pytest.mark.parametrize(
    "path, as_root, tool, new",
    [
        ("linked", "ln -f linked twin", write, LONGER),
        ("roots", "chown root roots; chmod 664 roots", edit, SHORTER),
        ("closed/file", "chown root closed", edit, LONGER),
        ("shared/single", "true", write, SHORTER),
        ("lone", "true", write, LONGER),
    ],
    ids=["hard link", "other owner", "closed directory", "mount point", "lone mount point"],
)
def test_a_write_in_place_is_undone_after_a_kill(box, victim, path, as_root, tool, new):
    box.sh("mkdir -p closed")
    put(box, path, OLD)
    box.sh(as_root, user="root", cwd="/home/user")
    identity = f"stat -c '%i %h %a %U %G' {path}; ls -A / shared"
    before, watched = box.sh(identity), Watched(box, path)
    watched.kill_half_way(victim, lambda: tool(box, path, new))
    if victim == "pid 1":
        restart(box)
    assert (box.sh(f"cat {path}"), box.sh(identity)) == (OLD, before)
    assert tool(box, path, new)["ok"]
    assert (box.sh(f"cat {path}"), box.sh(identity)) == (new, before)


def test_it_is_undone_without_another_call(box):
    put(box, "shared/single", OLD)
    watched = Watched(box, "shared/single")
    watched.kill_half_way("worker", lambda: write(box, "shared/single", LONGER))
    eventually(lambda: watched.content() == OLD)


def test_what_another_program_has_written_since_the_kill_stays(node, box):
    put(box, "shared/single", OLD)
    Watched(box, "shared/single").kill_half_way(
        "pid 1", lambda: write(box, "shared/single", SHORTER)
    )
    assert (node.dir / "single").read_text() not in (OLD, SHORTER)
    (node.dir / "single").write_text(OLD.upper())
    restart(box)
    assert box.sh("cat shared/single") == OLD.upper()


def test_a_file_is_not_put_back_while_another_program_holds_its_lock(node, box):
    put(box, "shared/single", OLD)
    Watched(box, "shared/single").kill_half_way(
        "pid 1", lambda: write(box, "shared/single", SHORTER)
    )
    with (node.dir / "single").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        found = held.read()
        restart(box)
        assert box.sh("cat shared/single") == found != OLD
    assert box.sh("cat shared/single") == OLD


def old_content_on_the_host(file):
    """As a person would get it back, by what docs/reference/compute.md says."""
    for copy in file.parent.glob(f"{file.name}.splox-old-*"):
        return copy.read_text()
    text = file.read_text()
    if notice := re.search(r"\n\[splox-node: .* If (\d+) bytes follow .*\]\n", text):
        count, rest = int(notice[1]), text[notice.end() :]
        return rest if len(rest) == count else text[:count]
    return text


@pytest.mark.parametrize("new", [LONGER, SHORTER], ids=["longer", "shorter"])
@pytest.mark.parametrize("path", ["shared/linked", "lone"])
def test_the_host_has_the_old_content_at_each_step_until_it_has_the_new(node, box, path, new):
    """So it needs nothing of a sandbox that is killed and never starts again."""
    box.sh("touch shared/linked; ln -f shared/linked shared/twin")
    put(box, path, OLD)
    file, watched, seen = node.dir / path, Watched(box, path), set()
    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(write, box, path, new)
        while (content := watched.content()) != new:
            seen.add(content)
            assert old_content_on_the_host(file) == OLD
            watched.worker.step()
        watched.worker.release()
        assert written.result()["ok"]
    assert len(seen) > 1 and old_content_on_the_host(file) == new


@pytest.mark.parametrize("maker, left", [("root", "xb"), ("user", "ab")])
def test_only_a_record_of_roots_is_played_back(node, maker, left):
    box = node.sandbox()  # One with a writable mount could set no set-id bit.
    box.sh("printf ab > /etc/canary; chmod 1777 /", user="root")
    path, new, old = b"/etc/canary", b"ay", b"xb"
    header = struct.pack("16s2I5Q", b"splox-undo-1", 0, 0o4777, len(path), 0, len(old), len(new), 0)
    record = base64.b64encode(header + path + new + old).decode()
    script = "mkdir -m 700 /made; base64 -d > /made/record; mv /made /.splox-undo"
    box.sh(script, stdin=record, user=maker)
    said = box.sh("chmod 755 /; cat /etc/canary; find /etc/canary -perm -o+w", user="root")
    assert said == left


def test_a_replaced_file_keeps_its_mode_attributes_and_the_links_to_it(box):
    describe = """python3 -c "import os; print(oct(os.stat('real').st_mode), [
        (name, os.getxattr('real', name)) for name in sorted(os.listxattr('real'))])"
        stat -c '%U %G %F' real soft"""
    put(box, "real", OLD)
    # The access control list also lets the user 33 read the file.
    entries = (
        "0200000001000600ffffffff020004002100000004000000ffffffff10000400ffffffff20000000ffffffff"
    )
    box.sh(f"""ln -s real soft; python3 -c "import os; os.setxattr('real', 'user.note', b'kept')
os.setxattr('real', 'system.posix_acl_access', bytes.fromhex('{entries}'))"; chmod 750 real""")
    before = box.sh(describe)
    assert Watched(box, "real").first_change(lambda: edit(box, "soft", LONGER)) == LONGER
    assert box.sh(describe) == before and "kept" in before and "posix_acl" in before


def test_a_program_that_has_the_file_open_keeps_it(box):
    put(box, "log", OLD)
    code = "from tools.compute import compute_edit; compute_edit('log', 'first', '1')"
    assert (
        box.sh(f'exec 3>> log; python3 -c "{code}"; echo more >&3; cat log') == SHORTER + "more\n"
    )


def test_a_writer_that_waited_for_the_lock_edits_the_file_that_is_there_by_then(box, shared):
    put(box, "shared/locked", OLD)
    holder = subprocess.Popen(
        ["flock", shared / "locked", "cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    )
    holder.stdin.write(b"!")
    holder.stdout.read(1)
    watched = Watched(box, "shared/locked")
    with ThreadPoolExecutor(1) as pool:
        edited = pool.submit(edit, box, "shared/locked", SHORTER)
        watched.step_while(lambda: len(OLD) not in watched.open_sizes())
        (shared / "next").write_text(OLD + "last\n")
        (shared / "next").rename(shared / "locked")
        holder.communicate()
        watched.worker.release()
        assert edited.result()["ok"]
    assert (shared / "locked").read_text() == SHORTER + "last\n"


@pytest.fixture(scope="module")
def e2b(node):
    """A sandbox of E2B's API, with the headers for an upload to it."""
    made = json.loads(node.ask("POST /sandboxes", '{"timeout": 3600}').data)
    box = Sandbox(node, made["sandboxID"])
    box.headers = {
        "E2b-Sandbox-Id": box.name,
        "X-Access-Token": made["envdAccessToken"],
        "Content-Type": "application/octet-stream",
    }
    return box


def upload(box, path, text):
    return box.node.ask(f"POST /files?path={path}", text.encode(), headers=box.headers)


def test_an_upload_takes_one_step_too_and_keeps_the_mode(e2b):
    assert Watched(e2b, "up").first_change(lambda: upload(e2b, "up", OLD)) == OLD
    e2b.sh("chmod 750 up")
    assert Watched(e2b, "up").first_change(lambda: upload(e2b, "up", SHORTER)) == SHORTER
    assert e2b.sh("stat -c '%a %U' up") == "750 user\n"


def test_an_upload_in_place_is_undone_after_a_kill(e2b):
    e2b.sh("mkdir closed")
    put(e2b, "closed/file", OLD)
    e2b.sh("ln closed/file twin; chmod 555 closed")
    Watched(e2b, "twin").kill_half_way("worker", lambda: upload(e2b, "closed/file", LONGER))
    assert e2b.sh("cat twin") == OLD
    assert upload(e2b, "closed/file", LONGER).status == 200
    assert e2b.sh("cat twin") == LONGER


@contextlib.contextmanager
def half_an_upload(box, path, is_form=False):
    """Yields once the worker has written a good part of it to a draft."""
    put(box, path, OLD)
    watched = Watched(box, path)
    watched.worker.release()
    headers, start = {**box.headers, "Content-Length": 9_000_000}, ""
    if is_form:
        headers["Content-Type"] = "multipart/form-data; boundary=b"
        start = '--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
    fields = "".join(f"{key}: {value}\r\n" for key, value in headers.items())
    head = f"POST /files?path={path} HTTP/1.1\r\n{fields}\r\n{start}"
    with connect(box.node.url) as client:
        client.sendall(head.encode() + b"x" * 2_000_000)
        eventually(lambda: any(size > 500_000 for size in watched.open_sizes()))
        yield watched


@pytest.mark.parametrize("is_form", [False, True], ids=["body", "form"])
def test_an_upload_whose_client_leaves_changes_nothing(e2b, is_form):
    with half_an_upload(e2b, "cut", is_form) as watched:
        pass
    eventually(lambda: not watched.open_sizes())
    assert e2b.sh("cat cut") == OLD


def test_an_upload_whose_gateway_is_killed_changes_nothing(node, e2b):
    with half_an_upload(e2b, "cut") as watched:
        os.kill(node.gateway(), signal.SIGKILL)
        eventually(lambda: not watched.open_sizes())
    assert e2b.sh("cat cut") == OLD


@contextlib.contextmanager
def sockets_kept_open(pid):
    """A killed process's descriptors close one by one. This makes its sockets the last."""
    pidfd_getfd, process, copies = 438, os.pidfd_open(pid), []
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if os.readlink(fd).startswith("socket:"):
                copies.append(ctypes.CDLL(None).syscall(pidfd_getfd, process, int(fd.name), 0))
    copies = [copy for copy in copies if copy >= 0]
    assert copies
    try:
        yield
    finally:
        for fd in process, *copies:
            os.close(fd)


def test_an_upload_whose_supervisor_is_killed_changes_nothing(node, e2b):
    with half_an_upload(e2b, "cut") as watched, sockets_kept_open(node.process.pid):
        node.kill()
        eventually(lambda: not watched.open_sizes())
    node.start()
    assert e2b.sh("cat cut") == OLD
