"""What a model is told of its sandbox, and which tools it is offered there."""

import json
from pathlib import Path

from loop.chat_server import answer, shell, use
from loop.conftest import Chat
from node import Node

STARTER = Path(__file__).parents[2] / "examples/starter"


def offered(server):
    return {tool["function"]["name"]: tool["function"] for tool in server.requests[0]["tools"]}


def test_the_prompt_gives_the_spec_and_no_path_of_the_host(node, sandbox, server):
    (node.dir / "books").mkdir()
    mounts = [f"--mount={node.dir}/books:/mnt/{to}" for to in ("ledger", "out:rw")]
    limits = ["--memory=512M", "--pids=99", "--disk=1G", "--allow=pypi.org:443"]
    chat = Chat(sandbox(*mounts, *limits, harness={}), server)
    chat.declare(system_prompt="Be brief.")
    chat.run(answer("ok"))
    [section] = server.sandbox_sections
    for fact in (
        "`user`, in /home/user",
        "/mnt/ledger (read-only), /mnt/out (writable), /home/user/harness (",
        "512 MiB of memory, 99 processes, 1 GiB of disk",
        "Files outlast this run",
        "reaches only pypi.org:443",
    ):
        assert fact in section
    assert str(node.dir) not in section


def test_the_prompt_is_the_same_in_every_round_run_start_and_fork(node, chat):
    chat.run(shell("touch f"), answer("ok"))
    sections = chat.server.sandbox_sections
    node.cli("sandbox", "stop", chat.box.name)
    node.cli("sandbox", "start", chat.box.name)
    node.cli("sandbox", "fork", chat.box.name, "same-prompt")
    for box in (chat.box, type(chat.box)(node, "same-prompt")):
        Chat(box, chat.server).run(answer("ok"))
        sections += chat.server.sandbox_sections
    assert len(sections) == 4 and len(set(sections)) == 1 and "no network" in sections[0]


def test_only_an_agent_with_sandbox_tools_is_told(chat):
    program = """
        from splox import agent
        worker = agent("Worker", model="m", provider="mock", tools=["system:compute"])
        agent("Lead", model="m", provider="mock", agents=[worker])
    """
    chat.box.edit({"programs/splox/main.py": program})
    chat.run(use(("worker", {"prompt": "dig"})), answer("dug"), answer("ok"))
    assert [bool(section) for section in chat.server.sandbox_sections] == [False, True, False]


def test_a_hook_replaces_the_section_unless_it_asks_for_it(chat):
    for answered, is_told in [
        ("{'system': t.system}", False),
        ("{'system': t.system + '\\n\\n' + t.sandbox}", True),
        ("{'system': t.request['system'] + '\\n\\nMore.'}", True),
        ("{'tool_choice': 'auto'}", True),
    ]:
        hook = {"programs/splox/hooks/context.py": f"def build(t): return {answered}"}
        chat.declare(hook, system_prompt="Base.")
        chat.run(answer("ok"))
        assert bool(chat.server.sandbox_sections[0]) == is_told, answered


def test_tools_that_cannot_work_are_offered_only_by_name(sandbox, server):
    chat = Chat(sandbox("--env", "PATH=/home/user/bin", harness={}), server)
    chat.box.exec(
        "/bin/sh", "-c", "PATH=/usr/bin; mkdir bin; ln -s /usr/bin/python3 /bin/bash bin/"
    )
    chat.declare(tools=["system:compute", "system:repo"])
    chat.run(answer("ok"))
    lacking = {"compute_computer", "compute_preview", "compute_target", "repo_status", "repo_push"}
    assert not lacking & set(offered(server))
    assert "target" not in offered(server)["compute_exec"]["parameters"]["properties"]
    assert "[gateway]" in chat.box.error("compute_preview", port=80)["message"]

    chat.box.sh("for name in git Xvfb; do /usr/bin/ln -s /usr/bin/true bin/$name; done")
    chat.declare(tools=["system:compute", "system:repo", "system:compute#compute_preview"])
    chat.run(answer("ok"))
    assert lacking - set(offered(server)) == {"compute_target", "repo_push"}


def test_the_starters_first_request_is_small(server):
    with Node(f'[providers.mock]\napi = "openai-chat"\nbase_url = "{server.url}"') as node:
        server.expect(answer("Fine."))
        node.cli("run", "--harness", STARTER, "--provider", "mock", "Fix the tests.")
    [request], [section] = server.requests, server.sandbox_sections
    assert "No file outlasts this run" in section
    # Only a host with Xvfb has a desktop.
    request["tools"] = [t for t in request["tools"] if t["function"]["name"] != "compute_computer"]
    assert len(request["tools"]) == 13
    assert len(json.dumps(request, separators=(",", ":")) + section) < 9000
