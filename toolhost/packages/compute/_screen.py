"""Takes screenshots of the desktop, and finds its focused window."""

from __future__ import annotations

import base64

from ._desktop import FOLDER, run


def capture() -> dict[str, str]:
    picture = FOLDER / "screen.png"
    run("scrot", "--overwrite", "--silent", "--pointer", picture)
    return {"media_type": "image/png", "data": base64.b64encode(picture.read_bytes()).decode()}


def focused_window() -> str:
    """Returns the id of the focused window, or "" if there is none."""
    return run("xdotool", "getactivewindow", check=False).strip()


def focused_title() -> str | None:
    return run("xdotool", "getactivewindow", "getwindowname", check=False).strip() or None
