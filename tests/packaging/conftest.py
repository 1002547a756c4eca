"""The package, and machines to install it on. This folder's name is taken for imports."""

import json
import os
import re
import shlex
import subprocess

import pytest
from node import BINARY, ROOT, eventually

ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root", "LANG": "C.UTF-8"}

# The state gets a plain directory, since an overlay cannot hold the layers of another.
PRIVATE_SYSTEM = """
    mkdir layers
    mount -t tmpfs tmpfs layers
    for top in usr etc var; do
        mkdir layers/$top layers/$top.work
        mount -t overlay overlay /$top \
            -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work
    done
    echo no-triggers > /etc/dpkg/dpkg.cfg.d/quick
    mkdir -p -m 711 state /var/lib/splox-node
    mount --bind state /var/lib/splox-node
    for hidden in "$1" /sys/kernel/security; do
        [ ! -d "$hidden" ] || mount -t tmpfs tmpfs "$hidden"
    done
    printf '#!/bin/sh\\nexit 101\\n' > /usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    echo ready
    read -r until_closed
"""


class Machine:
    def __init__(self, home, enter=(), env=None):
        self.home, self.enter, self.env = home, enter, {**ENVIRONMENT, **(env or {})}

    def run(self, script):
        script = f"cd {shlex.quote(str(self.home))}\n{script}"
        argv = [*self.enter, "bash", "-euo", "pipefail", "-c", script]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(argv, env=self.env, timeout=600, **options)

    def sh(self, script):
        done = self.run(script)
        assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
        return done.stdout

    def follow(self, heading):
        """Runs the commands that docs/guides/operate-a-node.md has under a heading."""
        section = (ROOT / "docs/guides/operate-a-node.md").read_text().split(f"\n## {heading}\n")[1]
        return self.sh(re.search(r"```sh\n(.*?)```", section, re.DOTALL)[1])

    def json(self, words):
        return json.loads(self.sh(f"splox-node {words} --json"))

    def call(self, tool, **arguments):
        reply = self.json(f"call -s dev {tool} {shlex.quote(json.dumps(arguments))}")
        return reply["result"]

    def start_job(self):
        """Makes the sandbox dev, with a job that repeats what it is told."""
        self.sh("splox-node sandbox create dev --memory 128M")
        self.job = self.call("compute_exec", command="cat", background=True)["job"]
        self.pid_1 = self.json("sandbox inspect dev")["pid"]
        self.told = ""
        self.check_job()

    def check_job(self):
        """It is the same job in the same sandbox, it answers, and it has all of its output."""
        assert self.json("sandbox inspect dev")["pid"] == self.pid_1
        line = f"line at {len(self.told)}\n"
        self.told += line
        self.call("compute_job", job=self.job, action="write", text=line)
        eventually(lambda: self.call("compute_job", job=self.job, offset=0)["output"] == self.told)


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    output = tmp_path_factory.mktemp("package")
    script = [ROOT / "scripts/package", "--from", BINARY.parent, "--output", output]
    env = {**os.environ, "DPKG_DEB_COMPRESSOR_TYPE": "none"}
    env |= {"DEBFULLNAME": "Package Test", "DEBEMAIL": "test@splox-node.example"}
    return subprocess.check_output(script, env=env, text=True).strip()


@pytest.fixture(scope="session")
def unpacked(package, tmp_path_factory):
    tree = tmp_path_factory.mktemp("unpacked")
    subprocess.run(["dpkg-deb", "--raw-extract", package, tree], check=True)
    return tree


@pytest.fixture
def machine(package, tmp_path):
    """This machine with the package and without the checkout, in a private mount namespace."""
    enter = ["unshare", "--mount", "--propagation", "private", "sh", "-ec", PRIVATE_SYSTEM]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*enter, "sh", ROOT], cwd=tmp_path, **pipes) as holder:
        assert holder.stdout.readline() == b"ready\n"
        (tmp_path / "home").mkdir()
        # With policy-rc.d, this keeps the package's scripts away from a real systemd.
        offline = {"SYSTEMD_OFFLINE": "1"}
        made = Machine(tmp_path / "home", ["nsenter", "--mount", f"--target={holder.pid}"], offline)
        made.sh(f"dpkg --install {package}")
        yield made
        made.sh("dpkg --remove splox-node")
    subprocess.run(["rm", "-rf", "--one-file-system", tmp_path / "state"], check=True)


@pytest.fixture(scope="module")
def guest():
    assert str(ROOT) == "/checkout", "These tests change the machine. Run scripts/package-test-vm."
    return Machine("/root")
