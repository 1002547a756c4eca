"""Keeps a long text from filling a model's context: it gets both ends, and a file with the rest."""

from __future__ import annotations

import os

from splox.places import HOME
from splox_constants import MOST_CALLS_AT_ONCE

MOST_CHARACTERS = 20_000
_HEAD, _TAIL = 4000, 1000

# The whole text of each result that was shortened lately, by its short form.
_originals: dict[str, str] = {}


def shorten(text: str) -> str:
    """Returns the text whole if the file cannot be written, since it would otherwise be lost."""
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
    short = short.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # As it is sent.
    _originals[short] = text
    for old in list(_originals)[:-MOST_CALLS_AT_ONCE]:
        _originals.pop(old, None)
    return short


def whole(result: object) -> object:
    """What the tool returned, for a result that this process shortened. Any other is unchanged."""
    return _originals.get(result, result) if isinstance(result, str) else result


def _cut_points(text: str) -> tuple[int, int]:
    """A cut moves out of a secret, because the node redacts only one that is whole."""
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
