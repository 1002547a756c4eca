"""Runs the agent-browser CLI against the desktop's Chromium: splox_browser.py PACKAGE [ARGUMENT...]

PACKAGE is the folder of the npm package. Images call this file by its path, so keep that.

A second Chromium could not open the desktop's profile, and so would not see what was signed in to
there. The CLI attaches to the one browser instead, and each agent gets a window of its own. A tab
would not do: Chromium draws no hidden tab, and clicks and screenshots wait for it to be drawn.
"""

from __future__ import annotations

import fcntl
import hashlib
import http.client
import json
import os
import re
import socket
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import websocket  # type: ignore[import]
from splox import ToolError, node
from splox.places import BROWSER_PORT

# Holds the CLI's sockets, and its record of each session's tab. The folder is in memory, so a
# restart clears it.
_STATE = Path(f"/dev/shm/splox-browser-{os.getuid()}")
_IDLE_SECONDS = 600
_ANSWER_SECONDS = 30
_SETTINGS = {
    "AGENT_BROWSER_CDP": str(BROWSER_PORT),
    "AGENT_BROWSER_PIN_TAB": "1",
    "AGENT_BROWSER_SOCKET_DIR": str(_STATE),
    "AGENT_BROWSER_IDLE_TIMEOUT_MS": str(1000 * _IDLE_SECONDS),
    # The check would ask Google for Chromium's latest version.
    "AGENT_BROWSER_NO_VERSION_CHECK": "1",
}
_DOWNLOADING = ("install", "upgrade", "doctor")
_WITHOUT_BROWSER = ("", "skills", "session", "profiles", "plugin", "dashboard")
_CLOSING = ("close", "quit", "exit")
_PRINT_AND_END = {"-h", "--help", "-V", "--version"}
_ARCHITECTURES = {"x86_64": "x64", "aarch64": "arm64"}


def main(package: Path, arguments: list[str]) -> None:
    program = package / f"bin/agent-browser-linux-{_ARCHITECTURES[os.uname().machine]}"
    words, session = _without_session(arguments)
    command = next((word for word in words if not word.startswith("-")), "")
    if command in _DOWNLOADING:
        sys.exit(f"agent-browser {command} is off: the image brings the CLI and its Chromium.")
    session = os.environ["AGENT_BROWSER_SESSION"] = session or _name_for_this_agent()
    if not re.fullmatch(r"[\w-]{1,60}", session):
        sys.exit("agent-browser: a session's name is 1 to 60 letters, digits, - and _.")
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)
    elsewhere = "--cdp" in words or os.environ["AGENT_BROWSER_CDP"] != str(BROWSER_PORT)
    if not (elsewhere or command in _WITHOUT_BROWSER or _PRINT_AND_END.intersection(words)):
        note = _STATE / f"{session}.target"
        _STATE.mkdir(exist_ok=True)
        with (_STATE / "turn").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if command in _CLOSING:  # The CLI would only detach, and leave the tab open.
                status = subprocess.call([program, *arguments])
                _close_tab(note)
                sys.exit(status)
            _prepare(program, note, command)
    os.execv(program, [str(program), *arguments])


def _without_session(arguments: list[str]) -> tuple[list[str], str]:
    """Returns the arguments without --session, and the session that the caller chose, if any."""
    if "--session" not in arguments[:-1]:
        return arguments, os.environ.get("AGENT_BROWSER_SESSION", "")
    at = arguments.index("--session")
    return arguments[:at] + arguments[at + 2 :], arguments[at + 1]


def _name_for_this_agent() -> str:
    conversation: str = node.call("run.conversation")
    return f"agent-{hashlib.sha256(conversation.encode()).hexdigest()[:12]}"


def _prepare(program: Path, note: Path, command: str) -> None:
    """Makes sure that the session has a visible tab, and closes the tabs of idle sessions."""
    tabs = _open_tabs() or _start_browser()
    if _tab_of(note) in tabs:
        _uncover(_tab_of(note))
    elif not (command == "tab" and note.exists()):
        # With the `tab` command, the agent chooses its next tab itself.
        if _has_daemon(note):
            # Stop the session's daemon, which would keep asking for the lost tab.
            subprocess.run([program, "close"], capture_output=True)
        _open_window(note)
    note.touch()
    for other in _STATE.glob("*.target"):
        if not _has_daemon(other) and _age(other) > _IDLE_SECONDS:
            _close_tab(other)


def _has_daemon(note: Path) -> bool:
    """A daemon that was killed leaves its pid file behind, so this looks for the process."""
    with suppress(FileNotFoundError):
        return Path(f"/proc/{note.with_suffix('.pid').read_text().strip()}/comm").exists()
    return False


def _age(file: Path) -> float:
    return time.time() - file.stat().st_mtime


def _tab_of(note: Path) -> str:
    return str(json.loads(note.read_bytes())["targetId"]) if note.exists() else ""


def _close_tab(note: Path) -> None:
    if _tab_of(note) in _open_tabs():
        _get(f"/json/close/{_tab_of(note)}")
    note.unlink(missing_ok=True)


def _open_tabs() -> list[str]:
    """Returns the ids of the open tabs, or an empty list if Chromium is not running."""
    with suppress(ConnectionError):
        return [tab["id"] for tab in json.loads(_get("/json/list")) if tab["type"] == "page"]
    return []


def _start_browser() -> list[str]:
    node.call("compute_computer", action="open_url", url="about:blank", screenshot=False)
    if tabs := _open_tabs():
        return tabs
    sys.exit(
        f"agent-browser: Chromium does not answer on port {BROWSER_PORT}. If a command of yours "
        "started it, end that Chromium and try again."
    )


def _open_window(note: Path) -> None:
    browser = json.loads(_get("/json/version"))["webSocketDebuggerUrl"]
    made = _ask(browser, _ANSWER_SECONDS, "Target.createTarget", url="about:blank", newWindow=True)
    note.write_text(json.dumps({"targetId": made["targetId"], "url": "", "pinned": True}))


def _uncover(tab: str) -> None:
    """Brings the tab to the front only if it is hidden, since that takes the desktop's focus."""
    page = f"ws://127.0.0.1:{BROWSER_PORT}/devtools/page/{tab}"
    with suppress(websocket.WebSocketException):  # A page that shows a dialog does not answer.
        hidden = _ask(page, 2, "Runtime.evaluate", expression="document.hidden")
        if hidden.get("result", {}).get("value"):
            _get(f"/json/activate/{tab}")


def _get(path: str) -> bytes:
    with closing(http.client.HTTPConnection("127.0.0.1", BROWSER_PORT, _ANSWER_SECONDS)) as web:
        web.request("GET", path)
        return web.getresponse().read()


def _ask(address: str, seconds: float, method: str, **parameters: object) -> dict[str, Any]:
    """Makes one DevTools call. It opens the socket itself, so that no proxy is used."""
    with socket.create_connection(("127.0.0.1", BROWSER_PORT), seconds) as connection:
        channel = websocket.create_connection(
            address, seconds, socket=connection, suppress_origin=True
        )
        channel.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while "id" not in (reply := json.loads(channel.recv())):
            pass
    result: dict[str, Any] = reply.get("result", {})
    return result


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), sys.argv[2:])
    except (ToolError, OSError, websocket.WebSocketException) as error:
        sys.exit(f"agent-browser: {error}")
