"""A command that outlasts its compute_exec, for a caller that has no model to wake."""

import json

import host
from node import Node, eventually


def until(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


def start(box, command, *flags, **more):
    result = box.ok("compute_exec", *flags, command=command, **{"timeout_seconds": 0.05, **more})
    assert result["status"] == "running", result
    return result["operation_id"]


def job(box, name, action, *flags, **more):
    return box.ok("compute_job", *flags, job=name, action=action, **more)


def test_it_goes_on_and_compute_job_has_all_its_output(box):
    command = f"seq 30000; {until('go')}; cat >&2; exit 3"
    running = box.ok("compute_exec", command=command, stdin="año\n", timeout_seconds=0.3)
    assert (running["status"], running["cause"]) == ("running", "running")
    assert running["success"] is None and running["exit_code"] is None
    name = running["operation_id"]
    assert f'job="{name}"' in running["message"] and "message" not in running["message"]
    eventually(lambda: job(box, name, "read", offset=-6)["output"] == "30000\n")
    [listed] = (
        each for each in box.ok("compute_job", action="list")["jobs"] if each["job"] == name
    )
    assert (listed["command"], listed["status"]) == (command, "running")
    box.sh("touch go")
    pieces = [job(box, name, "wait", offset=0)]
    while pieces[-1]["next_offset"] < pieces[-1]["total_bytes"]:
        pieces.append(job(box, name, "read"))
    printed = "".join(f"{n}\n" for n in range(1, 30001)) + "año\n"
    assert "".join(piece["output"] for piece in pieces) == printed
    assert (pieces[0]["status"], pieces[0]["exit_code"]) == ("exited", 3)
    assert pieces[0]["duration_ms"] >= running["duration_ms"]


def test_a_command_that_ends_as_its_wait_does_loses_nothing(box):
    code = """if True:
        from tools.compute import compute_exec, compute_job
        for n in range(40):
            result = compute_exec(f"echo {n}; exit {n}", timeout_seconds=0.0001 * 1.2**n)
            if result["status"] == "running":
                result = compute_job(result["operation_id"], "wait")
            assert (result.get("output") or result["stdout"], result["exit_code"]) == (f"{n}\\n", n)
    """
    box.exec("python3", "-c", code)
    assert len(box.ok("compute_job", action="list")["jobs"]) <= 17


def test_kill_ends_every_descendant(node, box):
    name = start(box, "(setsid sleep 961 &); sleep 962")
    eventually(lambda: host.running(node, "sleep 961") and host.running(node, "sleep 962"))
    assert "no longer" in box.error("compute_job", job=name, action="write", text="x")["message"]
    assert job(box, name, "kill")["status"] == "signaled"
    assert not host.running(node, "sleep 961") and not host.running(node, "sleep 962")
    assert '"job" in place of' in box.error("compute_job", operation_id=name)["message"]


def test_a_timeout_or_a_callers_limit_still_kills_it_but_no_background_job(node, box):
    server = box.ok("compute_exec", "--timeout", "2", command="sleep 963", background=True)["job"]
    own = start(box, "(setsid sleep 964 &); sleep 965", timeout=2)
    callers = start(box, "sleep 966", "--timeout", "2")
    for name in own, callers:
        ended = job(box, name, "wait", "--timeout", "100")
        assert (ended["status"], ended["exit_code"]) == ("timeout", 124)
        assert "time limit of 2 s" in ended["message"]
    assert not host.running(node, "sleep 964")
    assert job(box, server, "read")["status"] == "running"


def test_a_timeout_that_comes_first_kills_within_the_call(box):
    result = box.ok("compute_exec", command="sleep 967", timeout=0.05, timeout_seconds=0.05)
    assert (result["success"], result["cause"], result["status"]) == (False, "timeout", "timeout")


def test_its_memory_limit_is_named(sandbox):
    box = sandbox("--memory", "64M")
    name = start(box, until("go") + "; python3 -c 'b\"m\" * (200 << 20)'")
    box.sh("touch go")
    ended = job(box, name, "wait")
    assert ended["status"] == "oom" and "64 MiB" in ended["message"]


def test_many_become_jobs_at_once_and_each_has_its_own(sandbox):
    box = sandbox()
    code = """if True:
        import json
        from concurrent.futures import ThreadPoolExecutor
        from tools.compute import compute_exec
        def start(n):
            return compute_exec(f"exec sleep 9{n}0", timeout_seconds=0.05)["operation_id"]
        print(json.dumps(list(ThreadPoolExecutor(20).map(start, range(20)))))"""
    names = json.loads(box.exec("python3", "-c", code).stdout)
    listed = {each["job"]: each["command"] for each in box.ok("compute_job", action="list")["jobs"]}
    assert (
        listed == {name: f"exec sleep 9{n}0" for n, name in enumerate(names)} and len(listed) == 20
    )


def test_it_outlives_a_pause_and_the_supervisor_and_gets_sigterm_at_a_stop():
    with Node() as node:
        box = node.sandbox()
        name = start(box, f"echo before; {until('go')}; echo after")
        start(box, "trap 'echo clean > left; exit' TERM; touch up; sleep 600 & wait")
        node.cli("sandbox", "pause", box.name)
        node.cli("sandbox", "resume", box.name)
        node.kill()
        node.start()
        box.sh(f"touch go; {until('up')}")
        ended = job(box, name, "wait")
        assert (ended["exit_code"], ended["output"]) == (0, "before\nafter\n")
        node.cli("sandbox", "stop", box.name)
        node.cli("sandbox", "start", box.name)
        assert box.sh("cat left") == "clean\n"


def test_a_name_from_before_a_stop_does_not_reach_a_new_job(sandbox):
    box = sandbox()
    before = start(box, "sleep 600")
    for step in "stop", "start":
        box.node.cli("sandbox", step, box.name)
    start(box, "sleep 600")
    assert "there is no job" in box.error("compute_job", job=before, action="kill")["message"]
