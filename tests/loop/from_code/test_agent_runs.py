"""AgentRun, and the keywords of a call."""

import json

import pytest
from loop.chat_server import answer, hang, refuse, shell
from loop.from_code.desk import PRELUDE, script, statuses
from loop.obedient import do
from node import eventually

WAITS = do(("compute_exec", {"command": "until [ -e go ]; do sleep 0.02; done; echo went"}))
SHAPE = "from tools.agents import opt, schema\nshape = schema(n=int, tags=opt([str]))\n"


def test_a_run_is_found_again_by_its_id_and_goes_on_by_its_chat(box, server):
    source = """
        first = echo("a", wait=True)
        again, second = AgentRun(first.run_id), echo("b", chat_id=first.chat_id)
        show(again.output(), again.status(), second.wait() is second,
             second.chat_id == first.chat_id, [(m["role"], m["text"]) for m in again.messages()])
    """
    messages = [["user", "a"], ["assistant", "re: a"]]
    assert script(box, source) == ["re: a", "succeeded", True, True, messages]
    assert [m["content"] for m in server.requests[1]["messages"]][1:] == ["a", "re: a", "b"]


def test_another_sandbox_reaches_neither_the_run_nor_its_chat(box, sandbox):
    run, chat = script(box, "run = echo('a', wait=True); show(run.run_id, run.chat_id)")
    source = f"""
        def refusal(attempt):
            try: attempt()
            except ToolError as error: return error.message
        show(refusal(lambda: AgentRun({run!r})), refusal(lambda: echo("a", chat_id={chat!r})))
    """
    first, second = script(sandbox("--harness", box.harness), source)
    assert "has no run" in first and "has no chat" in second


def test_a_run_that_was_not_waited_for_outlives_its_script_and_the_run_of_that(box, node):
    code = f"from splox import program\nrun = program().echo({WAITS!r})\nprint(repr(run.output()))"
    events = box.run(do(("compute_exec", {"command": "python3", "stdin": code})))
    [spawned] = (event for event in events if event["type"] == "agent.spawned")
    assert json.loads(events[-1]["text"])["stdout"] == "''\n"
    assert statuses(box) == ["running", "completed"]
    source = f"""
        run = AgentRun({spawned["child"]!r})
        before = run.status()
        open("go", "w")
        show(before, json.loads(run.wait().output())["stdout"])
    """
    before, output = script(box, source)
    assert before in ("starting", "working") and output == "went\n"
    assert node.json("runs", "show", spawned["child"])["parent"] == events[0]["run"]


def test_cancelling_a_run_cancels_what_its_code_has_spawned(box, node):
    code = "from splox import program; import time; program().echo('hang'); time.sleep(600)"
    message = do(("compute_exec", {"command": "python3", "stdin": code}))
    with node.spawn("run", "-s", box.name, "--json", message) as client:
        spawned = next(e for e in map(json.loads, client.stdout) if e["type"] == "agent.spawned")
        node.cli("runs", "cancel", spawned["run"])
    eventually(lambda: statuses(box) == ["cancelled"] * 2)


def test_cancel_is_safe_twice_and_a_failure_is_a_status(box):
    source = """
        slow, failed = echo("hang"), echo("fail", wait=True)
        slow.cancel(), slow.cancel(), failed.cancel()
        show(slow.wait().status(), failed.status(), failed.output(), str(failed.error()))
    """
    *states, why = script(box, source)
    assert states == ["cancelled", "failed", ""] and "no way" in why


def test_a_run_cannot_wait_for_itself(box):
    hook = "from splox import AgentRun\ndef on_input(t, msg): AgentRun(t.run_id).wait()"
    box.edit({"hooks/guard.py": hook})
    assert "waits for it" in box.run("a")[-1]["error"]["message"]


