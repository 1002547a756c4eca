"""Installs what the dependency files ask for. It runs in its own process, never in a tool host."""

from __future__ import annotations

import fcntl
import importlib
import os
import re
import shutil
import signal
import site
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from splox.places import HARNESS

from . import stamp
from .input_watch import InputWatch
from .inputs import Inputs, fingerprint

BUDGET_SECONDS = 240.0

# The sandbox's own variables override these. They also apply to any pip that setup.sh runs.
_PIP_SETTINGS = {
    "PIP_BREAK_SYSTEM_PACKAGES": "1",  # Debian's Python refuses even --user without it.
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_CACHE_DIR": "1",  # A cache would be in every checkpoint.
    "PIP_PROGRESS_BAR": "off",
    # pip also retries a refusal by the proxy, with growing pauses, so keep this low.
    "PIP_RETRIES": "2",
}
# `-m pip` would put the harness on sys.path, where its types.py could hide Python's.
_RUN_PIP = (
    "import sys; sys.path[:] = filter(None, sys.path); import runpy; "
    "runpy.run_module('pip', run_name='__main__', alter_sys=True)"
)
_MOST_FAILURE_LINE_BYTES = 300


class InstallError(Exception):
    """A failed install. The message is one line for the harness's author."""


def apply(variables: dict[str, str], seconds: float = BUDGET_SECONDS) -> None:
    """Runs the install, unless the stamp shows that it is done. It stops at the first failure."""
    record = Path(stamp.STAMP)
    record.parent.mkdir(parents=True, exist_ok=True)
    with open(stamp.LOCK, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        files = stamp.find_files(_read)
        hashed = stamp.with_included(files, _read)
        earlier = Inputs.load()
        changes = earlier.latest_changes(fingerprint)
        digest = stamp.digest_of(hashed, changes)
        if stamp.is_stamped(digest):
            return
        # A partial install may undo the one that the old stamp records.
        record.unlink(missing_ok=True)
        watch = InputWatch(earlier, changes)
        try:
            _run_steps(files, {**_PIP_SETTINGS, **os.environ, **variables}, seconds)
        finally:
            # Record the inputs after a failure too, so that an edit which may fix it triggers a new
            # install.
            watch.finish(stamp.as_utf8(files.get("setup.sh", b"")), leave_out=hashed).save()
        record.write_text(f"{digest}\n", encoding="utf-8")


def _run_steps(files: dict[str, bytes], environment: dict[str, str], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    # Start a new file, because a server that setup.sh started may still write to the old one.
    Path(stamp.LOG).unlink(missing_ok=True)
    with open(stamp.LOG, "a", encoding="utf-8", buffering=1) as log:
        for name, data in files.items():
            print(f"==> {name}", file=log)
            try:
                if command := _COMMANDS[name](data):
                    _run(command, environment, log, deadline, seconds)
            except InstallError as error:
                print(f"==> {name} {error}", file=log)
                raise InstallError(f"{name} {error}") from None


def _read(path: str) -> bytes | None:
    if not os.path.lexists(path):
        return None
    if not os.path.isfile(path):
        raise InstallError(f"{os.path.basename(path)} is not a regular file.")
    return Path(path).read_bytes()


def _run(
    command: list[str], environment: dict[str, str], log: TextIO, deadline: float, budget: float
) -> None:
    begins_at = os.fstat(log.fileno()).st_size
    process = subprocess.Popen(
        command,
        cwd=HARNESS,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=log,
        stderr=log,
        start_new_session=True,
    )
    try:
        status = process.wait(deadline - time.monotonic())
    except subprocess.TimeoutExpired:
        raise InstallError(f"was ended, since all the files together have {budget:g} s.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if status != 0:
        how = f"failed with status {status}" if status > 0 else f"was killed by signal {-status}"
        raise InstallError(
            ": ".join(filter(None, (how, _failure_line(begins_at)))).rstrip(".") + "."
        )


def _failure_line(begins_at: int) -> str:
    """Returns the step's last error line, or else its last line.

    A long line is dropped and not cut, because a cut could split a secret and defeat its redaction.
    """
    with suppress(OSError), open(stamp.LOG, "rb") as log:
        log.seek(max(begins_at, os.fstat(log.fileno()).st_size - 16384))
        lines = [line.strip() for line in log.read().splitlines() if line.strip()]
        errors = [line for line in lines if line.lower().startswith(b"error:")]
        for line in (errors or lines)[-1:]:
            return line.decode(errors="replace") if len(line) <= _MOST_FAILURE_LINE_BYTES else ""
    return ""


def _pip(*arguments: str) -> list[str]:
    # A virtual environment has no user site directory.
    user = ["--user"] if site.ENABLE_USER_SITE else []
    return [sys.executable, "-c", _RUN_PIP, "install", *user, *arguments]


def _for_requirements(data: bytes) -> list[str]:
    """Returns pip's command, or none for a file of only comments, which then needs no pip."""
    lines = (line.strip() for line in stamp.as_utf8(data).splitlines())
    is_empty = all(not line or line.startswith(b"#") for line in lines)
    return [] if is_empty else _pip("-r", "requirements.txt")


def _for_project(data: bytes) -> list[str]:
    try:
        toml = importlib.import_module(
            "tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli"
        )
        project = toml.loads(stamp.as_utf8(data).decode()).get("project", {})
    except (ImportError, ValueError) as error:
        raise InstallError(f"cannot be read: {error}.") from None
    wanted = project.get("dependencies", []) if isinstance(project, dict) else None
    if not isinstance(wanted, list) or not all(isinstance(item, str) for item in wanted):
        raise InstallError("must have a list of strings as the dependencies of [project].")
    return _pip("--", *wanted) if wanted else []


def _for_script(data: bytes) -> list[str]:
    shell, path = shutil.which("bash") or "sh", os.path.join(HARNESS, "setup.sh")
    clean = stamp.as_utf8(data).replace(b"\r\n", b"\n")
    if clean == data:
        return [shell, path]
    # The script has a byte order mark or CRLF line ends. The harness may be read-only, so the
    # cleaned text is passed with -c. BASH_SOURCE is then empty, and only $0 names the file.
    clean = re.sub(rb"\$\{BASH_SOURCE(\[0\])?|\$BASH_SOURCE\b", _as_zero, clean)
    return [shell, "-c", os.fsdecode(clean), path]


def _as_zero(found: re.Match[bytes]) -> bytes:
    return b"${0" if found[0].startswith(b"${") else b"$0"


_COMMANDS = {
    "requirements.txt": _for_requirements,
    "pyproject.toml": _for_project,
    "setup.sh": _for_script,
}
