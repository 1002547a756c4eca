"""A call that runs out of time or is cancelled is stopped alone, and the tool host lives on."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext

import pytest
from node import eventually

TOOLS = """
    import asyncio, multiprocessing, os, pickle, re, subprocess, threading, time
    from time import sleep
    from tools.agents import parallel
    from tools.compute import compute_exec

    scope = "run"
    TREE = "setsid sleep 771 & sleep 771 & touch began; wait"

    def _begin():
        open("began", "w").close()

    async def _shell():
        await (await asyncio.create_subprocess_shell(TREE)).wait()

    def _fork():
        child = multiprocessing.get_context("fork").Process(target=os.system, args=(TREE,))
        child.start()
        child.join()

    def _swallow():
        while True:
            try:
                _begin()
                sleep(600)
            except BaseException:
                pass

    class Tools:
        def __init__(self):
            self.log, self.gate, self.free = [], threading.Event(), threading.Event()
            self.servers = [subprocess.Popen(["sleep", "600"])]

        def state(self):
            alive = [server.poll() is None for server in self.servers]
            return {"pid": os.getpid(), "log": self.log, "alive": alive}

        def reset(self):
            self.log.clear()
            self.gate.clear()
            subprocess.run(["rm", "-f", "began", "holding"])
            self.servers.append(subprocess.Popen(["sleep", "600"]))

        def hold(self):
            open("holding", "w").close()
            return self.gate.wait()

        def release(self, event: str = "gate"):
            getattr(self, event).set()

        def do(self, code: str):
            try:
                self.log.append("began")
                exec(code)
                self.log.append("went on")
            except Exception:
                self.log.append("caught")
            finally:
                self.log.append(compute_exec("printf unwound")["stdout"])

        async def do_async(self, code: str):
            try:
                self.log.append("began")
                await eval(code)
                self.log.append("went on")
            except Exception:
                self.log.append("caught")
            finally:
                await asyncio.sleep(0)
                self.log.append("unwound")

        async def ping(self):
            return "pong"

        def as_built_in(self):
            class Clock:
                wait = time.sleep
            Clock().wait(0)
            return pickle.loads(pickle.dumps(time.sleep)) is time.sleep, os.system("exit 3") >> 8
"""
SYNC = [
    "_begin()\nwhile True: pass",
    "_begin(); sleep(600)",
    "subprocess.run(TREE, shell=True, capture_output=True)",
    "os.system(TREE)",
    "_fork()",
    "compute_exec(TREE)",
]
ONLY_ON_THE_MAIN_THREAD = ["_begin(); self.gate.wait()", "_begin(); re.match('(a+)+b', 'a' * 99)"]
ASYNC = [
    "_begin() or asyncio.sleep(600)",
    "_begin() or sleep(600)",
    "_shell()",
    "asyncio.to_thread(compute_exec, TREE)",
]


@pytest.fixture(scope="module")
def box(node):
    return node.sandbox(harness={"tools/t.py": TOOLS})


def exists(box, path):
    """Not by a tool, which would take a lane of the host."""
    return box.exec("test", "-e", path, check=False).returncode == 0


def start(box, tool, *flags, **arguments):
    return box.node.spawn("call", "-s", box.name, *flags, tool, json.dumps(arguments))


def cancel_once_begun(box, tool, code, *flags):
    with start(box, tool, *flags, code=code) as client:
        try:
            eventually(lambda: exists(box, "began"))
        finally:
            client.kill()


@contextmanager
def main_thread_busy(box, *flags):
    """With a call that must not notice what happens to the others."""
    with start(box, "t__hold", *flags) as holder:
        try:
            eventually(lambda: exists(box, "holding"))
            yield
        finally:
            box.ok("t__release", *flags)
        assert json.loads(holder.stdout.read()) == {"ok": True, "result": True}


@pytest.mark.parametrize(
    "tool, codes, beside_another",
    [
        ("t__do", SYNC + ONLY_ON_THE_MAIN_THREAD, False),
        ("t__do", [*SYNC, "parallel([lambda: compute_exec(TREE)])"], True),
        ("t__do_async", ASYNC, True),
    ],
    ids=["alone", "beside another", "async"],
)
def test_a_cancelled_call_unwinds_and_takes_only_its_own_processes(
    box, tool, codes, beside_another
):
    pid = box.ok("t__state")["pid"]
    for code in codes:
        box.ok("t__reset")
        with main_thread_busy(box) if beside_another else nullcontext():
            cancel_once_begun(box, tool, code)
            eventually(lambda: "unwound" in box.ok("t__state")["log"])
        state = box.ok("t__state")
        assert (state["pid"], state["log"]) == (pid, ["began", "unwound"]), code
        assert all(state["alive"]), code
        eventually(lambda: not box.exec("pgrep", "-fx", "sleep 771", check=False).stdout)


def test_the_process_of_a_kept_instance_outlives_the_call_that_made_it(box):
    box.exec("rm", "-f", "began")
    cancel_once_begun(box, "t__do", "_begin(); sleep(600)", "--run", "fresh")
    eventually(lambda: "unwound" in box.ok("t__state", "--run", "fresh")["log"])
    assert box.ok("t__state", "--run", "fresh")["alive"] == [True]


def test_a_time_out_answers_timeout_error_even_for_a_call_that_cannot_be_woken(box):
    def time_out(tool):
        return box.error(tool, "--timeout", "0.5", code="self.free.wait()")

    box.ok("t__reset")
    pid = box.ok("t__state")["pid"]
    with main_thread_busy(box), ThreadPoolExecutor(2) as pool:
        for error in pool.map(time_out, ["t__do", "t__do_async"]):
            assert error["kind"] == "timeout"
            assert error["message"].startswith("TimeoutError: no answer after 0.5 s. The call was")
    assert box.ok("t__ping") == "pong"

    def all_have_unwound():
        log = box.ok("t__state")["log"]
        return log.count("began") <= log.count("unwound")

    box.ok("t__release", event="free")
    eventually(all_have_unwound)
    state = box.ok("t__state")
    assert state["pid"] == pid and set(state["log"]) <= {"began", "unwound"}


def test_a_call_that_will_not_stop_costs_a_restart(box):
    flags = "--run", "stubborn"
    box.ok("t__reset", *flags)
    pid = box.ok("t__state", *flags)["pid"]
    cancel_once_begun(box, "t__do", "_swallow()", *flags)
    eventually(lambda: not exists(box, f"/proc/{pid}"), gap=0.5)
    assert box.ok("t__state", *flags)["log"] == []


def test_the_wrapped_functions_still_act_as_built_in_ones(box):
    assert box.ok("t__as_built_in") == [True, 3]
