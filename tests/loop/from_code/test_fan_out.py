"""tools.agents: fan-outs, the cap on live agents, and what a relaunched script finds again."""

import json
import textwrap
import threading

import pytest
from loop.chat_server import answer, delta, shell
from loop.from_code.desk import CONFIG, HARNESS, PRELUDE, script, statuses
from loop.obedient import do, obey
from node import Node

FLOWS = "from tools.agents import *\n"


def flows(box, source):
    return script(box, FLOWS + textwrap.dedent(source))


def in_groups(size):
    """A model that answers only when it has `size` requests at once."""
    together = threading.Barrier(size, timeout=60)

    def reply(handler):
        together.wait()
        answer("ok")(handler)

    return reply


def most_at_once(box):
    """From the runs' own times, so that it does not depend on when a request arrived."""
    runs = [run for run in box.node.json("runs", "list", "-s", box.name) if run["chat"]]
    shown = [box.node.json("runs", "show", run["run"])["events"] for run in runs]
    spans = [(events[0]["time"], events[-1]["time"]) for events in shown]
    return max(sum(start <= at < end for start, end in spans) for at, _ in spans)


def test_results_keep_their_order_and_account_for_each_hole(box):
    source = """
        found = parallel(["a", "fail", "b"], lambda text: echo(text, wait=True).output())
        try: found.complete()
        except NeedsReplan as e: replan = str(e), e.missing, isinstance(e, FlowError)
        thunks = parallel([lambda: 0, lambda: 1 / 0])
        show(found, found.pairs, found.missing, found.ok, round(found.coverage, 2), found.ledger,
             found.complete(0.5) is found, replan, thunks, type(thunks.errors[1]).__name__)
    """
    found, pairs, missing, ok, coverage, ledger, enough, replan, *thunks = flows(box, source)
    assert found == ["re: a", None, "re: b"] and pairs == [["a", "re: a"], ["b", "re: b"]]
    assert (missing, ok, coverage, enough) == (["fail"], False, 0.67, True)
    first = {
        "id": 0,
        "item": "a",
        "result": "re: a",
        "attempts": 1,
        "error": None,
        "missing": False,
    }
    assert ledger[0] == first and ledger[1]["missing"] and "no way" in ledger[1]["error"]
    assert "'fail'" in replan[0] and replan[1:] == [["fail"], True]
    assert thunks == [[0, None], "ZeroDivisionError"]


@pytest.mark.parametrize(
    "cap, work",
    [
        (3, "parallel([0, 1], lambda _: parallel(range(3), lambda _: echo('a', wait=True)))"),
        (3, "gather([echo('a') for _ in range(6)])"),
        (6, "with Pool(6): parallel(range(6), lambda _: echo('a', wait=True))"),
        (2, "set_cap(2); gather([echo('a') for _ in range(6)]); set_cap(3)"),
    ],
)
def test_the_cap_holds_on_every_path(box, server, cap, work):
    server.expect(*[in_groups(cap)] * 6)
    assert flows(box, f"{work}\nshow(get_cap())") == [3]
    assert statuses(box) == ["completed"] * 6 and most_at_once(box) == cap


def test_a_fan_out_past_the_nodes_places_queues_also_when_each_run_fans_out(box, server):
    server.expect(*[obey] * 200)
    inner = do(("ask__desk", {"prompt": "deep"}))
    code = f"async def main(): return await asyncio.gather(*map(echo.arun, [{inner!r}] * 18))\n"
    code += "show(asyncio.run(main()).count('re: deep'))"
    command = 'python3 -c "$CODE" & python3 -c "$CODE"; wait'
    assert box.sh(command, env={"CODE": PRELUDE + code}, timeout_seconds=600) == "[18]\n" * 2


