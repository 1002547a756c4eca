"""Budgets of runs and of tenants."""

import threading

import pytest
from loop.chat_server import DONE, answer, call, delta, refuse, shell, stream, use
from supervisor.costs.priced_node import (
    ASKS_FIRST,
    cancel_midway,
    create,
    priced_node,
    requests,
    run,
)

WORK = shell("true")


@pytest.fixture(scope="module")
def node(server):
    with priced_node(server) as running:
        yield running


@pytest.fixture(scope="module")
def box(node):
    return create(node, "dev")


def stopped(end):
    assert (end["status"], end["error"]["kind"]) == ("stopped", "budget"), end
    return end["error"]["message"]


@pytest.mark.parametrize(
    "flags, words",
    [(("--budget", "0.05"), "$0.051 of its budget of $0.05"), (("--token-budget", "300"), "321")],
)
def test_children_in_parallel_share_the_budget(server, box, flags, words):
    both = threading.Barrier(2, timeout=60)
    # Each child's command ends only after both replies are stored, so neither may ask again.
    meet = "mkdir -p m; touch m/$$; until [ $(ls m | wc -l) = 2 ]; do sleep 0.01; done"
    together = shell(meet, before=[lambda _: both.wait()])
    box.sh("rm -rf m")
    two = use(("helper", {"prompt": "a"}), ("helper", {"prompt": "b"}))
    end = run(server, box, two, together, together, flags=flags)[-1]
    assert words in stopped(end) and end["total_usage"] == requests(3)


def test_a_resumed_run_counts_what_it_spent(node, server, box):
    end = run(server, box, WORK, refuse(400), flags=("--budget", "0.03"))[-1]
    assert end["status"] == "failed"
    server.expect(WORK)
    shown = node.cli("runs", "resume", end["run"], check=False)
    assert b"$0.034 of its budget of $0.03" in shown.stderr + shown.stdout and not server.faults


def test_a_model_without_a_price_is_not_asked(node, server, box):
    for sandbox in (box, create(node, "hooked", ASKS_FIRST)):
        end = run(server, sandbox, flags=("--budget", "1", "--model", "new"))[-1]
        assert end["status"] == "failed" and not server.requests
        assert 'input_price and output_price under [models."new"]' in end["error"]["message"]
    assert "--budget takes a number above zero" in node.refusal(
        "run", "-s", "dev", "--budget", "0", "go"
    )


def test_a_provider_that_counts_no_tokens_cannot_evade_a_budget(server, box):
    uncounted = stream(*call("compute_exec", {"command": "true"}), delta("tool_calls"), DONE)
    end = run(server, box, uncounted, flags=("--budget", "0.01"))[-1]
    assert "of its budget of $0.01" in stopped(end) and len(server.requests) == 1
    assert end["usage"]["input_tokens"] == 0 and 0.01 < end["usage"]["cost"] < 1


def test_a_cancelled_reply_spends_the_budget(node, server, box):
    spent = cancel_midway(server, box, "word " * 4000, "--budget", "100")
    assert 3 < spent["cost"] < 8  # About 5,000 tokens of output.


def test_the_runs_of_an_agent_s_eval_count_for_it_and_share_its_budget(node, server):
    program = "import splox\nsplox.agent('A', model='m', provider='mock', tools=['system:harness'])"
    case = "from splox.evals import run\ndef thrice():\n    for _ in range(3): run('go')\n"
    box = create(node, "judge", {"main.py": program, "../../evals/case.py": case})
    replies = use(("harness_eval", {})), answer("a"), answer("b")
    end = run(server, box, *replies, flags=("--budget", "0.05"))[-1]
    assert "$0.051" in stopped(end)
    assert (end["usage"], end["total_usage"]) == (requests(1), requests(3))


def test_a_budget_stops_a_hook_that_keeps_asking(node, server):
    hook = {"hooks/guard.py": "def on_input(t, msg):\n    while True: t.llm(msg)\n"}
    box = create(node, "greedy", hook)
    end = run(server, box, answer("a"), answer("b"), flags=("--budget", "0.02"))[-1]
    assert "$0.034" in stopped(end)


def test_a_tenant_s_budget_stops_runs_refuses_new_ones_and_survives_a_restart(server):
    with priced_node(server, "budget = { month = 0.03 }\n") as node:
        box = create(node.client("acme"), "dev")
        assert "[clients.acme.budget]" in stopped(run(server, box, WORK, WORK)[-1])
        node.kill()
        node.start()
        acme = node.client("acme")
        assert "$0.034 of its budget of $0.03 for the month" in acme.refusal(
            "run", "-s", "dev", "go"
        )
        (budget,) = acme.json("usage")["budgets"]
        assert (budget["period"], budget["amount"], budget["spent"]) == ("month", 0.03, 0.034)
        assert node.client("beta").json("usage")["budgets"] == []
        node.config.write_text(node.config.read_text().replace("month = 0.03", "month = 1"))
        node.cli("reload")
        server.expect(answer("done"))
        acme.cli("run", "-s", "dev", "go")


def test_a_budget_that_a_reload_adds_stops_a_run_in_progress(server):
    with priced_node(server) as node:

        def add_budget(_):
            node.config.write_text(node.config.read_text() + "budget = { week = 0 }\n")
            node.cli("reload")

        box = create(node.client("acme"), "dev")
        assert "for the week" in stopped(run(server, box, shell("true", before=[add_budget]))[-1])
        node.config.write_text(node.config.read_text().replace("week = 0", 'week = "$5"'))
        assert "amount of US dollars" in node.refusal("reload")
