"""The package's life under the real dpkg, without systemd."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from node import BINARY, ROOT

SKILL = "skills/memory/SKILL.md"


@pytest.fixture
def newer(unpacked, tmp_path):
    tree = shutil.copytree(unpacked, tmp_path / "newer", symlinks=True)
    control = tree / "DEBIAN/control"
    control.write_text(control.read_text().replace("Version: ", "Version: 1:"))
    (tree / "usr/libexec/splox-node/share" / SKILL).write_text("newer\n")
    subprocess.run(["dpkg-deb", "-Znone", "--build", tree], check=True, capture_output=True)
    return f"{tree}.deb"


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["--from", "/"], "Run scripts/build"),
        (["--from", BINARY.parent, "--version", "one two"], "no Debian version"),
        (["--output"], "usage"),
    ],
)
def test_the_script_names_what_is_wrong(words, named):
    done = subprocess.run([ROOT / "scripts/package", *words], capture_output=True, text=True)
    assert done.returncode == 1 and named in done.stderr


def test_installed_it_runs_the_demo_and_serves_its_group(machine):
    assert machine.sh(f"ls -A {ROOT}") == ""
    transcript = machine.follow("Install")
    assert "OK" in transcript.split() and "completed" in transcript
    assert machine.sh("stat -c %a /etc/splox-node/environment") == "600\n"
    machine.sh("test -L /etc/systemd/system/multi-user.target.wants/splox-node.service")

    machine.sh("splox-node sandbox list")
    nobody = "setpriv --reuid nobody --regid nogroup"
    assert machine.sh(f"{nobody} --groups splox splox-node exec -- echo in") == "in\n"
    refused = machine.run(
        f"{nobody} --clear-groups splox-node --state-dir /var/lib/splox-node status"
    )
    assert "may not open" in refused.stderr

    machine.sh("install -d -o nobody /var/tmp/outsider")
    outsider = f"cd /; HOME=/var/tmp/outsider {nobody} --clear-groups splox-node"
    status = json.loads(machine.sh(f"{outsider} sandbox list >&2; {outsider} status --json"))
    machine.sh(f"{outsider} shutdown")
    assert status["state_dir"].startswith("/var/tmp/outsider/") and not status["config_file"]


def test_an_upgrade_keeps_a_sandbox_its_job_and_the_settings(machine, newer):
    machine.sh("sed -i 's/^#name = .*/name = \"mine\"/' /etc/splox-node/config.toml")
    machine.sh("echo KEY=mine > /etc/splox-node/environment")
    machine.start_job()
    old = machine.json("status")["pid"]

    assert "still the old version" in machine.sh(f"dpkg --install {newer} 2>&1")
    machine.check_job()
    machine.sh("splox-node shutdown")
    machine.check_job()
    status = machine.json("status")
    assert status["pid"] != old and status["name"] == "mine"
    assert machine.sh(f"splox-node exec -s dev -- cat /run/splox/{SKILL}") == "newer\n"
    assert machine.sh("cat /etc/splox-node/environment") == "KEY=mine\n"


def test_removal_stops_sandboxes_and_even_a_purge_keeps_their_files(machine, package):
    machine.start_job()
    machine.sh("splox-node exec -s dev -- sh -c 'echo kept > note'; splox-node shutdown")
    machine.sh("dpkg --remove splox-node")
    assert not Path(f"/proc/{machine.pid_1}/root").exists()
    assert machine.sh("ls /etc/splox-node").split() == ["config.toml", "environment"]

    assert "/var/lib/splox-node is kept" in machine.sh("dpkg --purge splox-node 2>&1")
    left = "find /etc /usr/bin /usr/libexec /usr/lib/systemd -name '*splox*'"
    assert machine.sh(left) == ""
    machine.sh(f"dpkg --install {package}; splox-node sandbox start dev")
    assert machine.sh("splox-node exec -s dev -- cat note") == "kept\n"


def test_the_documented_backup_restores_files_records_and_settings(machine):
    machine.sh("""
        echo KEY=saved > /etc/splox-node/environment
        splox-node sandbox create base
        splox-node exec -s base --user root -- sh -c 'rm -r /var/log /srv && touch /srv'
        splox-node sandbox commit base image && splox-node sandbox rm base
        splox-node sandbox create dev --image image
        splox-node exec -s dev -- sh -c 'echo saved > note'
        splox-node exec -s dev --user root -- sh -c 'rm /etc/hosts && echo saved > /opt/note'
    """)
    machine.call("compute_download", path="note")
    [artifact] = machine.json("artifact list")
    machine.follow("Back up")
    assert machine.sh("stat -c %a node.backup node-config.tar") == "600\n600\n"

    machine.sh(f"""
        rm /etc/splox-node/environment
        splox-node artifact rm {artifact["id"]}
        splox-node sandbox rm dev
        splox-node sandbox create later
    """)
    machine.follow("Restore")
    assert [box["name"] for box in machine.json("sandbox list")] == ["dev"]
    read = "test ! -e /etc/hosts -a ! -e /var/log -a -f /srv && cat note /opt/note"
    assert machine.sh(f"splox-node exec -s dev -- sh -c '{read}'") == "saved\nsaved\n"
    assert machine.sh(f"splox-node artifact get {artifact['id']} -") == "saved\n"
    assert machine.sh("cat /etc/splox-node/environment") == "KEY=saved\n"
