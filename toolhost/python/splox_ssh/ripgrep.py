"""Replaces ripgrep in the relay, and runs the SSH host's ripgrep with the same arguments.

The last argument is the placeholder that search.py made, or "." if the placeholder is a directory.
"""

from __future__ import annotations

import json
import shlex
import sys
from pathlib import Path

from splox import ToolError

from . import channel
from .connection import Connection

_MOST_SECONDS = 3600  # The call's own limit ends it sooner, unless the network has failed.
_FAILED = 3  # Ripgrep's own statuses are lower.


def _search(folder: Path, flags: list[str], is_directory: bool) -> int:
    call = json.loads((folder / "call.json").read_text())
    text = channel.assign({"path": call["path"]}) + f"set -- rg {shlex.join(flags)}\n"
    if is_directory:
        text += 'enter_directory\n[ "$PWD" != / ] || set -- "$@" "--glob=!/proc"\nset -- "$@" .\n'
    else:
        text += 'resolve\nset -- "$@" "$path"\n'
    text += channel.guarded(_MOST_SECONDS)
    try:
        connection = Connection(**call["connection"])
        ending = channel.run(connection, text, sys.stdout.buffer.write, sys.stderr.buffer.write)
    except ToolError as error:
        (folder / "failure").write_text(error.message)
        return _FAILED
    return _FAILED if ending.status is None else ending.status


*_flags, _placeholder = sys.argv[1:]
sys.exit(_search(Path(_placeholder).resolve().parents[1], _flags, _placeholder == "."))
