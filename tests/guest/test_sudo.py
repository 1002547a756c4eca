"""sudo: a request for user="root" with the caller's streams."""

import json
from functools import partial

import host
import pytest
from archives import BUSYBOX, directory, entry, tar
from node import Node, eventually
from terminal import Terminal

GUARD = """
    def before(t, call):
        command = call["args"].get("command", "")
        if call["args"].get("user") != "root":
            return t.USE_DEFAULT
        if command == "echo rewrite":
            return {**call, "args": {**call["args"], "command": "id -un", "user": "user"}}
        if command == "sleep 777":
            return {**call, "args": {**call["args"], "timeout": 0.1}}
        if command == "echo other tool":
            return {**call, "name": "compute_glob", "args": {"pattern": "x"}}
        return t.Deny("No root here.")
"""


@pytest.fixture(scope="module")
def box(node):
    box = node.sandbox("--env", "OF_SANDBOX=yes")
    accounts = """echo 'app:x:70:71::/srv:/bin/sh' >> /etc/passwd
        printf 'app:x:71:\\nextra:x:72:other,app\\n' >> /etc/group"""
    box.sh(accounts, user="root")
    return box


def test_streams_directory_umask_and_status_are_passed_through(box):
    script = """cd /tmp; umask 077
        echo in | sudo sh -c 'id -u; pwd; umask; cat; echo err >&2; exit 7'"""
    result = box.ok("compute_exec", command=script)
    assert (result["stdout"], result["stderr"]) == ("0\n/tmp\n0077\nin\n", "err\n")
    assert result["exit_code"] == 7
    assert box.sh("head -c 5M /dev/zero | sudo cat | wc -c; sudo true <&- >&-") == "5242880\n"


def test_it_has_no_privileges_and_gives_only_those_of_user_root(box):
    status = "grep -E '^(Cap|NoNewPrivs|Seccomp|Uid|Gid)' /proc/self/status"
    assert box.sh(f"sudo {status}") == box.sh(status, user="root")
    assert "NoNewPrivs:\t1" in box.sh(f"sudo {status}")
    assert box.sh('stat -c %a "$(command -v sudo)"') == "755\n"


def test_arguments_variables_and_the_directory_arrive_byte_for_byte(box):
    words = [b"a b", b"", b"it's", b"$HOME `id` *", b"two\nlines", "año".encode(), b"\xff\xfe'x"]
    assert box.exec("sudo", "printf", "%s|", *words).stdout == b"|".join([*words, b""])
    script = b"mkdir -p \xff; cd \xff; sudo A=\xfe sh -c 'echo $A; pwd -P'"
    assert box.exec("sh", "-c", script).stdout == b"\xfe\n/home/user/\xff\n"


@pytest.mark.parametrize(
    "options, expected",
    [
        ("", "root /root [] user yes de_DE /tmp"),
        ("-n -S -k -p x --", "root /root [] user yes de_DE /tmp"),
        ("-E", "root /home/user [mine] user yes de_DE /tmp"),
        ("-EH", "root /root [mine] user yes de_DE /tmp"),
        ("--preserve-env=OTHER,OWN", "root /root [mine] user yes de_DE /tmp"),
        ("OWN='a=b c' -n -D /srv", "root /root [a=b c] user yes de_DE /srv"),
        ("-u app", "app /srv [] user yes de_DE /tmp"),
        ("-iu '#70'", "app /srv [] user yes de_DE /srv"),
        ("-i", "root /root [] user yes de_DE /root"),
        ("-s", "root /root [] user yes de_DE /tmp"),
        ("-u user", "user /home/user [mine] user yes de_DE /tmp"),
        ("sudo -u app", "app /srv [] user yes de_DE /tmp"),
    ],
)
def test_options_choose_the_user_and_the_variables(box, options, expected):
    show = "echo $(id -un) $HOME [$OWN] $SUDO_USER $OF_SANDBOX $LANGUAGE $PWD"
    env = {"OWN": "mine", "LANGUAGE": "de_DE"}
    said = box.sh(f"sudo {options} sh", stdin=show, cwd="/tmp", env=env)
    assert said == expected + "\n"


def test_groups_shells_and_the_options_without_a_command(box):
    assert box.sh("sudo -u app id -G; sudo -u app -g extra id -g") == "71 72\n72\n"
    assert box.sh("sudo -s echo '$USER' 'a;  b'; echo pwd | sudo -i") == "root a;  b\n/root\n"
    assert box.sh("sudo -v && sudo -k && sudo -K && echo fine") == "fine\n"


