"""Implements compute_grep on an SSH host.

The native tool searches an empty placeholder for the path, and ripgrep.py supplies the matches.
"""

from __future__ import annotations

import json
import re
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from splox import ToolError

from . import channel
from .connection import Connection
from .supervisor import call_native


def grep(connection: Connection, args: dict[str, Any]) -> Any:
    path, glob = _enter_literal_directories(args["path"], args["glob"] or "")
    kind = channel.ask(connection, channel.script("survey", path=path))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        call = {"connection": vars(connection), "path": path}
        (folder / "call.json").write_text(json.dumps(call))
        placeholder, shown = _make_placeholder(folder / "root", path, kind)
        try:
            ours = {"path": placeholder, "glob": glob or None, "target": ""}
            result = call_native("compute_grep", **{**args, **ours})
        except ToolError:
            if (folder / "failure").exists():
                raise ToolError("failed", (folder / "failure").read_text()) from None
            raise
    for entry in result.get("matches", []) + result.get("counts", []):
        entry["path"] = shown + entry["path"].removeprefix(placeholder)
    if "paths" in result:
        result["paths"] = [shown + each.removeprefix(placeholder) for each in result["paths"]]
    return result


def _enter_literal_directories(path: str, glob: str) -> tuple[str, str]:
    """Moves the glob's leading literal directories to the path.

    Otherwise the native tool would look for those directories in the relay.
    """
    literal = re.match(r"[^*?\[{\\!]*/", glob)
    if not literal:
        return path, glob
    if not literal[0].startswith(("/", "~/")):
        return str(PurePosixPath(path, literal[0])), "./" + glob[literal.end() :]
    return literal[0], "./" + glob[literal.end() :]


def _make_placeholder(root: Path, path: str, kind: str) -> tuple[str, str]:
    """Creates the placeholder, and returns its path prefix and the prefix to show the caller."""
    root.mkdir()
    if kind == "file":
        file = root / PurePosixPath(path).name
        file.touch()
        return str(file), path
    (root / "tree").mkdir()
    if kind == "repository":
        (root / ".git").mkdir()
    shown = path if not path or path.endswith("/") else path + "/"
    return f"{root}/tree/", re.sub(r"^(\./(?!/))+", "", shown)
