"""The relay's one connection, which all calls share through OpenSSH's ControlMaster."""

from __future__ import annotations

import fcntl
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from splox import ToolError
from splox_constants import RELOAD_ADVICE

from .supervisor import call_native, read_identity

_FOLDER = Path.home()
_AGENT = _FOLDER / "agent.sock"
_MASTER = _FOLDER / "master.sock"
_KNOWN_HOSTS = _FOLDER / "known_hosts"
_CONNECT_SECONDS = 30
_BAD_KEY = 3

_OPTIONS = {
    "BatchMode": "yes",
    "PreferredAuthentications": "publickey",
    "IdentityAgent": _AGENT,
    "StrictHostKeyChecking": "yes",
    "HostKeyAlias": "pinned",
    "UserKnownHostsFile": _KNOWN_HOSTS,
    "GlobalKnownHostsFile": "/dev/null",
    "UpdateHostKeys": "no",
    "ControlPath": _MASTER,
    "ProxyCommand": "python3 -B -m splox_ssh.tunnel %h %p",
    "ProxyUseFdpass": "yes",
    "ConnectTimeout": _CONNECT_SECONDS,
    "ServerAliveInterval": 15,
    "EscapeChar": "none",  # Otherwise ssh would act on "~C" and "~." typed into a terminal.
}

# The key goes from standard input into ssh-agent, so that no file of the relay ever holds it.
_CONNECT = f"""
export SSH_AUTH_SOCK={_AGENT} SSH_ASKPASS_REQUIRE=never
[ -S {_AGENT} ] || ssh-agent -a {_AGENT} >/dev/null || exit
ssh-add -q -D && ssh-add -q - || exit {_BAD_KEY}
rm -f {_MASTER}
"""


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Holds the lock of this name, so that the relay's calls take turns."""
    with (_FOLDER / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@dataclass(frozen=True)
class Connection:
    """An SSH host. The fields are those of the config's [ssh.ID]."""

    id: str
    host: str
    port: int
    user: str
    host_keys: list[str]

    @property
    def target(self) -> str:
        return f"ssh:{self.id}"

    def argv(self, *flags: str) -> list[str]:
        """Returns the command line of ssh, without the remote command."""
        if not shutil.which("ssh"):
            raise ToolError(
                "failed",
                "an SSH target needs ssh, which the node lacks. The operator can install Debian's "
                "openssh-client on the node's host.",
            )
        options = [f"-o{name}={value}" for name, value in _OPTIONS.items()]
        where = ["-p", str(self.port), "-l", self.user, "--", self.host]
        return ["ssh", "-F", "none", *options, *flags, *where]

    def is_open(self) -> bool:
        return subprocess.run(self.argv("-O", "check"), capture_output=True).returncode == 0

    def open(self) -> None:
        """Connects, unless the connection is open already."""
        with locked("connection"):
            if self.is_open():
                return
            _KNOWN_HOSTS.write_text("".join(f"pinned {key}\n" for key in self.host_keys))
            # Start the master through compute_exec. As a child of this process, it would be killed
            # if this call were cancelled.
            started = call_native(
                "compute_exec",
                command=_CONNECT + shlex.join(self.argv("-M", "-N", "-f")),
                stdin=read_identity().strip() + "\n",
                timeout=2 * _CONNECT_SECONDS,
            )
        if started["exit_code"] != 0:
            why = self._explain(started["exit_code"], started["stderr"].strip())
            raise ToolError("failed", f"cannot connect to {self.target}: {why}")

    def _explain(self, status: int, said: str) -> str:
        table = f"[ssh.{self.id}]"
        if status == _BAD_KEY:
            return f"identity_file of {table} is not a private key without a passphrase."
        if "Host key verification failed" in said:
            return (
                f"the host's key is not host_key of {table}, so it may be another machine. "
                "If the host was given a new key, the operator can put that in the config."
                + RELOAD_ADVICE
            )
        if "Permission denied" in said:
            return (
                f"the host does not accept identity_file of {table} for the user "
                f"{self.user}. The operator can add its public key to authorized_keys there."
            )
        return said.partition("\nmm_receive_fd")[0][-1000:] or "the host did not answer in time."
