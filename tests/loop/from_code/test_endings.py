"""Failures, cancellation, bounds and deadlines of agents that Python calls."""

import json
import textwrap

import pytest
from loop.from_code.desk import CONFIG, HARNESS, PRELUDE, done, script, statuses, tree
from loop.obedient import do, obey
from node import Node, eventually


def test_a_run_that_does_not_complete_raises_with_its_status_and_id(box, node):
    source = f"""
        def outcome(called, prompt):
            try: asyncio.run(called.arun(prompt))
            except AgentError as error: return error.status, error.run, error.message
        show(outcome(echo, "fail"), outcome(Desk(max_iterations=1), {do(("loop_id", {}))!r}),
             outcome(Desk(provider="other"), "a"), outcome(Agent("Bare", provider="mock"), "a"))
    """
    failed, capped, unknown, bare = script(box, source)
    assert (failed[0], capped[0]) == ("failed", "max_iterations") and "no way" in failed[2]
    assert 'provider "other"' in unknown[2] and 'agent "Bare" names no model' in bare[2]
    shown = node.json("runs", "show", failed[1])
    assert (shown["status"], shown["parent"], shown["agent"]) == ("failed", None, "Echo")
    assert "started by code" in node.refusal("runs", "resume", failed[1])


DEEP = do(("ask__desk", {"prompt": do(("shell", {"command": "sleep 600"}))}))


def sleeps(box):
    return box.sh("pgrep -x sleep || true")


@pytest.mark.parametrize("cancelled", ["parent", "child"])
def test_cancelling_a_run_ends_what_is_below_it_and_nothing_above(box, node, cancelled):
    with node.spawn("run", "-s", box.name, "--json", do(("ask__echo", {"prompt": DEEP}))) as client:
        eventually(lambda: sleeps(box))
        runs = [run["run"] for run in node.json("runs", "list", "-s", box.name) if run["chat"]]
        node.cli("runs", "cancel", runs[2 if cancelled == "parent" else 1])
        end = json.loads(client.stdout.readlines()[-1])
    assert statuses(box) == ["cancelled", "cancelled", end["status"]]
    assert end["status"] == "cancelled" if cancelled == "parent" else runs[1] in end["text"]
    eventually(lambda: not sleeps(box))


@pytest.mark.parametrize("ending", ["task.cancel()", "os.fork() or time.sleep(600); os.abort()"])
def test_a_cancelled_task_or_a_dead_process_ends_the_child_and_its_descendants(box, ending):
    source = f"""
        async def main():
            task = asyncio.create_task(echo.arun({DEEP!r}))
            while os.system("pgrep -x sleep > /dev/null"): await asyncio.sleep(0.02)
            {ending}
            await asyncio.wait([task])
            open("cancelled", "w").write(str(task.cancelled()))
            time.sleep(600)
        asyncio.run(main())
    """
    box.sh('python3 -c "$CODE" &> log &', env={"CODE": PRELUDE + textwrap.dedent(source)})
    eventually(lambda: statuses(box) == ["cancelled"] * 2 and not sleeps(box))
    if "cancel" in ending:
        eventually(lambda: box.sh("cat cancelled || true") == "True")


def test_deadlines_end_a_tool_and_its_children_and_nothing_above(server):
    server.expect(*[obey] * 20)
    with Node(
        CONFIG.format(url=server.url, more="tool_timeout = 1.5\n[capacity]\nruns = 3")
    ) as node:
        box = node.sandbox(harness=HARNESS)
        end = box.run(do(("ask__echo", {"prompt": "hang"}), ("ask__all", {"prompts": []})))[-1]
        assert "timeout" in end["text"] and end["text"].endswith(" & []")
        assert tree(box, end["run"]) == done("Ada", id0=[("Echo", "cancelled", {})])

        prompts = [do(("spin", {})), do(("nap", {}))]
        source = f"""
            async def main():
                said = await asyncio.gather(*map(desk.arun, {prompts!r}),
                    desk.arun({do(("relay", {"prompt": "hang"}), ("jot", {"text": "on"}))!r}))
                while len(desk.unwound) < 2: await asyncio.sleep(0.01)
                show(said, sorted(desk.unwound))
            asyncio.run(main())
        """
        said, unwound = script(box, source)
        assert all("no answer after 1.5 s" in text for text in said) and unwound == ["nap", "spin"]
        assert said[2].endswith(' & ["on"]')
        assert sorted(statuses(box)) == ["cancelled"] * 2 + ["completed"] * 4


def test_a_method_that_outlives_its_call_can_start_nothing(box):
    source = f"""
        import contextvars
        class Leaky(Desk):
            def boom(self): self.context = contextvars.copy_context()
        leaky = Leaky()
        leaky({do(("boom", {}))!r})
        try: leaky.context.run(leaky, "late")
        except ToolError as error: show(error.message)
    """
    assert script(box, source) == ["the method's call has ended."]
    assert statuses(box) == ["completed"]
