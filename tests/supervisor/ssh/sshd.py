"""Debian's sshd on loopback, with accounts, keys and a config of its own.

It has its own mount and pid namespaces. So the machine gains no account, and all that was started
through it ends with it.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import host
from node import eventually

UID = 61234
PASSWD = """root:*:0:0::/root:/bin/sh
sshd:*:61233:65534::/run/sshd:/usr/sbin/nologin
deploy:*:{uid}:{uid}::{dir}/deploy:/bin/bash
bare:*:{uid}:{uid}::{dir}/bare:/bin/dash
fish:*:{uid}:{uid}::{dir}/fish:/usr/bin/fish
"""
CONFIG = """ListenAddress 127.0.0.1:{port}
HostKey {dir}/host_key
AuthorizedKeysFile {dir}/identity.pub
AllowUsers deploy bare fish
AuthenticationMethods publickey
UsePAM no
StrictModes no
PidFile none
Match User bare
SetEnv PATH={dir}/coreutils
"""
START = """set -e
mount --bind "$0/passwd" /etc/passwd
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd
mount -t tmpfs -o size=1M,uid={uid} tmpfs "$0/deploy/small"
/usr/sbin/sshd -D -e -f "$0/sshd_config" &
wait
"""


def make_key(path, passphrase=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", passphrase, "-f", path], check=True)
    return Path(f"{path}.pub").read_text().strip()


class Sshd:
    """`deploy` has bash, `fish` that shell, and `bare` nothing but dash and coreutils."""

    def __enter__(self):
        self.dir = Path(tempfile.mkdtemp(prefix="splox-sshd-"))
        self.dir.chmod(0o755)
        self.home, self.identity = self.dir / "deploy", self.dir / "identity"
        self.port = host.reserve_port()
        self.host_key = make_key(self.dir / "host_key")
        make_key(self.identity)
        (self.dir / "identity.pub").chmod(0o644)
        self._make_accounts()
        (self.dir / "sshd_config").write_text(CONFIG.format(dir=self.dir, port=self.port))
        argv = ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc"]
        with (self.dir / "log").open("w") as log:
            self.process = subprocess.Popen(
                [*argv, "sh", "-c", START.format(uid=UID), self.dir], stderr=log
            )
        eventually(lambda: "Server listening" in self.log() or self.process.poll() is not None)
        assert self.process.poll() is None, self.log()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        eventually(lambda: not self.processes())
        shutil.rmtree(self.dir)

    def _make_accounts(self):
        (self.dir / "passwd").write_text(PASSWD.format(dir=self.dir, uid=UID))
        (self.dir / "passwd").chmod(0o644)
        for name in ("deploy", "deploy/small", "bare", "fish", "coreutils"):
            (self.dir / name).mkdir()
            os.chown(self.dir / name, UID, UID)
        (self.home / ".bashrc").write_text("echo Welcome; echo 'Mind the gap' >&2; PS1='ready> '")
        listed = subprocess.check_output(["dpkg", "-L", "coreutils"], text=True).splitlines()
        for program in (Path(line) for line in [*listed, "/bin/sh"] if "/bin/" in line):
            (self.dir / "coreutils" / program.name).symlink_to(program)

    def table(self, name, user="deploy", **changes):
        """For the node's config."""
        keys = {"host": "127.0.0.1", "user": user, "identity_file": self.identity}
        keys = {**keys, "host_key": self.host_key, **changes}
        port = keys.pop("port", self.port)
        return f"[ssh.{name}]\nport = {port}\n" + "".join(f'{k} = "{v}"\n' for k, v in keys.items())

    def log(self):
        return (self.dir / "log").read_text()

    def logins(self):
        return self.log().count("Accepted publickey")

    def processes(self):
        """The command line of each process in its namespaces, by its pid on the machine."""
        return {
            int(process.name): host.read(process / "cmdline").replace("\0", " ").strip()
            for process in Path("/proc").glob("[0-9]*")
            if f"{self.home}/small " in host.read(process / "mounts")
        }

    def running(self, command):
        return command in self.processes().values()
