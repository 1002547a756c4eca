"""Shows the desktop to people: x11vnc serves the screen, and noVNC shows it in their browser."""

from __future__ import annotations

import secrets
import shutil
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

from splox import ToolError, node

from . import _desktop
from ._desktop import FOLDER

_PORT = 61090  # This is above the kernel's range of ephemeral ports.
_NOVNC = Path("/usr/share/novnc")
_WEB = FOLDER / "novnc"
_SOCKET = FOLDER / "vnc.sock"
_TOKENS = FOLDER / "vnc.tokens"

# A page in the desktop's own Chromium may open a WebSocket to any port of the loopback. So x11vnc
# has no port, and websockify wants a token. Both end with the display.
_SCRIPT = f"""# The live view of compute_computer
cd {FOLDER} || exit
websockify --web {_WEB} --token-plugin TokenFile --token-source {_TOKENS} \\
  127.0.0.1:{_PORT} &
x11vnc -unixsock {_SOCKET} -rfbport 0 -rfbportv6 0 -no6 \\
  -forever -shared -noshm -nopw -norc -quiet &
wait -n; kill 0"""

# noVNC keeps its settings in localStorage, which browsers deny to a page that the gateway
# sandboxes. This script then keeps the settings in memory for the life of the page.
_STORAGE_POLYFILL = b"""<script>
try { localStorage.length; } catch {
  const kept = new Map();
  Object.defineProperty(window, "localStorage", {value: {
    getItem: (name) => kept.get(name) ?? null,
    setItem: (name, value) => kept.set(name, String(value)),
    removeItem: (name) => kept.delete(name),
  }});
}
</script>"""


def link(seconds: int) -> dict[str, Any]:
    _desktop.require("x11vnc", "websockify", str(_NOVNC))
    if not _is_up():
        _SOCKET.unlink(missing_ok=True)
        _TOKENS.write_text(f"{secrets.token_hex(16)}: unix_socket:{_SOCKET}\n")
        _make_web_folder()
        _desktop.start_server("the live view", _SCRIPT, _is_up)
    try:
        shared = node.call("compute_preview", port=_PORT, expires_in_seconds=seconds)
    except ToolError as error:
        raise ToolError(error.kind, f"the screen cannot be shared: {error.message}") from None
    base = shared["url"].rstrip("/")
    token = _TOKENS.read_text().partition(":")[0]
    path = f"{urlsplit(base).path}/websockify?token={token}".lstrip("/")
    options = urlencode({"autoconnect": 1, "resize": "scale", "path": path})
    return {"url": f"{base}/vnc.html#{options}", "expires_in_seconds": shared["expires_in_seconds"]}


def _make_web_folder() -> None:
    shutil.rmtree(_WEB, ignore_errors=True)
    _WEB.mkdir()
    page = _NOVNC / "vnc.html"
    for entry in _NOVNC.iterdir():
        if entry != page:
            (_WEB / entry.name).symlink_to(entry)
    (_WEB / page.name).write_bytes(
        page.read_bytes().replace(b"</head>", _STORAGE_POLYFILL + b"</head>", 1)
    )


def _is_up() -> bool:
    with socket.socket() as probe:
        return _SOCKET.exists() and probe.connect_ex(("127.0.0.1", _PORT)) == 0
