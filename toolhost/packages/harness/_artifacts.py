"""Stores the artifact of an evaluation, and reads one back."""

from __future__ import annotations

import json
import secrets
import time
from contextlib import suppress
from typing import Any

from splox import ToolError, node, service

# The artifact is written to the first of these folders that is writable.
_FOLDERS = ("~/harness/evals/results", "~/eval-results")


def save(artifact: dict[str, Any]) -> dict[str, Any]:
    """Saves the artifact, and returns where it is.

    The node keeps a copy too, because the sandbox's files may be deleted with the sandbox.
    """
    name = f"{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}-{secrets.token_hex(3)}.json"
    file = service.scratch() / name
    file.write_text(json.dumps(artifact, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
    places: dict[str, Any] = {"artifact": None, "artifact_id": None}
    for folder in _FOLDERS:
        with suppress(ToolError):
            places["artifact"] = service.write_file(file, f"{folder}/{name}")
            break
    try:
        places["artifact_id"] = node.call("harness.keep", path=str(file), name=name)
    except ToolError:
        if places["artifact"] is None:
            # Neither copy could be saved, so return the artifact itself.
            places["unsaved_artifact"] = artifact
    return places


def load(path: str) -> Any:
    return json.loads(service.read_file(path).read_bytes())
