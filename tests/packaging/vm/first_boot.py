"""The service's life, in order, around one sandbox and its job."""

from pathlib import Path

from node import ROOT, eventually

PACKAGES = ROOT / "build/vm-packages"


def service(guest, name):
    return guest.sh(f"systemctl show --value --property {name} splox-node").strip()


def serving_pid(guest):
    """That of the node that answers, which must be the service's."""
    pid = guest.json("status")["pid"]
    assert (service(guest, "ActiveState"), service(guest, "MainPID")) == ("active", str(pid))
    return pid


def test_installing_starts_the_service_in_a_delegated_scope(guest):
    guest.sh(f"dpkg --install {PACKAGES}/splox-node_1.0_*.deb")
    assert "/splox.slice/splox-node-" in Path(f"/proc/{serving_pid(guest)}/cgroup").read_text()
    assert service(guest, "UnitFileState") == "enabled"
    assert guest.sh("systemd-analyze verify --man=no splox-node.service 2>&1") == ""
    guest.start_job()
    assert guest.sh("splox-node exec --cpus 1 -- echo limited") == "limited\n"


def test_the_demo_runs_beside_the_service(guest):
    assert "OK" in guest.follow("Install").split()


def test_a_restart_keeps_the_job_and_reads_the_environment(guest):
    old = serving_pid(guest)
    guest.sh("""
        echo WIKI_TOKEN=from-the-file >> /etc/splox-node/environment
        sed -i '/^#.secrets.WIKI_TOKEN/,+1s/^#//' /etc/splox-node/config.toml
        systemctl restart splox-node
    """)
    assert serving_pid(guest) != old
    guest.check_job()
    printed = guest.sh("splox-node exec --secret WIKI_TOKEN -- printenv WIKI_TOKEN")
    assert printed == "from-the-file\n"
    assert "serves /var/lib/splox-node with 1 sandboxes" in guest.sh("journalctl -u splox-node")


def test_a_crash_keeps_the_job_and_a_command_waits_for_the_service(guest):
    old = serving_pid(guest)
    said = guest.sh(f"""
        kill -9 {old}
        while [ -e /proc/{old} ]; do sleep 0.01; done
        splox-node sandbox list 2>&1
    """)
    assert "started a node" not in said
    eventually(lambda: service(guest, "ActiveState") == "active", 60)
    assert serving_pid(guest) != old
    guest.check_job()


def test_a_member_of_the_group_waits_for_a_restart_too(guest):
    member = "setpriv --reuid nobody --regid nogroup --groups splox"
    said = guest.sh(f"""
        systemctl restart --no-block splox-node
        while [ -e /var/lib/splox-node/node.sock ]; do sleep 0.01; done
        {member} splox-node exec -s dev -- echo in 2>&1
    """)
    assert said == "in\n"
    eventually(lambda: service(guest, "ActiveState") == "active", 60)


def test_an_upgrade_restarts_the_service_and_keeps_the_job(guest):
    old = serving_pid(guest)
    assert "splox-node: " not in guest.sh(f"dpkg --install {PACKAGES}/splox-node_2.0_*.deb 2>&1")
    assert serving_pid(guest) != old
    guest.check_job()


def test_the_service_takes_over_from_a_node_that_a_command_started(guest):
    guest.sh("systemctl stop splox-node")
    assert service(guest, "Result") == "success"
    assert "started a node" in guest.sh("splox-node sandbox list 2>&1")
    guest.sh("systemctl start splox-node")
    serving_pid(guest)
    guest.check_job()


def test_a_reload_keeps_the_process_and_fails_on_a_bad_config(guest):
    old = serving_pid(guest)
    guest.sh("echo 'misspelt = 1' >> /etc/splox-node/config.toml")
    assert guest.run("systemctl reload splox-node").returncode != 0
    guest.sh("sed -i /misspelt/d /etc/splox-node/config.toml; systemctl reload splox-node")
    eventually(lambda: "has reloaded its config" in guest.sh("journalctl -u splox-node"))
    assert serving_pid(guest) == old


def test_a_bad_config_fails_the_start_and_is_named_in_the_journal(guest):
    guest.sh("echo 'unheard_of = 1' >> /etc/splox-node/config.toml")
    assert guest.run("systemctl restart splox-node").returncode != 0
    eventually(lambda: "unheard_of is not a known key" in guest.sh("journalctl -u splox-node"))
    guest.sh("""
        sed -i /unheard_of/d /etc/splox-node/config.toml
        systemctl reset-failed splox-node
        systemctl restart splox-node
    """)
    guest.check_job()


def test_a_sandbox_keeps_its_limits_and_no_other_scope_is_left(guest):
    scopes = "systemctl list-units --no-legend 'splox-node-*.scope'"
    assert len(guest.sh(scopes).splitlines()) == 2  # The sandbox's and the node's.
    assert guest.call("compute_exec", command="tail /dev/zero")["status"] == "oom"
    guest.check_job()


def test_work_is_left_for_the_reboot(guest):
    saves = (
        "trap 'sleep 1; echo saved > on-term; exit' TERM; touch waits; while :; do sleep 1; done"
    )
    guest.call("compute_exec", command=saves, background=True)
    guest.call("compute_exec", command="until [ -e waits ]; do sleep 0.1; done; echo kept > note")
