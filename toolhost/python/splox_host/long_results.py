"""Shortens a long result for a model to its start and end, and saves the whole text in a file."""

from __future__ import annotations

import os

from splox.places import HOME
from splox_constants import MOST_CALLS_AT_ONCE

MOST_CHARACTERS = 20_000
_HEAD, _TAIL = 4000, 1000

# Maps each recently shortened result to its whole text.
_originals: dict[str, str] = {}


def shorten(text: str) -> str:
    """Shortens the text. If the file cannot be written, the text is returned whole instead."""
    import uuid

    path = f"/tmp/tool-{uuid.uuid4()}.txt"
    try:
        with open(path, "x", encoding="utf-8", errors="replace", newline="") as file:
            file.write(text)
    except OSError:
        if os.path.exists(path):
            os.remove(path)
        return text
    end, start = _cut_points(text)
    note = f"[{start - end:,} of {len(text):,} characters are left out. All of them are in {path}]"
    short = f"{text[:end]}\n\n{note}\n\n{text[start:]}"
    # Replace lone surrogates as sending does, so that whole() can look the text up.
    short = short.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    _originals[short] = text
    for old in list(_originals)[:-MOST_CALLS_AT_ONCE]:
        _originals.pop(old, None)
    return short


def whole(result: object) -> object:
    """Returns the original of a result that this process shortened, or else the result itself."""
    return _originals.get(result, result) if isinstance(result, str) else result


def _cut_points(text: str) -> tuple[int, int]:
    """Returns where the head ends and the tail starts.

    Neither cut falls inside a secret, because the node redacts a secret only if it is whole.
    """
    end, start = _HEAD, len(text) - _TAIL
    for secret in _secrets():
        reach = len(secret) - 1
        if (found := text.find(secret, max(end - reach, 0), end + reach)) >= 0:
            end = found
        if (found := text.find(secret, max(start - reach, 0), start + reach)) >= 0:
            start = found + len(secret)
    return end, start


def _secrets() -> list[str]:
    import json

    try:
        with open(os.path.join(HOME, "tools/catalog.json"), encoding="utf-8") as catalog:
            names = json.load(catalog)["env_secrets"]
    except OSError:
        return []
    return [value for name in names if (value := os.environ.get(name))]
