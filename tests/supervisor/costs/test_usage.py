"""Where tokens and money show, and that each request counts once."""

import pytest
from gateway.http.gateway_node import fetch
from loop.chat_server import DONE, answer, delta, frame, refuse, shell, stream, use
from node import eventually
from prometheus_client.parser import text_string_to_metric_families
from supervisor.costs.priced_node import (
    ASKS_FIRST,
    cancel_midway,
    create,
    priced_node,
    requests,
    run,
)

DELEGATE = use(("helper", {"prompt": "help"}))
ASIDE = "splox.agent('Aside', model='m', provider='mock')"
SPAWN = f"python3 -c \"import splox; {ASIDE}('x', wait=False).wait()\""


@pytest.fixture
def node(server):
    with priced_node(server) as running:
        yield running


def by(client, what, *flags):
    return {
        group.pop(what): group for group in client.json("usage", "--by", what, *flags)["groups"]
    }


def test_a_run_shows_its_own_cost_and_that_with_its_children(node, server):
    box = create(node, "dev")
    events = run(server, box, DELEGATE, answer("a"), shell(SPAWN), answer("b"), answer("done"))
    end, reply = events[-1], next(event for event in events if event.get("role") == "assistant")
    single = {"input_tokens": 100, "output_tokens": 7, "cost": 0.017}
    assert reply["usage"] == {**single, "provider": "mock", "model": "m"}
    assert (end["usage"], end["total_usage"]) == (requests(3), requests(5))
    listed = {each["agent"]: each["total_usage"] for each in node.json("runs", "list")}
    assert listed == {"Ada": requests(5), "Helper": requests(1), "Aside": requests(1)}
    assert by(node, "agent") == {"Ada": requests(3), "Helper": requests(1), "Aside": requests(1)}
    shown = node.cli("runs", "show", end["run"]).stdout.decode().splitlines()
    for line in (shown[0], shown[-1]):
        assert "500 tokens in, 35 out · $0.085 with sub-agents" in line
    assert "$0.085" in node.cli("runs", "list").stdout.decode()


def test_an_unknown_price_is_never_zero_and_cache_hits_show(node, server):
    box = create(node, "dev")
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    usage["prompt_tokens_details"] = {"cached_tokens": 80}
    server.expect(stream(delta("stop", content="a"), frame({"choices": [], "usage": usage}), DONE))
    said = node.cli("run", "-s", box.name, "go").stdout.decode()
    assert "100 tokens in (80 cached), 7 out · $0.0098" in said
    odd = 'a"b\\c'
    end = run(server, box, answer("b"), flags=("--model", odd))[-1]
    assert "cost" not in end["usage"] and end["usage"]["unpriced_requests"] == 1
    assert "7 out · cost unknown" in node.cli("runs", "show", end["run"]).stdout.decode()
    assert "$0.0098 + unknown" in node.cli("usage").stdout.decode()
    url = node.json("status")["gateway_url"] + "/metrics"
    text = fetch(url, headers={"X-API-Key": "the-operators-key"}).data.decode()
    samples = {
        (sample.name.removeprefix("splox_model_"), sample.labels.get("model")): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert (samples["cost_dollars_total", "m"], samples["cache_read_tokens_total", "m"]) == (
        0.0098,
        80,
    )
    assert samples["unpriced_requests_total", odd] == 1
    assert ("cost_dollars_total", odd) not in samples


def test_discarded_attempts_are_counted_also_for_a_hook(node, server):
    box = create(node, "dev", ASKS_FIRST)
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    cut = stream(delta(content="a"), frame({"choices": [], "usage": usage}))
    events = run(server, box, cut, answer("asked"), cut, answer("done"))
    assert events[-1]["usage"] == requests(4)
    assert by(node, "model") == {"m": {"provider": "mock", **requests(4)}}
    assert by(node, "agent") == {"Ada": requests(4)}


def test_a_cut_or_cancelled_request_without_a_count_has_an_unknown_cost(node, server):
    box = create(node, "dev")
    end = run(server, box, refuse(503), stream(delta(content="a")), answer("done"))[-1]
    assert end["usage"] == requests(1, requests=2, unpriced_requests=1)
    unknown = {"input_tokens": 0, "output_tokens": 0, "requests": 1, "unpriced_requests": 1}
    assert cancel_midway(server, box, "a") == unknown
    assert node.json("usage")["total"] == requests(1, requests=3, unpriced_requests=2)


def test_a_summary_counts(node, server):
    memory = "context_memory={'context_tokens': 50}"
    program = f"import splox\nsplox.agent('A', model='m', provider='mock', {memory})"
    box = create(node, "dev", {"main.py": program})
    run(server, box, answer("word " * 100), flags=("--chat", "c"))
    events = run(server, box, answer("summary"), answer("done"), flags=("--chat", "c"))
    assert "summary" in [event.get("role") for event in events]
    assert events[-1]["usage"] == requests(2) and node.json("usage")["total"] == requests(3)


def test_copies_of_a_run_show_its_cost_but_are_not_counted_again(node, server):
    box = create(node, "dev")
    end = run(server, box, DELEGATE, answer("a"), answer("done"))[-1]
    forked = node.json("runs", "rewind", end["run"], "--step", "1", "--fork", "fork")
    assert node.json("runs", "show", forked["run"])["total_usage"] == requests(2)
    archive = node.cli("sandbox", "export", "dev", "-").stdout
    node.cli("sandbox", "import", "copy", "-", stdin=archive)
    imported = {
        each["agent"]: each["total_usage"] for each in node.json("runs", "list", "-s", "copy")
    }
    assert imported == {"Ada": requests(3), "Helper": requests(1)}
    assert by(node, "sandbox") == {"dev": requests(3)}


def test_usage_outlives_runs_sandboxes_and_the_supervisor(server):
    with priced_node(server, config="[retention]\nruns = 0.2\n") as node:
        run(server, create(node, "dev"), answer("done"))
        node.cli("sandbox", "rm", "dev", "--force")
        eventually(lambda: node.json("runs", "list") == [])
        node.kill()
        node.start()
        assert by(node, "sandbox", "--since", "1h") == {"dev": requests(1)}
        assert by(node, "sandbox", "--since", "2999-01-01") == {}
        assert "24h or 7d" in node.refusal("usage", "--since", "yesterday")
        assert "sandbox or tenant" in node.refusal("usage", "--by", "colour")


def test_a_tenant_sees_only_its_own(node, server):
    acme = node.client("acme")
    run(server, create(acme, "dev"), answer("done"))
    run(server, create(node, "own"), shell("true"), answer("done"))
    assert by(node, "tenant") == {None: requests(2), "acme": requests(1)}
    assert by(node, "sandbox") == {"own": requests(2), "dev@acme": requests(1)}
    assert by(acme, "sandbox") == {"dev": requests(1)}
    assert node.client("beta").json("usage")["groups"] == []
