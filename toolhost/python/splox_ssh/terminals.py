"""compute_shell. A terminal on the host is a native terminal of the relay, in which ssh runs."""

from __future__ import annotations

import base64
import shlex
from pathlib import Path
from typing import Any

from splox import ToolError

from . import channel
from .connection import Connection
from .supervisor import call_native

# The script is passed in base64 as one argument of the host's shell, which limits its size.
_MOST_SCRIPT_BYTES = 64 << 10
_SHOWN_CHARACTERS = 200
_LONGEST_LINE_BYTES = 4095
_PASSED_ON = ("op", "command", "workdir", "chars", "timeout", "timeout_seconds")
# Holds a file for each terminal, with the command that "list" shows.
_COMMANDS = Path.home() / "terminals"

_START = """
enter_directory
choose_shell
[ -n "$command" ] || exec "$shell"
exec "$shell" $shell_flag -c -- "$command"
"""


def operate(connection: Connection, args: dict[str, Any]) -> Any:
    if not args["op"]:
        raise ToolError(
            "invalid_arguments",
            'on an SSH target, compute_shell needs "op". Open a terminal with op="open", or run '
            "one command with compute_exec.",
        )
    suffix = f"@{connection.target}"
    session = args["session_id"]
    if session and not session.endswith(suffix):
        raise ToolError(
            "invalid_arguments",
            f'"{session:.40}" is not a session of {connection.target}, whose ids end in {suffix}.',
        )
    native = {name: args[name] for name in _PASSED_ON}
    native["session_id"] = session.removesuffix(suffix)
    # With any other op, the native tool refuses a command or a directory.
    result = (
        _open(connection, native)
        if args["op"] == "open"
        else call_native("compute_shell", **native)
    )
    for listed in result.get("sessions", []):
        note = _COMMANDS / listed["session_id"]
        listed["command"] = note.read_text() if note.exists() else ""
        listed["session_id"] += suffix
    if "session_id" in result:
        result["session_id"] += suffix
    if "target" in result:
        result["target"] = connection.target
    # Whether the program on the host reads whole lines cannot be seen from here.
    if any(len(line) > _LONGEST_LINE_BYTES for line in args["chars"].encode().splitlines()):
        result["message"] = (
            "A line was longer than 4,095 bytes. A program that reads whole lines has got only "
            "those, so write such text to a file."
        )
    return result


def _open(connection: Connection, args: dict[str, Any]) -> Any:
    where = channel.assign({"path": args["workdir"]})
    start = where + channel.assign({"command": args["command"]}) + _START
    if len(start.encode()) > _MOST_SCRIPT_BYTES:
        raise ToolError(
            "invalid_arguments",
            "on an SSH target, a terminal's command has at most 64 KiB. Write it to a file.",
        )
    channel.ask(connection, where + "enter_directory")
    # The script's standard input is the terminal, so the script is passed as an argument instead.
    encoded = base64.b64encode((channel.script("prelude") + start).encode()).decode()
    remote = f"exec sh -c 'eval \"$(echo {encoded} | base64 -d)\"'"
    client = "exec " + shlex.join([*connection.argv("-tt", "-q"), remote])
    result = call_native("compute_shell", **{**args, "command": client, "workdir": None})
    _COMMANDS.mkdir(exist_ok=True)
    (_COMMANDS / result["session_id"]).write_text(args["command"][:_SHOWN_CHARACTERS] or "bash")
    return result
