"""The compute tools on an SSH target. Where they can be, they are compared with the sandbox's."""

import base64
import contextlib
import fcntl
import json
import os
import signal

import host
import pytest
from gateway.http.gateway_node import GatewayNode, fetch
from node import eventually

BUILD = "ssh:build"
ODD = '-n it\'s "$(touch made)" `touch made`;*\\ é\n!'
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


@pytest.fixture(scope="module")
def node(sshd):
    tables = sshd.table("build") + sshd.table("bare", "bare") + sshd.table("fish", "fish")
    with GatewayNode(tables) as running:
        yield running


def on_both(box, tool, **arguments):
    """The result on the host, which must be that in the sandbox."""
    here, there = (box.ok(tool, target=target, **arguments) for target in ("sandbox", BUILD))
    for result in (here, there):
        assert result.pop("duration_ms", 0) >= 0
    assert there == here
    return there


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "printf out; printf 'err\\n' >&2"},
        {"command": "echo no >&2; exit 255"},
        {"command": "seq 100000; printf '\\0\\377' >&2"},
        {"command": "cat; echo end"},
        {"command": "od -c | tail -4", "stdin": "é\0\r\n" * 100_000},
        {"command": "true", "stdin": "unread" * 100_000},
        {"command": 'pwd; echo "$A" $PAGER $#', "cwd": "/tmp", "env": {"A": ODD, "PATH": "/none"}},
        {"command": f": {'é' * 400_000}\necho $# done"},
        {"command": "grep ^SigIgn /proc/self/status; ls /proc/self/fd"},
        {"command": "echo so far; sleep 1000", "timeout": 2},
    ],
)
def test_a_command_gives_what_it_gives_in_the_sandbox(box, arguments):
    on_both(box, "compute_exec", **arguments)


@pytest.mark.parametrize("user", ["bare", "fish"])
def test_text_stays_text_whatever_the_login_shell_and_with_only_coreutils(sshd, box, user):
    target, home = f"ssh:{user}", sshd.dir / user
    path = f"{ODD}/{ODD}"
    assert box.ok("compute_write_file", path=path, content=ODD, target=target)["created"]
    box.ok("compute_edit", path=f"~/{path}", old_string="é", new_string="$HOME", target=target)
    edited = ODD.replace("é", "$HOME")
    assert (home / path).read_text() == edited
    assert box.ok("compute_read_file", path=path, target=target)["content"] == edited
    said = box.sh('printf "%s|" "$PWD" "$A" $(id -u)', cwd=ODD, env={"A": ODD}, target=target)
    assert said == f"{home}/{ODD}|{ODD}|{home.stat().st_uid}|"
    opened = box.ok(
        "compute_shell", op="open", command="cat ./*; read x", workdir=ODD, target=target
    )
    peek = {"op": "peek", "session_id": opened["session_id"]}
    eventually(lambda: "`touch made`" in box.ok("compute_shell", **peek)["output"])
    assert not list(home.rglob("made"))


@pytest.mark.parametrize("target", [BUILD, "ssh:bare"])
def test_timeout_seconds_kills_the_command_and_all_that_it_started(sshd, box, target):
    box.sh("sleep 7000 >/dev/null 2>&1 &", target=target)
    command = """trap '' TERM HUP; sleep 7001 & timeout 7002 sleep 7002 &
        (/usr/bin/setsid sleep 7003 &); /usr/bin/setsid env -i /bin/sleep 7004 &
        echo all; sleep 7005"""
    result = box.ok("compute_exec", command=command, timeout_seconds=2, target=target)
    assert (result["status"], result["success"], result["stdout"]) == ("timeout", False, "all\n")
    assert "was killed" in result["message"] and "operation_id" not in result
    eventually(lambda: {c for c in sshd.processes().values() if "sleep 700" in c} == {"sleep 7000"})


def test_a_cancelled_call_ends_its_command_and_no_other(sshd, node, box):
    def start(command):
        arguments = json.dumps({"command": command, "target": BUILD})
        return node.spawn("call", "-s", box.name, "compute_exec", arguments)

    with start("sleep 7010") as cancelled, start("sleep 7011; echo kept") as kept:
        eventually(lambda: sshd.running("sleep 7010") and sshd.running("sleep 7011"))
        cancelled.kill()
        eventually(lambda: not sshd.running("sleep 7010"))
        [pid] = [pid for pid, line in sshd.processes().items() if line == "sleep 7011"]
        os.kill(pid, signal.SIGTERM)
        assert json.load(kept.stdout)["result"]["stdout"] == "kept\n"


