"""Starts programs on the desktop, each as a job."""

from __future__ import annotations

import json
import re
import shlex
import time
from pathlib import Path
from typing import Any

from splox import service
from splox.places import BROWSER_PORT

from . import _desktop, _screen, _waiting
from .compute_job import compute_job

_WINDOW_SECONDS = 10
_BROWSER_SECONDS = 60
_LOAD_SECONDS = 10
_MOST_URL_CHARACTERS = 16_000

# Debian's /usr/bin/chromium is a script that fails without /etc/chromium.d, as on the host image.
_CHROMIUM = (
    "PATH=/usr/lib/chromium:$PATH",
    "chromium",
    "--no-sandbox",  # Chromium's sandbox needs user namespaces, which our sandbox forbids.
    "--test-type",  # Hides the bar that warns of --no-sandbox.
    # agent-browser connects to this port. Chromium does not let web pages use it.
    f"--remote-debugging-port={BROWSER_PORT}",
    "--disable-backgrounding-occluded-windows",  # An agent may be at work in a covered window.
    "--disable-gpu",
    "--start-maximized",
    "--disable-smooth-scrolling",
    "--no-first-run",
    "--no-default-browser-check",
    "--hide-crash-restore-bubble",
    "--password-store=basic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-features=AutofillServerCommunication,NetworkTimeServiceQuerying,Translate",
    # Chromium fetches some components despite the flags above.
    "--component-updater=url-source=data:,",
)
# Preferences for a new profile. They turn off features that have no flag, and that would use the
# network or cover the page with a prompt.
_PREFERENCES = {
    "browser": {"enable_spellchecking": False},
    "credentials_enable_service": False,
    "net": {"network_prediction_options": 2},
    "search": {"suggest_enabled": False},
    "spellcheck": {"dictionaries": [], "dictionary": ""},
}


def browse(url: str) -> dict[str, Any]:
    if len(url) > _MOST_URL_CHARACTERS:
        raise service.InvalidArguments(f"url has more than {_MOST_URL_CHARACTERS:,} characters.")
    if not re.fullmatch(r"(?i)(https?|file)://[^\0-\x1f]+|about:blank", url):
        raise service.InvalidArguments(
            f"url must be one line that starts with http://, https:// or file://, not {url!r:.200}."
        )
    _desktop.require("chromium")
    preferences = Path.home() / ".config/chromium/Default/Preferences"
    if not preferences.exists():
        preferences.parent.mkdir(parents=True, exist_ok=True)
        preferences.write_text(json.dumps(_PREFERENCES))
    result = launch(" ".join([*_CHROMIUM, shlex.quote(url)]), _BROWSER_SECONDS)
    _waiting.for_idle(_LOAD_SECONDS)  # A tab's icon spins while its page loads.
    return result


def launch(command: str, seconds: float = _WINDOW_SECONDS) -> dict[str, Any]:
    """Starts the command, and waits until another window has the focus or the command ends."""
    before = _screen.focused_window()
    job = _desktop.start_job(command)
    deadline = time.monotonic() + seconds
    while _screen.focused_window() in (before, ""):
        state = compute_job(job, "wait", offset=-1000, timeout=0.5)
        if state["exit_code"] == 0:
            break
        if state["status"] != "running":
            said = f"{state['output'].strip()} {state.get('message') or ''}".strip()
            raise service.Refusal(f"the program ended with status {state['exit_code']}: {said}")
        if time.monotonic() > deadline:
            return {"job": job, "message": f"it runs, but has shown no window in {seconds:g} s."}
    return {"job": job}
