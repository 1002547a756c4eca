"""`sandbox update`, and a fork with a SPEC."""

import pytest
from node import Node, Sandbox
from remote.tls_node import TlsNode

HUNGRY = "python3 -c \"b = b'm' * (200 << 20)\""
SIZE = "df -m --output=size ~ | tail -1"


@pytest.fixture(scope="module")
def node():
    with Node('[secrets.KEY]\nenv = "VALUE"', env={"VALUE": "a-long-secret"}) as running:
        yield running


def update(box, *flags):
    return box.node.json("sandbox", "update", box.name, *flags)


def restart(box):
    for verb in "stop", "start":
        box.node.cli("sandbox", verb, box.name)


def test_limits_change_while_processes_go_on_and_last(node, sandbox):
    box = sandbox("--memory", "64M", "--pids", "20")
    job = box.ok("compute_exec", command="sleep 600", background=True)["job"]
    many = "for i in $(seq 40); do sleep 1 & done; wait"
    assert box.ok("compute_exec", command=HUNGRY)["status"] == "oom"
    assert update(box, "--memory", "512M", "--pids", "100", "--cpus", "0.5")["pending"] == []
    assert box.ok("compute_exec", command=f"{HUNGRY} && {many}")["stderr"] == ""
    assert "50000" in box.sh("cat /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu/cpu.cfs_quota_us; true")
    assert box.ok("compute_job", job=job)["status"] == "running"
    node.kill()
    node.start()
    box.sh(HUNGRY)
    update(box, "--memory", "64M")
    assert "64 MiB" in box.ok("compute_exec", command=HUNGRY)["message"]


def test_a_memory_limit_below_the_use_is_refused_and_kills_nothing(node, sandbox):
    box = sandbox()
    box.ok("compute_python", code="held = b'm' * (200 << 20)")
    assert "memory" in node.refusal(
        "sandbox", "update", box.name, "--memory", "64M", "--env", "A=1"
    )
    assert (box.info()["spec"]["memory_bytes"], box.info()["spec"]["env"]) == (2 << 30, {})
    assert "209715200" in str(box.ok("compute_python", code="len(held)"))


def test_the_disk_grows_with_its_files_and_so_does_an_earlier_checkpoint(node, sandbox):
    box = sandbox("--disk", "64M")
    digest = box.sh("head -c 20M /dev/urandom > f; md5sum f")
    node.cli("checkpoint", "create", box.name, "small")
    assert update(box, "--disk", "300M")["pending"] == []
    assert box.sh("head -c 150M /dev/zero > big && md5sum f") == digest
    box.ok("compute_exec", command="sleep 600", background=True)
    assert update(box, "--disk", "20G")["pending"] == ["--disk"] and int(box.sh(SIZE)) < 300
    node.cli("checkpoint", "restore", box.name, "small")
    assert int(box.sh(SIZE)) > 19000 and box.sh("md5sum f") == digest
    assert "cannot shrink" in node.refusal("sandbox", "update", box.name, "--disk", "1G")


def test_variables_secrets_and_mounts_are_added_and_taken_away(node, sandbox, tmp_path):
    (tmp_path / "f").write_text("mounted\n")
    box = sandbox("--env", "A=1", "--env", "B=2")
    flags = "--env", "B=3", "--secret", "KEY", "--mount", f"{tmp_path}:~/m"
    assert b"--mount at its next start" in node.cli("sandbox", "update", box.name, *flags).stdout
    assert box.sh("echo $A $B ${#KEY}; ls ~") == "1 3 13\ntools\n"
    restart(box)
    assert box.sh("cat m/f") == "mounted\n" and "KEY" in box.sh("cat tools/catalog.json")
    update(box, "--unset", "A", "--unset", "KEY", "--unmount", "~/m")
    restart(box)
    assert box.sh('echo "$A$KEY"; ls m') == "\n"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "say what to change"),
        (["--user", "root"], "keeps its user"),
        (["--workdir", "/opt"], "keeps its working directory"),
        (["--harness-git", "/absent"], "--harness"),
        (["--secret", "ABSENT"], "ABSENT"),
        (["--volume", "absent:/v"], 'no volume "absent"'),
        (["--mount", "/absent:/m"], "cannot mount"),
        (["--unmount", "/m"], "no mount or volume"),
        (["--unset", "A"], "no variable"),
    ],
)
def test_a_refused_update_changes_nothing(node, box, flags, words):
    before = box.info()["spec"]
    assert words in node.refusal("sandbox", "update", box.name, *flags)
    assert box.info()["spec"] == before


def test_a_fork_takes_a_spec(node, sandbox):
    box = sandbox("--env", "A=1", "--allow", "example.test", "--disk", "64M")
    box.sh("echo kept > f")
    flags = "--env", "B=2", "--net", "none", "--disk", "1G", "--workdir", "/opt"
    spec = node.json("sandbox", "fork", box.name, "twin", *flags)["spec"]
    twin = Sandbox(node, "twin")
    assert twin.sh('cat ~/f; echo $A$B $PWD "$http_proxy"') == "kept\n12 /opt \n"
    assert (spec["net"], box.info()["spec"]["net"]) == ("none", "allow") and int(
        twin.sh(SIZE)
    ) > 900
    node.cli("sandbox", "rm", "twin")


def test_a_tenant_stays_within_its_grants_and_capacity(tmp_path):
    limits = 'sandbox = {memory = "300M", disk = "1G"}\ncapacity = {disk = "300M"}'
    with TlsNode("[node]\npool = 0", acme=limits) as node:
        acme = node.client("acme")
        box = acme.sandbox("--memory", "100M", "--disk", "100M")
        update(box, "--memory", "300M")
        for flags, words in [
            (["--memory", "301M"], "at most 300 MiB"),
            (["--disk", "400M"], "at its capacity"),
            (["--mount", f"{tmp_path}:/m"], "cannot mount"),
            (["--allow", "example.test"], "may not allow"),
            (["--nested"], "nested in [clients.acme]"),
        ]:
            assert words in acme.refusal("sandbox", "update", box.name, *flags)
            assert words in acme.refusal("sandbox", "fork", box.name, "twin", *flags)
