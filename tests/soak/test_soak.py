"""A short soak, and the faults that its audit must notice."""

import json
import shutil
import subprocess

import host
import pytest
from node import BINARY, ROOT, eventually

from soak import disks
from soak.audit import Audit
from soak.clients import Clients
from soak.target import Fault, Target
from soak.writer import Work, Writer, create_sandbox


def soak(*plan):
    done = subprocess.run([ROOT / "scripts/soak", *plan], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    reports = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return {report["part"]: report for report in reports}


def test_a_short_soak_loses_and_leaks_nothing():
    plan = ["--lives", "100", "--calls", "1000", "--kills", "5"]
    parts = soak(*plan, "--spells", "1", "--store", "512", "--absence", "1")
    did, filled = parts["kills"], parts["store"]
    assert did["named lives"] + did["ephemeral lives"] >= 100 and did["calls"] >= 1000
    assert did["writes read back"] >= did["calls"] - did["ephemeral lives"]
    assert did["kills"] == 5 and did["requests cut off"] > 0
    assert filled["spells without a supervisor"] == filled["disks out of inodes"] == 1
    assert filled["disks checked"] == 8 and filled["bytes read back"] > 64 << 20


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


def test_the_audit_notices_a_wrong_byte_and_a_damaged_disk(audit):
    target = audit.target
    name = create_sandbox(target, "damaged", "--disk", "16M")
    earlier = None
    for size in (9000, 5000):
        earlier = Writer(target, name, Work(size, file_bytes=4000, call_bytes=3000), earlier)
        earlier.go()
        eventually(earlier.has_ended)
    assert earlier.verify(name) == 5000
    for damage, complaint in [("rm data/2", "byte 8000 is neither"), ("cp data/1 data/0", "lost")]:
        target.ask("exec", "-s", name, "--", *damage.split())
        with pytest.raises(Fault, match=complaint):
            earlier.verify(name)

    target.ask("sandbox", "stop", name)
    assert disks.check_disks(target, name) == 1
    for damage, complaint in [("clri <11>", "e2fsck finds"), ("ssv error_count 1", "had errors")]:
        subprocess.run(["debugfs", "-wR", damage, *disks.images(target, name)], check=True)
        with pytest.raises(Fault, match=complaint):
            disks.check_disks(target, name)