def test_what_a_command_leaves_running_goes_on_and_takes_none_of_sshds_ten_sessions(sshd, box):
    box.sh("true", target=BUILD)
    logins = sshd.logins()
    box.sh("mkfifo go; (cat go; seq 100000 && touch wrote) &", target=BUILD)
    for _ in range(11):
        box.sh("sleep 7020 &", target=BUILD)
    box.sh("echo > go", target=BUILD)
    eventually((sshd.home / "wrote").exists)
    eventually(lambda: list(sshd.processes().values()).count("sleep 7020") == 11)
    assert sshd.logins() == logins


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("compute_exec", {"command": "true", "background": True}, "no jobs"),
        ("compute_exec", {"command": "true", "user": "root"}, "run as deploy"),
        ("compute_exec", {"command": "true", "cwd": "absent"}, "absent is no directory"),
        ("compute_exec", {"command": "a\0b"}, "NUL"),
        ("compute_exec", {"command": "true", "env": {"A=B": ""}}, '"A=B"'),
        ("compute_shell", {"command": "true"}, '"op"'),
        ("compute_shell", {"op": "open", "workdir": "absent"}, "absent is no directory"),
        ("compute_shell", {"op": "read", "session_id": "sh-1"}, "not a session of ssh:build"),
        ("compute_read_file", {"path": "absent"}, "absent does not exist"),
        ("compute_read_file", {"path": "~"}, "is a directory"),
        ("compute_read_file", {"path": "/dev/zero"}, "not a regular file"),
        ("compute_read_file", {"path": "../identity"}, "Permission denied"),
        ("compute_read_file", {"path": "a\0b"}, "NUL"),
        ("compute_write_file", {"path": "../new/file", "content": ""}, "Permission denied"),
        ("compute_write_file", {"path": ".bashrc", "content": ""}, "Permission denied"),
        ("compute_grep", {"pattern": "(", "path": ".bashrc"}, "regular expression"),
        ("compute_download", {"path": "/etc"}, "is a directory"),
        ("compute_preview", {"port": 80}, "only on the sandbox"),
        ("compute_computer", {"action": "screenshot"}, "only the sandbox"),
    ],
)
def test_what_cannot_be_done_there_is_explained(box, tool, arguments, cause):
    assert cause in box.error(tool, target=BUILD, **arguments)["message"]


def test_files_are_written_edited_and_read_as_in_the_sandbox(sshd, box):
    path = "new/folder/notes.txt"
    on_both(box, "compute_write_file", path=path, content="x" * 300_000)
    on_both(box, "compute_exec", command=f"chmod 750 {path}; ln {path} twin")
    on_both(box, "compute_write_file", path=path, content="\ufeffone\r\n  twö\r\nthree\r\n")
    on_both(box, "compute_edit", path=path, old_string="twö\nthree", new_string="2\n3\nand more")
    assert on_both(box, "compute_read_file", path=path, start_line=2, num_lines=2)["content"] == (
        "  2\r\n3\r\n"
    )
    expected = "\ufeffone\r\n  2\r\n3\r\nand more\r\n".encode()
    twin = sshd.home / "twin"
    assert (twin.read_bytes(), twin.stat().st_mode & 0o777) == (expected, 0o750)
    refusal = box.error("compute_edit", path=path, old_string="o", new_string="0", target=BUILD)
    assert path in refusal["message"] and "/tmp" not in refusal["message"]
    assert twin.read_bytes() == expected


def test_parallel_edits_of_a_file_take_turns(sshd, node, box):
    box.ok("compute_write_file", path="list", content="a b c d", target=BUILD)
    edits = [{"path": "list", "old_string": c, "new_string": c.upper()} for c in "abcd"]
    calls = [
        node.spawn("call", "-s", box.name, "compute_edit", json.dumps({**edit, "target": BUILD}))
        for edit in edits
    ]
    assert all(json.loads(call.communicate()[0])["ok"] for call in calls)
    assert (sshd.home / "list").read_text() == "A B C D"


def test_a_write_to_a_full_disk_changes_nothing(box):
    box.ok("compute_write_file", path="small/kept", content="kept", target=BUILD)
    for path in ("small/kept", "small/new"):
        refusal = box.error("compute_write_file", path=path, content="x" * (2 << 20), target=BUILD)
        assert "No space left" in refusal["message"] and "Nothing was changed" in refusal["message"]
    assert box.sh("ls small; cat small/kept", target=BUILD) == "kept\nkept"


@contextlib.contextmanager
def first_use_of(sshd, program, does):
    """For the account `bare`, the next run of the program is that shell command."""
    link = sshd.dir / "coreutils" / program
    real, used = link.readlink(), sshd.dir / "bare" / "used"
    link.unlink()
    link.write_text(f'#!/bin/sh\nmkdir {used} 2>/dev/null || exec {real} "$@"\n{does}\n')
    link.chmod(0o755)
    try:
        yield
    finally:
        link.unlink()
        link.symlink_to(real)
        used.rmdir()


@pytest.mark.parametrize(
    "cut, content, copies",
    [
        ("kill -s KILL $$", "the old text", []),
        ("kill -s TERM 0; exit 1", "the old text", []),
        ("kill -s KILL 0", "new old text", ["the old text"]),
    ],
    ids=["one program is killed", "all are told to end", "all are killed"],
)
def test_a_write_that_is_cut_off_never_loses_the_old_content(sshd, box, cut, content, copies):
    box.sh("rm -rf cut; mkdir cut; printf 'the old text' > cut/file", target="ssh:bare")
    file, left = sshd.dir / "bare/cut/file", [content, *copies]
    with first_use_of(sshd, "truncate", cut):
        box.error("compute_write_file", path="cut/file", content="new", target="ssh:bare")
        # The script may outlast the call, and then still needs the program.
        eventually(lambda: [host.read(each) for each in sorted(file.parent.iterdir())] == left)


