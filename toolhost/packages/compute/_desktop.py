"""Starts the sandbox's X display and runs clients on it.

The display runs as a background job, because a tool host's child processes end with its run.
"""

from __future__ import annotations

import fcntl
import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from splox import service

from .compute_exec import compute_exec
from .compute_job import compute_job

DISPLAY = ":20"
# This folder is in memory, so no stale file survives a restart, a restore or a fork, and drawing
# does not change the disk.
FOLDER = Path("/dev/shm/splox-desktop")

_DEBIAN = {
    "Xvfb": "xvfb",
    "openbox": "openbox",
    "xdotool": "xdotool",
    "xkbcomp": "x11-xkb-utils",
    "scrot": "scrot",
    "chromium": "chromium",
    "x11vnc": "x11vnc",
    "websockify": "websockify",
    "/usr/share/novnc": "novnc",
}
_START_SECONDS = 60

# With -displayfd and only the abstract socket, Xvfb puts no lock file or socket in /tmp. -r stops
# a key from repeating when a busy machine is late to release it.
_SCRIPT = f"""# The desktop of compute_computer
cd {FOLDER} && echo $$ > pid || exit
Xvfb {DISPLAY} -screen 0 1280x800x24 -fbdir . -nolisten tcp -nolisten unix -noreset -r -s 0 \\
  -displayfd 3 3>&1 >&2 | {{
  read -r _ && openbox --config-file "$PWD/openbox.xml" --startup "touch $PWD/ready"; kill 0; }}"""

# With no task bar, a second workspace or a button that minimizes would only lose windows.
_OPENBOX = """<openbox_config xmlns="http://openbox.org/3.4/rc">
<desktops><number>1</number></desktops>
<theme><titleLayout>LMC</titleLayout></theme>
<applications><application class="*"><focus>yes</focus></application></applications>
</openbox_config>
"""


@contextmanager
def locked() -> Iterator[None]:
    """Locks the desktop against all other calls, and starts it if it is not running."""
    require("Xvfb", "openbox", "xdotool", "xkbcomp", "scrot")
    FOLDER.mkdir(exist_ok=True)
    with (FOLDER / "turn").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not _is_up():
            _start()
        if not (FOLDER / "pid").exists():
            raise service.Refusal(
                f"display {DISPLAY} is not this tool's, or {FOLDER} was deleted. End that Xvfb."
            )
        yield


def require(*names: str) -> None:
    """Fails the call unless each name, a program or the absolute path of a folder, is installed."""
    if missing := [name for name in names if not _is_installed(name)]:
        raise service.Refusal(
            f"this sandbox's image lacks {', '.join(missing)}. The operator can run `splox-node "
            "image build desktop` and create the sandbox with `--image desktop`, or install "
            f"Debian's {' '.join(_DEBIAN[name] for name in missing)} in its image."
        )


def run(*argv: object, check: bool = True) -> str:
    """Runs an X client on the desktop's display, and returns its standard output."""
    env = {**os.environ, "DISPLAY": DISPLAY, "LC_ALL": "C.UTF-8"}
    words = [str(word) for word in argv]
    done = subprocess.run(words, env=env, capture_output=True, encoding="utf-8", errors="replace")
    if check and done.returncode != 0:
        raise service.Refusal(f"{argv[0]} failed on the desktop: {done.stderr.strip()[-1000:]}")
    return done.stdout


def start_job(script: str) -> str:
    job: str = compute_exec(script, env={"DISPLAY": DISPLAY}, background=True)["job"]
    return job


def start_server(what: str, script: str, is_ready: Callable[[], bool]) -> None:
    job = start_job(script)
    deadline = time.monotonic() + _START_SECONDS
    while not is_ready():
        state = compute_job(job, "wait", offset=-1000, timeout=0.1)
        if state["status"] != "running" or time.monotonic() > deadline:
            compute_job(job, "kill")
            said = f"{state['output'].strip()} {state.get('message') or ''}"
            raise service.Refusal(f"{what} did not start: {said.strip()}")


def _is_installed(name: str) -> bool:
    return os.path.isdir(name) if name.startswith("/") else bool(shutil.which(name))


def _is_up() -> bool:
    """Whether the display and its window manager are running: the query needs both."""
    return bool(run("xdotool", "get_num_desktops", check=False))


def _start() -> None:
    (FOLDER / "openbox.xml").write_text(_OPENBOX)
    # Openbox answers queries before it creates this file, but until then it may miss a new window.
    ready = FOLDER / "ready"
    ready.unlink(missing_ok=True)
    start_server("the desktop", _SCRIPT, ready.exists)
