"""Imported harnesses on a real node."""

import pytest
from imports import EXAMPLES, Imported
from loop.chat_server import answer, shell, use
from node import Node, eventually

MOCK = ("--provider", "mock", "--model", "m")


@pytest.fixture(scope="module")
def node(server):
    with Node(f'[providers.mock]\napi = "openai-chat"\nbase_url = "{server.url}"') as running:
        yield running


def offered(request):
    return {t["function"]["name"]: t["function"]["description"] for t in request.get("tools", [])}


@pytest.mark.parametrize(
    "example, default", [("ninetrix", "editor"), ("bos", "main"), ("openprogram", "main")]
)
def test_each_example_passes_the_check_and_answers(node, server, tmp_path, example, default):
    made = Imported(tmp_path, EXAMPLES / example)
    assert node.json("harness", "check", made.dir) == {"ok": True, "problems": []}
    spec = node.json("agent", "show", "--harness", made.dir)
    assert (spec["name"], spec["agents"]) == (default, made.sub_agents(default))
    server.expect(answer("Hello."))
    assert node.lines("run", "--harness", made.dir, *MOCK, "Hi.")[-1]["text"] == "Hello."
    assert server.requests[0]["messages"][0]["content"].startswith(made[default]["system_prompt"])


def test_tools_and_sub_agents_of_bos(node, server, tmp_path):
    made = Imported(tmp_path, EXAMPLES / "bos")
    server.expect(use(("researcher", {"prompt": "Look."})), answer("Seen."), answer("Done."))
    assert node.lines("run", "--harness", made.dir, *MOCK, "Go.")[-1]["text"] == "Done."
    lead, researcher = map(offered, server.requests[:2])
    assert {"compute_edit", "memory_save", "writer"} < set(lead)
    assert "compute_write_file" not in lead
    assert "Search before you read a whole file." in lead["compute_grep"]
    assert set(researcher) == {"compute_read_file", "compute_grep"}
    assert server.results() == ["Seen."]


def test_ninetrix_thinks_asks_and_keeps_its_sandbox(node, server, tmp_path):
    made = Imported(tmp_path, EXAMPLES / "ninetrix")
    node.cli("sandbox", "rm", "editor", check=False)
    server.expect(answer("A plan."), shell("echo approved > ~/proof"), answer("Done."))
    message = "Write the digest, and make this message long enough to think about."
    with node.spawn("run", "--harness", made.dir, *MOCK, message) as run:
        [waiting] = eventually(
            lambda: [r for r in node.json("runs", "list") if r["status"] == "waiting"]
        )
        node.cli("runs", "approve", waiting["run"])
        assert b"Done." in run.communicate(timeout=60)[0]
    assert "Decide what the reader needs" in str(server.requests[0])
    assert node.cli("exec", "-s", "editor", "--", "cat", "proof").stdout == b"approved\n"
    node.cli("sandbox", "rm", "editor")


def test_collaborators_call_each_other(node, server, tmp_path):
    source = "agents: {a: {collaborators: [b]}, b: {collaborators: [a]}}"
    made = Imported(tmp_path, {"agentfile.yaml": source})
    assert node.json("harness", "check", made.dir) == {"ok": True, "problems": []}
    calls = [use((name, {"prompt": "You."})) for name in "ba"]
    server.expect(*calls, *map(answer, ("1", "2", "3")))
    assert node.lines("run", "--harness", made.dir, *MOCK, "Go.")[-1]["text"] == "3"
    assert [set(offered(request)) for request in server.requests[:3]] == [{"b"}, {"a"}, {"b"}]


def test_search_is_offered_where_the_node_has_it(server, tmp_path):
    made = Imported(tmp_path, {"agentfile.yaml": "agents: {a: {tools: [web_search]}}"})
    config = f"""
        providers.mock = {{ api = "openai-chat", base_url = "{server.url}" }}
        packages.search.searxng_url = "{server.url}"
    """
    server.expect(answer("Hello."))
    with Node(config) as searching:
        searching.cli("run", "--harness", made.dir, *MOCK, "Hi.")
    assert set(offered(server.requests[0])) == {"search"}