def test_a_method_or_a_hook_can_call_an_agent_while_its_caller_holds_every_place(box):
    hook = """
        from splox import program
        def before(t, call):
            if call["args"] == {"prompt": "outer"}: program().echo("judge", wait=True)
    """
    tool = """
        from splox import program
        from tools.agents import Pool
        def run():
            with Pool(1): return program().echo("outer", wait=True).output()
    """
    box.edit({"hooks/tools.py": hook, "tools/one.py": tool})
    assert box.ok("one__run") == "re: outer"
    source = f"""
        class Caller(Desk):
            def relay(self, prompt: str): return echo(prompt, wait=True).output()
        with Pool(1): show(Caller()({do(("relay", {"prompt": "in"}))!r}, wait=True).output())
    """
    assert flows(box, source) == ["re: in"]


def test_a_fan_out_waits_for_room_in_the_nodes_capacity(server):
    server.expect(*[obey] * 6)
    with Node(CONFIG.format(url=server.url, more="[capacity]\nruns = 2")) as node:
        box = node.sandbox(harness=HARNESS)
        source = "with Pool(6): show(parallel('abcdef', lambda m: echo(m, wait=True).output()).ok)"
        assert flows(box, source) == [True] and most_at_once(box) <= 2


def test_gather_tells_how_each_run_ended(box):
    [[good, bad]] = flows(box, "show(gather([echo('a'), echo('fail')]))")
    assert list(good) == ["run_id", "status", "output", "chat_id"]
    assert (good["status"], good["output"], bad["status"]) == ("succeeded", "re: a", "failed")


def test_a_relaunched_script_does_not_pay_twice_and_a_finished_one_starts_afresh(box, server):
    source = """
        with capture() as runs:
            said = parallel("aab", lambda text: echo(text, wait=True).output())
            show(sorted(run.run_id for run in runs), said)
            if not os.path.exists("crashed"):
                open("crashed", "w")
                os._exit(0)
    """
    first, second, third = (flows(box, source) for _ in range(3))
    assert first == second and len({*first[0], *third[0]}) == 6 == len(server.requests)


def test_tasks_are_shown_in_the_run(box, node):
    code = FLOWS + "tasks('Audit', [{'title': 'Home\\x1b[2J', 'status': 'done'}])"
    events = box.run(do(("compute_exec", {"command": "python3", "stdin": code})))
    [board] = (event for event in events if event["type"] == "tasks")
    assert (board["board"], board["rows"][0]["status"]) == ("Audit", "done")
    shown = node.cli("runs", "show", board["run"]).stdout.decode()
    assert "    Audit\n    - " in shown and "\x1b" not in shown


def test_schema_builds_what_the_validator_reads(box):
    source = "show(schema(a=[float], b=opt(schema(c=bool)), d={'enum': [1]}, e=list[str]))"
    inner = {"type": "object", "properties": {"c": {"type": "boolean"}}, "required": ["c"]}
    [built] = flows(box, source)
    assert built["required"] == ["a", "d", "e"] and json.dumps(built["properties"]) == json.dumps(
        {
            "a": {"type": "array", "items": {"type": "number"}},
            "b": inner,
            "d": {"enum": [1]},
            "e": {"type": "array", "items": {"type": "string"}},
        }
    )


def test_a_run_that_was_rejected_or_cut_short_is_a_hole(box, server):
    box.edit(
        {"hooks/guard.py": "def on_input(t, msg): return t.Reject('No.') if msg == 'a' else msg"}
    )
    server.expect(shell("true", before=[delta(content="Let me look.")]))
    source = """
        short, said = agent("Short", model="m", provider="mock", max_iterations=1), {}
        found = parallel("ab", lambda m: said.setdefault(m, short(m, wait=True).output()))
        show(said, found, [error.status for error in found.errors])
    """
    assert flows(box, source) == [{"a": "No.", "b": ""}, [None] * 2, ["stopped", "max_iterations"]]


def test_pools_may_end_in_any_order(box):
    source = """
        first, second = Pool(5), Pool(7)
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        during = get_cap()
        second.__exit__(None, None, None)
        show(during, get_cap())
    """
    assert flows(box, source) == [7, 3]
