"""Answers one call of a compute tool, in the relay's sandbox."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from typing import Any

from splox import ToolError

from . import commands, files, search, supervisor, terminals
from .connection import Connection


def _open_or_check(connection: Connection, args: dict[str, Any]) -> bool:
    if args["op"] == "open":
        connection.open()
    return connection.is_open()


_TOOLS: dict[str, Callable[[Connection, dict[str, Any]], object]] = {
    "compute_download": files.download,
    "compute_edit": files.edit,
    "compute_exec": commands.execute,
    "compute_grep": search.grep,
    "compute_read_file": files.read,
    "compute_shell": terminals.operate,
    "compute_target": _open_or_check,
    "compute_view": files.view,
    "compute_write_file": files.write,
}


def _answer(request: dict[str, Any]) -> dict[str, object]:
    try:
        if request["tool"] not in _TOOLS:
            raise ToolError("invalid_arguments", f"{request['tool']} works only on the sandbox.")
        return {"value": _TOOLS[request["tool"]](Connection(**request["host"]), request["args"])}
    except ToolError as error:
        return {"error": {"kind": error.kind, "message": error.message}}
    except Exception:
        return {"error": {"kind": "failed", "message": traceback.format_exc()}}


supervisor.send(_answer(supervisor.receive()))