def test_a_write_waits_for_the_lock_of_the_file(sshd, node, box):
    box.ok("compute_write_file", path="locked", content="old", target=BUILD)
    assert box.sh("touch plain; stat -c %a plain locked | uniq | wc -l", target=BUILD) == "1\n"
    arguments = json.dumps({"path": "locked", "content": "new", "target": BUILD})
    with (sshd.home / "locked").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        call = node.spawn("call", "-s", box.name, "compute_write_file", arguments)
        eventually(lambda: any(line.startswith("flock ") for line in sshd.processes().values()))
        assert held.read() == "old"
    assert json.loads(call.communicate()[0])["ok"] and (sshd.home / "locked").read_text() == "new"


def test_a_file_too_large_to_copy_is_refused_before_it_is_sent(box):
    box.sh("truncate -s 2G huge", target=BUILD)
    assert "tail" in box.error("compute_read_file", path="huge", target=BUILD)["message"]
    assert "split" in box.error("compute_download", path="huge", target=BUILD)["message"]
    box.sh("rm huge", target=BUILD)


def test_a_picture_is_seen_and_a_file_is_downloaded(sshd, node, box):
    on_both(
        box, "compute_exec", command="base64 -d > dot.png", stdin=base64.b64encode(PNG).decode()
    )
    [image] = on_both(box, "compute_view", path="~/dot.png")["images"]
    assert base64.b64decode(image["data"]) == PNG
    box.sh("head -c 3000001 /dev/urandom > 'ré sumé'", target=BUILD)
    result = box.ok("compute_download", path="ré sumé", target=BUILD)
    assert (result["filename"], result["bytes"]) == ("ré sumé", 3000001)
    assert fetch(result["url"]).data == (sshd.home / "ré sumé").read_bytes()
    assert node.json("artifact", "list")[-1]["sandbox"] == box.name


@pytest.fixture(scope="module")
def project(box):
    command = r"""mkdir -p project/.git project/src/deep project/out; cd project
        echo out > .gitignore; printf 'a\nNeedle\nb\nneedle\n' | tee src/a.py src/deep/b.c out/c.py
        printf '%01000d needle' 0 > "it's long"; printf 'needle\0' > binary"""
    on_both(box, "compute_exec", command=command)


@pytest.mark.parametrize(
    "arguments",
    [
        {"path": "./project", "context": 1, "ignore_case": True},
        {"path": "project/src/a.py", "output_mode": "count"},
        {"path": "~/project/", "output_mode": "files_with_matches", "include_ignored": True},
        {"path": "project", "glob": "src/**/*.{c,h}"},
        {"glob": "~/project/*/*.py", "type": "py"},
        {"path": "project", "limit": 1},
        {"path": "project/binary"},
    ],
)
def test_a_search_finds_what_it_finds_in_the_sandbox(box, project, arguments):
    assert any(on_both(box, "compute_grep", pattern="needle|'\"`", **arguments).values())


def test_a_search_says_that_the_host_lacks_ripgrep(box):
    assert "ripgrep" in box.error("compute_grep", pattern="a", target="ssh:bare")["message"]


def test_a_terminal_keeps_its_state_and_takes_control_characters(sshd, box):
    opened = box.ok("compute_shell", op="open", command="bash", workdir="/tmp", target=BUILD)
    session = opened["session_id"]
    assert opened["status"] == "alive" and box.ok("compute_shell", op="list")["sessions"] == []

    def shows(text, chars):
        """Without `target`, since the id says where the session is. In another run, too."""
        box.ok("compute_shell", "--run", "other", op="write", session_id=session, chars=chars)
        eventually(lambda: text in box.ok("compute_shell", op="peek", session_id=session)["output"])

    shows("/dev/pts/", "tty; word=$PWD-$(id -un)\n")
    shows("7030", "\n~.\nsleep 7030\n")  # To ssh, "~." would mean that it should hang up.
    eventually(lambda: sshd.running("sleep 7030"))
    shows("^C", "\x03")
    long = box.ok("compute_shell", op="write", session_id=session, chars="#" * 4096 + "\n")
    assert "4,095 bytes" in long["message"]
    shows("/tmp-deploy", "echo $word; sleep 7031\n")
    [listed] = box.ok("compute_shell", op="list", target=BUILD)["sessions"]
    assert (listed["session_id"], listed["command"]) == (session, "bash")
    refusal = box.error("compute_shell", op="kill", session_id=session, target="sandbox")
    assert BUILD in refusal["message"]
    eventually(lambda: sshd.running("sleep 7031"))
    killed = box.ok("compute_shell", op="kill", session_id=session, target=BUILD)
    assert (killed["status"], killed["target"]) == ("closed", BUILD)
    eventually(lambda: not sshd.running("sleep 7031"))