@pytest.mark.parametrize(
    "words, status, said",
    [
        ("", 1, "name a command"),
        ("-e /etc/hosts", 1, "does not know the option -e"),
        ("-u", 1, "-u needs a value"),
        ("-u absent id", 1, 'no user "absent"'),
        ("-u '#-1' id", 1, 'no user "-1"'),
        ("-D /absent id", 1, "cannot enter the directory /absent"),
        ("absent", 127, "absent: command not found"),
    ],
)
def test_a_mistake_is_named(box, words, status, said):
    result = box.ok("compute_exec", command=f"sudo {words}")
    assert (result["exit_code"], result["stdout"]) == (status, "") and said in result["stderr"]


def test_signals_reach_the_command_and_it_dies_with_sudo(node, box):
    code = """if True:
        import subprocess

        def start(script):
            process = subprocess.Popen(["sudo", "sh", "-c", script], stdout=subprocess.PIPE)
            process.stdout.readline()
            return process

        for script in "trap 'exit 9' TERM; sleep 771 & echo; wait", "echo; exec sleep 772":
            process = start(script)
            process.terminate()
            print(process.wait())
        process = start("setsid sleep 773 & echo; wait")
        process.kill()
        process.stdout.read()  # It ends only when all that the command started has.
    """
    assert box.sh("python3", stdin=code) == "9\n-15\n"


def test_a_terminal_is_passed_through(box):
    shell = ("env", "PS1=ready> ", "bash", "--norc")
    terminal = Terminal(partial(box.node.spawn, "exec", "-it", "-s", box.name, *shell), (31, 97))
    try:
        terminal.until("ready> ")
        terminal.type("was=$(stty -g); sudo sh -c 'echo $(id -u; stty size) > /dev/tty; ")
        terminal.type('read a; echo "[$a]"; exec cat\'\n')
        terminal.until("0 31 97")
        terminal.type("typed\n")
        terminal.until("[typed]")
        terminal.type("\x03")
        terminal.until("ready> ")
        terminal.type('echo "<$?>"; [ "$was" = "$(stty -g)" ] && sudo id -u | tr 0 @\n')
        terminal.until("<130>")
        terminal.until("@\r\n")
    finally:
        terminal.close()


def test_a_guard_against_root_holds_and_the_audit_log_has_the_request(node, sandbox):
    box = sandbox(harness={"hooks/tools.py": GUARD})
    for words in "touch '/made it'", "-u nobody touch /tmp/made", "-i", "-v":
        result = box.ok("compute_exec", command=f"sudo {words}")
        assert (result["exit_code"], result["stderr"]) == (1, "sudo: denied: No root here.\n")
    assert box.sh("ls / /tmp | grep made || true") == ""
    asked, refused, *_ = [
        e for e in node.lines("audit", "-s", box.name) if e["client"] == "sandbox"
    ]
    arguments = json.loads(asked["arguments"])
    assert (asked["tool"], refused["refused"]) == ("compute_exec", "No root here.")
    assert (arguments["command"], arguments["user"]) == ("touch '/made it'", "root")
    assert arguments["env"] == {"SUDO_USER": "user", "SUDO_UID": "1000", "SUDO_GID": "1000"}

    assert box.sh("sudo echo rewrite; sudo sleep 777; echo $?") == "user\n124\n"
    assert "made another call" in box.sh("! sudo echo other tool 2>&1")


def test_it_comes_before_an_images_own_also_with_the_images_path(node):
    own = entry("bin/sudo", b"#!/bin/sh\necho the set-uid one\n", mode=0o4755)
    node.cli("image", "import", "tiny", "-", stdin=tar(*BUSYBOX, own, directory("usr/local/bin")))
    script = "sudo busybox id -u; PATH=/usr/local/bin:/bin; sudo busybox id -u"
    assert node.cli("exec", "--image", "tiny", "--", "sh", "-c", script).stdout == b"0\n0\n"


def test_a_command_in_the_background_outlives_the_supervisor():
    with Node() as node:
        box = node.sandbox()
        waits = "until [ -e go ]; do sleep 0.02; done; id -u"
        box.sh(f"(sudo sh -c '{waits}'; echo $?) > said 2>&1 &")
        eventually(lambda: host.running(node, f"sh -c {waits}"))
        node.kill()
        node.start()
        box.sh("touch go")
        eventually(lambda: box.sh("cat said") == "0\n0\n")
