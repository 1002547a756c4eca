"""The package's man page and completions, in the real man, bash, zsh and fish."""

import contextlib
import os
import pty
import re
import subprocess

import pytest
from node import Node, write_tree

# Each prepares a shell so that Escape and * insert every completion.
INSERT_ALL = {
    "bash": (["bash", "--norc", "-i"], "source /usr/share/bash-completion/bash_completion"),
    "zsh": (
        ["zsh", "-f", "-i"],
        "fpath=($XDG_DATA_DIRS/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D;"
        "zle -C all complete-word _generic; bindkey -e '\\e*' all;"
        "zstyle ':completion:all:*' completer _all_matches _complete;"
        "zstyle ':completion:all:*' insert true",
    ),
}


@pytest.fixture(scope="module")
def node():
    with Node() as running:
        for name in ["alpha", "beta"]:
            running.cli("sandbox", "create", name)
        yield running


@pytest.fixture(scope="module")
def helps(node):
    """The help of each command, by its name."""
    listed = node.cli("--help").stdout.decode().split("Commands:\n")[1].split("\n\n")[0]
    names = [line.strip().split("  ")[0] for line in listed.splitlines()]
    assert "sandbox create" in names
    return {name: node.cli(*name.split(), "--help").stdout.decode() for name in names}


def long_options(help_text):
    return set(re.findall(r"(?m)^  (?:-\w,)?(--[\w-]+)", help_text))


def type_into(argv, lines, env, cwd):
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(
        ["setsid", "-cw", "timeout", "--foreground", "-sKILL", "120", *argv],
        env=env,
        cwd=cwd,
        **streams,
    ):
        os.close(theirs)
        for line in lines:
            os.write(ours, f"{line}; echo DO''NE\n".encode())
            shown = b""
            while b"DONE" not in shown:
                shown += os.read(ours, 4096)
        os.write(ours, b"exit\n")
        with contextlib.suppress(OSError):
            while os.read(ours, 4096):
                pass
    os.close(ours)


@pytest.fixture(params=["bash", "zsh", "fish"])
def complete(request, node, unpacked, tmp_path):
    """Gives what the shell offers at the end of each line, which follows "splox-node "."""
    cwd, offers = tmp_path / "cwd", tmp_path / "offers"
    write_tree(cwd, {"some-file": "", "some-folder/inner": ""})
    env = {**node.env, "HOME": str(tmp_path), "XDG_DATA_DIRS": f"{unpacked}/usr/share"}
    env |= {"PATH": f"{unpacked}/usr/bin:/usr/bin:/bin", "TERM": "dumb"}

    def ask(lines):
        if request.param == "fish":
            script = 'for line in $argv; echo (complete -C "splox-node $line" | cut -f1); end'
            fish = ["fish", "-c", script, "--", *lines]
            rows = subprocess.check_output(fish, env=env, cwd=cwd, text=True).splitlines()
        else:
            argv, setup = INSERT_ALL[request.param]
            typed = [f"splox-node {line}\x1b*\x01echo >>{offers} \x05" for line in lines]
            type_into(argv, [setup, *typed], env, cwd)
            rows = []
            for line, row in zip(lines, offers.read_text().splitlines()):
                *before, partial = f"splox-node {line}".split(" ")
                rows.append(" ".join(w for w in row.split()[len(before) :] if w != partial))
        return {line: {w.rstrip("/") for w in row.split()} for line, row in zip(lines, rows)}

    return ask


def test_every_command_and_option_is_completed(complete, helps):
    expected = {f"{name} --": long_options(text) for name, text in helps.items()}
    for name in helps:
        *family, last = name.split()
        expected.setdefault("", set()).add(name.split()[0])
        if family:
            expected.setdefault(f"{family[0]} ", set()).add(last)
    assert complete(list(expected)) == expected


def test_values_are_completed_and_no_node_is_started(complete, tmp_path):
    expected = {
        "exec -s ": {"alpha", "beta"},
        "call --json --sandbox b": {"beta"},
        "sandbox rm ": {"alpha", "beta"},
        "--json sandbox stop a": {"alpha"},
        "--config some-file sandbox insp": {"inspect"},
        "sandbox rm alpha b": set(),
        "sandbox create a": set(),
        "run --harness so": {"some-folder"},
        "serve --config so": {"some-file", "some-folder"},
        "exec --memory so": set(),
        "exec -- ls --js": set(),
        f"--state-dir {tmp_path}/idle sandbox rm a": set(),
    }
    assert complete(list(expected)) == expected
    assert not (tmp_path / "idle").exists()


def test_the_man_page_has_every_command_option_and_example_as_typed(unpacked, helps):
    env = {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8", "MANWIDTH": "200"}
    man = ["man", "--warnings", "-M", unpacked / "usr/share/man", "splox-node"]
    done = subprocess.run(man, env=env, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    for name, text in helps.items():
        assert f"\n   {name}\n" in done.stdout
        for part in [*long_options(text), *text.split("Example:\n")[1].splitlines()]:
            assert part.strip() in done.stdout
