"""A slow command's result wakes the agent."""

import json

from loop.chat_server import answer, delta, ending, stream, use
from loop.test_runs import finish, start
from node import eventually

GATE = "until [ -e go ]; do sleep 0.02; done"


def count_callers(job="job-[0-9]*"):
    return f"grep -c ' 03 .*/{job}/socket' /proc/net/unix || true"


def slow(command, **more):
    return use(("compute_exec", {"command": command, "timeout_seconds": 0.05, **more}))


def jobs(box):
    return box.ok("compute_job", action="list")["jobs"]


def next_job(box):
    earlier = box.ok("compute_exec", command="true", background=True)["job"]
    return f"job-{int(earlier.removeprefix('job-')) + 1}"


def wait_for_last_job(box):
    return box.ok("compute_job", job=jobs(box)[-1]["job"], action="wait")


def let_end(box):
    """Runs in the midst of a model's reply. An operator's look does not count as the run's."""

    def step(_):
        box.sh("touch go")
        assert wait_for_last_job(box)["status"] != "running"

    return step


def wake_ups(chat):
    """The results that the model's last request has as messages."""
    texts = [m["content"] for m in chat.server.requests[-1]["messages"] if m["role"] == "user"]
    return [json.loads(text[text.index("{") :]) for text in texts if "operation_id" in text]


def until_it_waits(client):
    for line in client.stdout:
        if json.loads(line)["type"] == "run.waiting":
            return
    raise AssertionError("the run did not wait")


def test_a_model_that_has_stopped_is_woken_with_the_whole_result(chat):
    command = f"echo early; {GATE}; echo late; echo oops >&2; exit 3"
    client, _ = start(chat, slow(command), answer("waiting"), answer("done"))
    until_it_waits(client)
    chat.box.sh("touch go")
    assert finish(client)[-1]["text"] == "done"
    [running], [ended] = map(json.loads, chat.server.results()), wake_ups(chat)
    assert running["status"] == "running" and "no need to poll" in running["message"]
    assert ended.pop("duration_ms") >= running["duration_ms"]
    assert ended == {
        "operation_id": running["operation_id"],
        "success": False,
        "cause": "nonzero_exit",
        "status": "exited",
        "exit_code": 3,
        "stdout": "early\nlate\n",
        "stderr": "oops\n",
        "omitted_bytes": 0,
    }


def test_a_model_that_waits_with_compute_job_is_not_told_again(chat):
    job = next_job(chat.box)
    wait = ("compute_job", {"job": job, "action": "wait"})
    # The job's callers are then the run, which waits for its result, and compute_job.
    both_wait = f'until [ "$({count_callers(job)})" -ge 2 ]; do sleep 0.02; done'
    release = ("compute_exec", {"command": f"({both_wait}; touch go) &"})
    end = chat.run(slow(GATE), use(release, wait), answer("done"))
    assert (end["text"], wake_ups(chat)) == ("done", [])
    assert json.loads(chat.server.results()[-1])["exit_code"] == 0


def test_nor_is_one_that_reads_a_result_which_was_already_on_its_way(chat):
    read = use(("compute_job", {"job": next_job(chat.box)}), before=[let_end(chat.box)])
    end = chat.run(slow(GATE), read, answer("done"))
    assert (end["text"], wake_ups(chat)) == ("done", [])


def test_a_command_that_code_started_wakes_the_model_whoever_else_has_looked(chat):
    code = f"from tools.compute import *\ncompute_exec('{GATE}; echo inner', timeout_seconds=0.05)"
    stop = stream(let_end(chat.box), delta(content="waiting"), *ending("stop"))
    end = chat.run(use(("compute_python", {"code": code})), stop, answer("done"))
    assert end["text"] == "done" and [each["stdout"] for each in wake_ups(chat)] == ["inner\n"]


def test_the_agents_limit_kills_it_later_and_the_model_is_told(chat):
    chat.declare(tool_timeout=2)
    chat.run(slow("echo begun; sleep 600"), answer("waiting"), answer("done"))
    [ended] = wake_ups(chat)
    assert (ended["cause"], ended["exit_code"], ended["stdout"]) == ("timeout", 124, "begun\n")


def test_the_after_hook_sees_the_late_result_too(chat):
    hook = """
        def after(t, result):
            if result["value"]["status"] != "running":
                return t.Replace("withheld: " + result["args"]["command"][-6:])
    """
    chat.declare({"programs/splox/hooks/tools.py": hook})
    stop = stream(let_end(chat.box), delta(content="waiting"), *ending("stop"))
    chat.run(slow(GATE + "; id -un"), stop, answer("done"))
    assert chat.server.requests[-1]["messages"][-1]["content"].endswith("\nwithheld: id -un")


def test_it_outlives_a_cancelled_run(chat, node):
    client, run = start(chat, slow(GATE + "; echo late"), answer("waiting"))
    until_it_waits(client)
    eventually(lambda: chat.box.sh(count_callers()) == "1\n")
    node.cli("runs", "cancel", run)
    assert finish(client)[-1]["status"] == "cancelled"
    assert [job["status"] for job in jobs(chat.box)] == ["running"]
    eventually(lambda: chat.box.sh(count_callers()) == "0\n")
    chat.box.sh("touch go")
    assert wait_for_last_job(chat.box)["output"] == "late\n"


def test_a_run_that_is_resumed_after_a_restart_still_gets_the_result(chat, node):
    client, run = start(chat, slow(GATE + "; echo late"), answer("waiting"))
    until_it_waits(client)
    node.kill()
    finish(client)
    node.start()
    let_end(chat.box)(None)
    chat.server.expect(answer("waiting"), answer("done"))
    node.cli("runs", "resume", run)
    assert [each["stdout"] for each in wake_ups(chat)] == ["late\n"]
