"""Implements the file tools on an SSH host.

To read, view or edit a file, the native tool runs on a copy of it in the relay.
"""

from __future__ import annotations

import hashlib
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from splox import ToolError
from splox_constants import MOST_EDITED_BYTES

from . import channel
from .connection import Connection, locked
from .supervisor import call_native


def read(connection: Connection, args: dict[str, Any]) -> Any:
    with _copy(connection, args["path"], "Read a part with compute_exec, as with tail.") as copy:
        return _call_on_copy("compute_read_file", args, copy)


def view(connection: Connection, args: dict[str, Any]) -> Any:
    with _copy(connection, args["path"], "Make a smaller copy with compute_exec.") as copy:
        return _call_on_copy("compute_view", args, copy)


def edit(connection: Connection, args: dict[str, Any]) -> Any:
    advice = "Change it with compute_exec, as with sed."
    with locked("files"), _copy(connection, args["path"], advice) as copy:
        checksum = hashlib.sha256(copy.read_bytes()).hexdigest()
        result = _call_on_copy("compute_edit", args, copy)
        _store(connection, args["path"], copy.read_bytes(), checksum)
    return result


def write(connection: Connection, args: dict[str, Any]) -> Any:
    if args["path"].endswith("/"):
        raise ToolError("invalid_arguments", '"path" ends with /, so it names no file.')
    content = args["content"].encode()
    with locked("files"):
        created = _store(connection, args["path"], content)
    return {"bytes": len(content), "created": created}


def download(connection: Connection, args: dict[str, Any]) -> None:
    advice = "Compress it, or cut it into parts with split."
    with open(sys.stdout.fileno(), "wb") as output:
        _fetch(connection, args["path"], output, args["most_bytes"], advice)


def _fetch(connection: Connection, path: str, to: BinaryIO, most_bytes: int, advice: str) -> None:
    room = most_bytes

    def keep(piece: bytes) -> None:
        nonlocal room
        room -= to.write(piece)
        if room < 0:
            raise ToolError("failed", f"{path} grew past {most_bytes} bytes. {advice}")

    text = channel.script("fetch", path=path, most_bytes=most_bytes, advice=advice)
    channel.run_or_fail(connection, text, keep)


def _store(connection: Connection, path: str, content: bytes, checksum: str = "") -> bool:
    """Writes the file on the host, and returns whether it is new."""
    text = channel.script("store", path=path, size=len(content), checksum=checksum)
    return channel.ask(connection, text, content) == "new"


@contextmanager
def _copy(connection: Connection, path: str, advice: str) -> Iterator[Path]:
    """Fetches a temporary copy. It keeps the file's name, which a picture's caption shows."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "file")
        with copy.open("wb") as file:
            _fetch(connection, path, file, MOST_EDITED_BYTES, advice)
        yield copy.rename(copy.with_name(PurePosixPath(path).name))


def _call_on_copy(tool: str, args: dict[str, Any], copy: Path) -> Any:
    """Calls a native tool on the copy, and puts the caller's path in its result or error."""
    try:
        result = call_native(tool, **{**args, "path": str(copy), "target": ""})
    except ToolError as error:
        raise ToolError(error.kind, error.message.replace(str(copy), args["path"])) from None
    return {
        name: value.replace(str(copy), args["path"]) if isinstance(value, str) else value
        for name, value in result.items()
    }
