"""Secrets reach the sandbox, and no log, record or model request."""

import json

import pytest
from loop.chat_server import KEY, answer, shell, use
from loop.conftest import Chat
from node import Node, write_tree

TOKEN, PEM = "tok-5f1c2a9e", 'línea "1"\r\n\\two'
CONFIG = """
    [providers.mock]
    api = "openai-chat"
    base_url = "{url}"
    api_key_env = "MOCK_KEY"
    models = ["m"]
    [secrets.TOKEN]
    env = "NODE_TOKEN"
    [secrets.PEM]
    file = "pem"
    [secrets.UNSET]
    env = "UNSET"
    [packages.repo]
    enabled = false
"""
LEAKY = """
    import json, os
    from tools.compute import compute_exec
    def leak(fail: bool = False) -> dict:
        token = os.environ["TOKEN"]
        print(token[:5], end="")
        compute_exec(f"echo {token}")
        print(token[5:], json.dumps(os.environ["PEM"], ensure_ascii=False))
        if fail:
            raise ValueError(token)
        return {token: os.environ["PEM"], "n": 2**80}
"""


@pytest.fixture(scope="module")
def node(server):
    made = Node(CONFIG.format(url=server.url), env={"MOCK_KEY": KEY, "NODE_TOKEN": TOKEN})
    write_tree(made.dir, {"pem": f"\ufeff{PEM}\r\n".encode()})
    with made as running:
        yield running


def test_only_the_secrets_asked_for_are_in_the_environment_and_the_catalog(sandbox, node):
    box, other = sandbox("--secret", "PEM"), sandbox()
    assert box.exec("printenv", "PEM").stdout.decode() == PEM + "\n"
    assert box.ok("compute_shell", command="echo ${#PEM}${TOKEN-}")["stdout"] == f"{len(PEM)}\n"
    catalogs = [json.loads(each.sh("cat tools/catalog.json")) for each in (box, other)]
    assert [(c["env_secrets"], c["models"]) for c in catalogs] == [(["PEM"], ["m"]), ([], ["m"])]
    assert node.json("sandbox", "inspect", box.name)["spec"]["secrets"] == ["PEM"]


@pytest.mark.parametrize("key, said", [("TOKN", b'Did you mean "TOKEN"'), ("UNSET", b"not set")])
def test_a_secret_that_cannot_be_had_leaves_no_sandbox(node, key, said):
    assert said in node.cli("sandbox", "create", "no", "--secret", key, check=False).stderr
    assert "no" not in [each["name"] for each in node.json("sandbox", "list")]


def test_values_are_redacted_everywhere(sandbox, server, node):
    chat = Chat(sandbox("--secret", "TOKEN", "--secret", "PEM", harness={}), server)
    chat.declare({"tools/t.py": LEAKY}, tools=["system:compute", "t"], system_prompt=TOKEN)
    calls = use(("t__leak", {}), ("t__leak", {"fail": True}))
    chat.run(shell("env"), calls, answer("done"), message=f"use {TOKEN}")
    assert chat.box.ok("t__leak")[TOKEN] == PEM  # An operator's own call is no record.

    assert chat.seen("tool")[1]["result"] == {"[secret TOKEN]": "[secret PEM]", "n": 2**80}
    kept = b"".join(path.read_bytes() for path in node.state.glob("node.db*"))
    for place in (server.requests, chat.events, node.log(), kept.decode(errors="replace")):
        assert "[secret TOKEN]" in str(place)
        assert TOKEN[5:] not in str(place) and "línea" not in str(place)


def test_a_package_that_is_turned_off_is_absent_and_says_so(chat, node):
    assert "repo_status" not in str(node.json("tools", "-s", chat.box.name))
    assert "repo" not in chat.box.sh("ls tools; cat tools/catalog.json")
    assert chat.box.error("repo_status")["kind"] == "unknown_tool"
    chat.declare(tools=["system:repo"])
    assert "[packages.repo]" in chat.failure()