def test_a_violation_of_the_schema_is_shown_to_the_same_agent(box, server):
    fenced = 'Here:\n```json\n{"n": 100000000000000000000}\n```'
    server.expect(answer("four"), answer('{"n": 4, "tags": [1]}'), answer(fenced))
    assert script(box, SHAPE + "show(echo('count', schema=shape))") == [{"n": 10**20}]
    system, *messages = (m["content"] for m in server.requests[-1]["messages"])
    assert system.startswith("You echo.") and '"required":["n"]' in system
    assert "not valid JSON" in messages[2] and "answer.tags[0] must have the type" in messages[4]
    assert statuses(box) == ["completed"]


def test_a_schema_that_is_never_met_and_a_failure_raise_their_own_errors(box, server):
    server.expect(*[answer("{}")] * 4, refuse(400))
    source = """
from tools.agents import FlowError
def kind():
    try: echo("count", schema=shape)
    except FlowError as error: return type(error).__name__, error.text
show(kind(), kind())
"""
    assert script(box, SHAPE + source) == [["SchemaError", "{}"], ["AgentError", ""]]


def test_each_attempt_is_a_fresh_agent_that_is_told_what_went_wrong(box, server):
    server.expect(refuse(400, "first fault"), refuse(400, "second fault"), answer("ok"), hang)
    source = """
        waits = []
        time.sleep = waits.append
        show(echo("task", wait=True, attempts=9, backoff=(3, 5)).output(), waits)
    """
    assert script(box, source) == ["ok", [3, 5]]
    _, told = (message["content"] for message in server.requests[-1]["messages"])
    assert told.startswith("task") and "second fault" in told and "first fault" not in told


def test_a_workspace_is_a_worktree_whose_branch_can_be_merged(box, server):
    work = "cd /home/daytona/workspace-ui && echo hi > page && git add . && git commit -qm page"
    server.expect(shell(work), answer("made"), answer("again"))
    source = "show([echo('task', workspace='ui', wait=True).output() for _ in 'ab'])"
    assert script(box, source) == [["made", "again"]]
    told = server.requests[0]["messages"][1]["content"]
    assert "/home/daytona/workspace-ui" in told and "commit" in told and told.endswith("\n\ntask")
    assert box.sh("git -C workspace merge -q ui && cat workspace/page") == "hi\n"


@pytest.mark.parametrize("call", ["echo({!r}, wait=True)", "echo({!r}).wait()"])
def test_a_background_script_keeps_waiting_after_the_run_that_started_it_has_ended(box, call):
    started = do(("compute_exec", {"command": "touch begun; until [ -e go ]; do sleep 0.02; done"}))
    code = f"from splox import program\nprint(program().{call.format(started)}.status())"
    command = 'setsid python3 -c "$CODE" &> log & until [ -e begun ]; do sleep 0.02; done'
    end = box.run(do(("compute_exec", {"command": command, "env": {"CODE": code}})))[-1]
    assert end["status"] == "completed" and statuses(box) == ["running", "completed"]
    box.sh("touch go")
    assert eventually(lambda: box.sh("cat log")) == "succeeded\n"


def test_a_run_that_ends_before_its_call_returns_keeps_its_answer(box):
    hook = """
        from splox import AgentRun
        def after(t, result): AgentRun(result["value"]["run_id"]).wait()
    """
    box.edit({"hooks/tools.py": hook})
    assert script(box, "show(echo('a').output())") == ["re: a"]


def test_a_handle_that_is_taken_for_text_fails_loudly(box):
    assert (
        b"wait=True" in box.exec("python3", "-c", PRELUDE + "echo('a') == 'no'", check=False).stderr
    )
    guard = "import splox\nagent = splox.agent\n_judge = agent('J')\ndef before(t, call):\n"
    box.edit({"hooks/tools.py": guard + "    if 'bad' in f'{_judge(call)}': return t.Deny('no')"})
    assert "tools.py:5: A call of an agent" in box.error("compute_exec", command="true")["message"]
