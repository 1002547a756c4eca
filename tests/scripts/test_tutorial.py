"""Follows docs/tutorial.md on a real node, and compares what is printed with what the page shows.

A `console` block has commands after "$ ", and their output, in which "..." stands for any text.
An `sh` block has commands that only have to succeed. Any other block is a file, which the sentence
before it names. The first block installs the package, and is compared with the README instead.
"""

import re
import shutil
import subprocess

import pytest
from loop.chat_server import answer, use
from node import BINARY, ROOT, Node

PAGE = (ROOT / "docs/tutorial.md").read_text()
INSTALL, *BLOCKS = re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
INSTALLED_DEMO = "/usr/share/splox-node/demo"
ID = r"\b(?:run|chat)_[0-9a-f]{16}\b"


class Reader:
    """Types the page's commands, with the ids that this node gave in place of the page's."""

    def __init__(self, node, demo):
        self.home, self.demo, self.ids = node.dir, demo, {}
        self.env = {**node.env, "PATH": f"{BINARY.parent}:{node.env['PATH']}"}
        (self.home / "shell").touch()

    def with_own_ids(self, text):
        return re.sub(ID, lambda found: self.ids.get(found[0], found[0]), text)

    def type(self, command):
        """Each command has a shell of its own, with the last one's folder and variables."""
        command = self.with_own_ids(command).replace(INSTALLED_DEMO, str(self.demo))
        keep = """trap '{ export -p; printf "cd %q" "$PWD"; } >~/shell' EXIT"""
        return subprocess.run(
            ["bash", "-c", f". ~/shell\n{keep}\n{command}"],
            cwd=self.home,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=120,
        )

    def expect(self, command, shown):
        printed = self.type(command).stdout
        pattern = re.escape(self.with_own_ids(shown).replace("/root/", f"{self.home}/"))
        pattern = re.sub(r"^(\\\.){3}\\\n", r"(?:.*\\n)*?", pattern, flags=re.MULTILINE)
        pattern = pattern.replace(re.escape("..."), ".*")
        pattern = re.sub(r"\d+\\ ms", r"[\\d.]+ m?s", pattern)
        for new in set(re.findall(ID, shown)) - self.ids.keys():
            pattern = pattern.replace(new, f"(?P<{new}>{ID})", 1)
            pattern = re.sub(f"(?<!<){new}", f"(?P={new})", pattern)
        found = re.fullmatch(pattern, printed)
        assert found, f"$ {command}\nThe page shows:\n{shown}\nIt printed:\n{printed}"
        self.ids |= found.groupdict()

    def follow(self, sentence, kind, text):
        if kind == "console":
            for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                self.expect(*step.split("\n", 1))
        elif kind == "sh":
            for command in text.splitlines():
                done = self.type(command)
                assert done.returncode == 0, f"$ {command}\n{done.stdout}"
        else:
            verb, path = re.search(r"(Save this as|add this to) `([^`]+)`:$", sentence).groups()
            with open(
                self.home / "tutorial" / path, "w" if verb == "Save this as" else "a"
            ) as file:
                file.write(text)


@pytest.fixture
def reader(server):
    """Its demo sends OpenRouter's requests to a mock, for the step with a real model."""
    with Node(serve=False) as node:
        demo = shutil.copytree(ROOT / "examples/demo", node.dir / "installed/demo")
        with open(demo / "config.toml", "a") as config:
            config.write(f'[providers.openrouter]\nbase_url = "{server.url}"\n')
        # Should the page lose that config, the request still goes no further than the mock.
        node.env["https_proxy"] = f"http://{server.url.split('/')[2]}"
        yield Reader(node, demo)
        if (state := node.dir / "tutorial/state").exists():
            node.env["SPLOX_STATE_DIR"] = str(state)
            node.cli("sandbox", "list")  # Starts a node, which alone can stop what is left.


def test_the_tutorial_works_as_shown(reader, server):
    assert len(BLOCKS) + 1 == PAGE.count("```") / 2
    server.expect(use(("money__dollars", {"cents": 1999})), answer("It is $19.99."))
    for block in BLOCKS:
        reader.follow(*block)
    assert server.results() == ["$19.99"]


def test_the_tutorial_installs_as_the_readme_does():
    commands = "".join(f"    {command}\n" for command in INSTALL[2].splitlines())
    assert "apt install" in commands and f"\n\n{commands}\n" in (ROOT / "README.md").read_text()
