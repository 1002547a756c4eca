"""A tenant steers its own runs over TLS, and nobody else's."""

import json

import pytest
from loop.chat_server import answer, hang, shell, stream, use
from supervisor.costs.priced_node import create, priced_node


@pytest.fixture(scope="module")
def node(server):
    withheld = f'[providers.withheld]\napi = "openai-chat"\nbase_url = "{server.url}"\n'
    with priced_node(server, config=withheld) as running:
        yield running


@pytest.fixture(scope="module")
def box(node):
    return create(node.client("acme"), "dev")


def test_only_a_runs_own_tenant_can_send_to_it(node, box, server, tmp_path):
    acme, beta = box.node, node.client("beta")
    (tmp_path / "note").write_text("attached")
    server.expect(stream(hang))
    with acme.spawn("run", "-s", "dev", "--json", "--timeout", "1h", "go") as client:
        run = json.loads(client.stdout.readline())["run"]
        assert server.hanging.wait(60)
        assert "no run" in beta.refusal("runs", "send", run, "theirs")
        assert "no run" in beta.refusal("runs", "send", "last", "theirs")
        acme.cli("runs", "send", "last", "mine", "--attach", tmp_path / "note")
        acme.cli("runs", "cancel", run)
        client.communicate(timeout=60)
    assert box.sh("cat attachments/*/note") == "attached"
    server.expect(shell("true"))
    done = acme.cli("runs", "resume", run, "--max-iterations", "1", check=False)
    assert b"its limit is 1" in done.stderr
    asked = json.dumps(server.requests[-1])
    assert "mine" in asked and "theirs" not in asked
    assert "run -s dev --chat" in acme.refusal("runs", "send", run, "late")


def test_usage_counts_sub_agents_and_undone_turns_once(box, server):
    server.expect(use(("helper", {"prompt": "help"})), *[answer("ok")] * 3)
    lines = b"one\n/undo\ntwo\n/usage\n"
    shown = box.node.cli("chat", "-s", "dev", stdin=lines).stdout.decode()
    assert "The files and the chat are back" in shown
    last, total = shown.splitlines()[-2:]
    assert last.endswith("100 tokens in, 7 out · $0.017")
    assert total.startswith("2 turns") and total.endswith("400 tokens in, 28 out · $0.068")


def test_a_chat_cannot_change_to_a_provider_that_was_not_granted(box, server):
    server.expect(answer("ok"))
    done = box.node.cli("chat", "-s", "dev", stdin=b"/model withheld/m\ngo\n", check=False)
    assert done.returncode == 1 and b"withheld" in done.stderr
    assert server.requests == []
