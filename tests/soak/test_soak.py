"""A short soak, and the faults that its audit must notice."""

import json
import shutil
import subprocess

import host
import pytest
from node import BINARY, ROOT, eventually

from soak.audit import Audit
from soak.clients import Clients
from soak.target import Fault, Target


def test_a_short_soak_loses_and_leaks_nothing():
    plan = ["--lives", "100", "--calls", "1000", "--kills", "5"]
    done = subprocess.run([ROOT / "scripts/soak", *plan], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    did = json.loads(done.stdout.splitlines()[-1])
    assert did["named lives"] + did["ephemeral lives"] >= 100 and did["calls"] >= 1000
    assert did["writes read back"] >= did["calls"] - did["ephemeral lives"]
    assert did["kills"] == 5 and did["requests cut off"] > 0


@pytest.fixture(scope="module")
def audit():
    target = Target(BINARY)
    try:
        yield Audit(Clients(target), target.supervisor.pid, patience=0)
    finally:
        target.shut_down()
        shutil.rmtree(target.dir)


def test_the_audit_notices_each_kind_of_leak(audit):
    extra = audit.clients.create("extra", has_harness=False)
    with pytest.raises(Fault) as fault:
        audit.check_census()
    audit.clients.remove(extra.sandbox)
    kinds = {line.split(":")[0].strip() for line in str(fault.value).splitlines()[1:]}
    assert kinds == {"process", "fd", "mount", "cgroup", "loop device", "file"}


def test_the_audit_notices_one_stray_process_in_a_sandbox_that_stays(audit):
    pid = audit.residents[0].shell("tail -f /dev/null >/dev/null 2>&1 & echo $!")
    eventually(lambda: host.running(audit.target, "tail -f /dev/null"))
    with pytest.raises(Fault, match=r"process: 1 more in \w+: tail"):
        audit.check()
    audit.residents[0].shell(f"kill {pid}")


@pytest.mark.parametrize(
    "damage, complaint", [("sed -i 1d", "lost 1 acknowledged"), ("sed -i 1p", "1 writes twice")]
)
def test_the_audit_notices_a_lost_or_repeated_write(audit, damage, complaint):
    audit.residents[1].shell(f"cp journal kept; {damage} journal")
    with pytest.raises(Fault, match=complaint):
        audit.check()
    audit.residents[1].shell("mv kept journal")


def test_the_audit_notices_a_lost_run(audit):
    audit.clients.run_agent(audit.residents[2])
    [run] = audit.clients.completed_runs
    host.query(audit.target, "UPDATE runs SET status = 'failed' WHERE id = ?", run)
    with pytest.raises(Fault, match="1 completed runs are not recorded"):
        audit.check()
    audit.clients.completed_runs.clear()


def test_a_failure_without_a_kill_is_a_fault(audit):
    with pytest.raises(Fault, match="no kill to excuse it"):
        audit.residents[0].shell("false")


def test_the_audit_notices_a_sandbox_that_lost_its_processes(audit):
    audit.clients.change("plain", "stop", "start")
    with pytest.raises(Fault, match="sandboxes lost: .*plain"):
        audit.check()
