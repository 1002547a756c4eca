"""What the reboot left of first_boot.py's sandbox, and then removal."""

import json
from pathlib import Path

from node import eventually

PROFILE = Path("/etc/apparmor.d/splox-node")


def test_the_shutdown_ended_the_node_and_then_its_sandboxes_without_a_long_wait(guest):
    lines = guest.sh("journalctl --boot -1 --output json _PID=1").splitlines()
    stopped = {
        entry["UNIT"]: int(entry["__MONOTONIC_TIMESTAMP"]) / 1e6
        for entry in map(json.loads, lines)
        if entry.get("JOB_TYPE") == "stop" and "JOB_RESULT" in entry
    }
    waited = stopped["splox.slice"] - stopped["splox-node.service"]
    print(f"The sandboxes took {waited:.1f} s to end.")
    assert 0 < waited < 60  # systemd's default time-out is 90 seconds.


def test_the_service_starts_at_boot_and_the_disk_is_clean(guest):
    guest.sh("systemctl is-active splox-node; splox-node sandbox start dev")
    assert guest.sh("splox-node exec -s dev -- cat note on-term") == "kept\nsaved\n"
    kernel = guest.sh("dmesg")
    assert "Ending clean mount" in kernel  # Of the pool.
    assert "recovery" not in kernel.lower()


def test_the_apparmor_profile_is_loaded_only_where_the_parser_accepts_it(guest):
    assert not PROFILE.exists()
    # Debian 12 has no AppArmor 4, so its parser gets the profile without what is new in that.
    guest.sh("""
        sed -i -e 's|abi/4.0|abi/3.0|' -e /userns,/d /usr/share/splox-node/apparmor
        DPKG_MAINTSCRIPT_PACKAGE=splox-node /var/lib/dpkg/info/splox-node.postinst configure 1.0
    """)
    label = Path(f"/proc/{guest.json('status')['pid']}/attr/current").read_text()
    assert PROFILE.exists() and label == "splox-node (unconfined)\n"
    assert guest.sh("splox-node exec -- echo labelled") == "labelled\n"


def test_a_purge_leaves_no_process_unit_profile_or_loop_device(guest):
    guest.sh("dpkg --purge splox-node")
    assert "splox" not in guest.sh("cat /sys/kernel/security/apparmor/profiles")
    assert not PROFILE.exists()
    assert guest.run("pgrep -a splox").stdout == ""
    assert guest.sh("systemctl list-units --all --no-legend 'splox*'") == ""
    eventually(lambda: guest.sh("losetup") == "")
    assert not Path("/etc/splox-node").exists() and Path("/var/lib/splox-node/node.db").exists()
