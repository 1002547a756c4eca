"""compute_exec's background jobs, and compute_job."""

from node import Node, eventually


def start(box, command, **more):
    return box.ok("compute_exec", command=command, background=True, **more)["job"]


def job(box, name, action, **more):
    return box.ok("compute_job", job=name, action=action, **more)


def test_a_job_is_written_to_read_from_and_waited_for(box):
    name = start(
        box,
        'while read -r x; do echo "$x$Y$PWD"; done; echo e >&2; exit 3',
        env={"Y": "!"},
        cwd="/tmp",
    )
    job(box, name, "write", text="a\n")
    eventually(lambda: job(box, name, "read", offset=0)["output"] == "a!/tmp\n")
    running = job(box, name, "wait", timeout=0.05)
    assert (running["status"], running["exit_code"], running["output"]) == ("running", None, "")
    seen = job(box, name, "write", text="b\n", close=True)["output"]
    ended = job(box, name, "wait")
    assert (ended["status"], ended["exit_code"]) == ("exited", 3)
    assert seen + ended["output"] == "b!/tmp\ne\n"
    assert job(box, name, "read", offset=-2)["output"] == "e\n"
    assert "no longer" in box.error("compute_job", job=name, action="write", text="x")["message"]


def test_paging_loses_nothing_and_cuts_no_character(box):
    text = "x" + "🐢" * 30000
    name = start(box, "cat", stdin=text)
    pieces = [job(box, name, "wait")]
    while pieces[-1]["next_offset"] < pieces[-1]["total_bytes"]:
        assert "more output" in pieces[-1]["message"]
        pieces.append(job(box, name, "read"))
    assert "".join(piece["output"] for piece in pieces) == text


def test_a_job_that_nobody_reads_keeps_its_latest_output(box):
    ended = job(box, start(box, "head -c 100M /dev/zero; echo END"), "wait")
    assert ended["total_bytes"] == (100 << 20) + 4
    assert 90 << 20 < ended["omitted_bytes"] == ended["offset"] <= (96 << 20) + 4
    assert job(box, ended["job"], "read", offset=-5)["output"] == "\ufffdEND\n"


def test_kill_ends_every_descendant_and_no_other_job(sandbox):
    box = sandbox()
    other = start(box, "trap 'echo bye; exit 0' TERM; sleep 40 & wait")
    name = start(box, "(setsid sleep 41 &); sleep 42")
    eventually(lambda: box.sh("pgrep -cx sleep || true") == "3\n")
    killed = job(box, name, "kill")
    assert (killed["status"], killed["exit_code"]) == ("signaled", 137)
    assert box.sh("ps -C sleep -o args=") == "sleep 40\n"
    job(box, other, "kill", signal="TERM")
    assert job(box, other, "wait", offset=0)["output"] == "bye\n"


def test_the_list_keeps_running_jobs_and_the_latest_that_ended(sandbox):
    box = sandbox()
    running = start(box, "sleep 600")
    ended = [job(box, start(box, f"exit {n}"), "wait")["job"] for n in range(20)]
    last = start(box, "sleep 601")
    listed = box.ok("compute_job", action="list")["jobs"]
    assert [each["job"] for each in listed] == [running, *ended[4:], last]
    assert (listed[1]["command"], listed[1]["exit_code"]) == ("exit 4", 4)
    assert "no job" in box.error("compute_job", job=ended[0])["message"]


def test_bad_calls_are_explained(box):
    error = box.error("compute_exec", command="true", background=True, cwd="nowhere")
    assert "/home/user/nowhere" in error["message"]
    assert box.error("compute_job", action="read")["kind"] == "invalid_arguments"
    assert "no job" in box.error("compute_job", job="../shell-main")["message"]


def test_a_job_runs_as_root_if_asked_and_its_memory_limit_is_named(sandbox):
    box = sandbox("--memory", "64M")
    name = start(box, "id -un; python3 -c 'b\"m\" * (200 << 20)'", user="root")
    ended = job(box, name, "wait")
    assert (ended["status"], ended["output"][:5]) == ("oom", "root\n")


def test_jobs_and_shells_outlive_the_supervisor_and_get_sigterm_at_a_stop():
    with Node() as node:
        box = node.sandbox()
        name = start(box, "trap 'echo clean > left; exit' TERM; echo up; sleep 600 & wait")
        box.ok("compute_shell", command="keep=5")
        node.kill()
        node.start()
        eventually(lambda: job(box, name, "read", offset=0)["output"] == "up\n")
        assert box.ok("compute_shell", command="echo $keep")["stdout"] == "5\n"
        node.cli("sandbox", "stop", box.name)
        node.cli("sandbox", "start", box.name)
        assert box.sh("cat left") == "clean\n"
        assert box.ok("compute_job", action="list")["jobs"] == []
