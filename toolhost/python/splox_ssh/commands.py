"""Implements compute_exec on an SSH host."""

from __future__ import annotations

import math
import shlex
from typing import Any

from splox import ToolError
from splox_constants import (
    DEFAULT_VARIABLES,
    KEPT_OUTPUT_BYTES,
    MOST_COMMAND_BYTES,
    MOST_STDIN_BYTES,
    TIMEOUT_STATUS,
    UNATTENDED_VARIABLES,
)

from . import channel
from .connection import Connection

_WORD_CHARACTERS = 32_000  # Linux passes a program no argument of more than 128 KiB.
_KEPT_BYTES = (
    KEPT_OUTPUT_BYTES // 2
)  # This much is kept of a stream's start, and as much of its end.

# As in a sandbox, nobody is there to page, edit or type a password.
_UNATTENDED = {
    "TERM": DEFAULT_VARIABLES["TERM"],
    **UNATTENDED_VARIABLES,
    "PYTHONUNBUFFERED": DEFAULT_VARIABLES["PYTHONUNBUFFERED"],
}


class _Capture:
    """Keeps the start and the end of a stream, as guest/init/capture.cc does."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self.omitted = 0

    def append(self, piece: bytes) -> None:
        self._kept += piece
        self.omitted += len(self._kept[_KEPT_BYTES:-_KEPT_BYTES])
        del self._kept[_KEPT_BYTES:-_KEPT_BYTES]

    def text(self) -> str:
        kept = self._kept.copy()
        if self.omitted:
            advice = "redirect the output to a file to read all of it"
            kept[_KEPT_BYTES:_KEPT_BYTES] = (
                f"\n[... {self.omitted} bytes omitted; {advice} ...]\n".encode()
            )
        return kept.decode(errors="replace").replace("\0", "\ufffd")


def execute(connection: Connection, args: dict[str, Any]) -> Any:
    if problem := _find_problem(connection, args):
        raise ToolError("invalid_arguments", problem)
    seconds = min(args["timeout_seconds"], args["timeout"] or math.inf)
    where = channel.assign({"path": args["cwd"] or ""})
    if args["cwd"]:
        # Check the directory first, so that a wrong one fails the call instead of showing as the
        # command's output.
        channel.ask(connection, where + "enter_directory")
    else:
        connection.open()
    text = where + "enter_directory\n" + _set_arguments(args["command"], args["env"] or {})
    text += channel.guarded(seconds, (args["stdin"] or "").encode())
    out, err = _Capture(), _Capture()
    ending = channel.run(connection, text, out.append, err.append, seconds=seconds)
    result = _report(ending, out, err, seconds)
    if ending.stopped and seconds != args["timeout"]:
        result["message"] += ". On an SSH target, timeout_seconds is a deadline: give a longer one"
    return result


def _find_problem(connection: Connection, args: dict[str, Any]) -> str:
    if args["background"]:
        return (
            "an SSH target has no jobs. End the command with & and redirect its output to a file, "
            "or run it in a terminal of compute_shell."
        )
    if args["user"] == "root" and connection.user != "root":
        return (
            f"on {connection.target} commands run as {connection.user}. Try sudo -n in the command."
        )
    if len(args["command"].encode()) > MOST_COMMAND_BYTES:
        return "the command is longer than 1 MiB. Pass long text as stdin, or write it to a file."
    if len((args["stdin"] or "").encode()) > MOST_STDIN_BYTES:
        return "stdin is longer than 16 MiB."
    if "\0" in args["command"]:
        return "a command cannot hold a NUL. Pass such bytes as stdin."
    for name, value in (args["env"] or {}).items():
        if not name or "=" in name or "\0" in name + value:
            return f'the variable "{name:.40}" needs a name without "=", and cannot hold a NUL.'
    return ""


def _set_arguments(command: str, env: dict[str, str]) -> str:
    """Returns shell code that sets "$@" to the argument list which runs the command."""
    settings = [f"{name}={value}" for name, value in {**_UNATTENDED, **env}.items()]
    pieces = [
        command[at : at + _WORD_CHARACTERS] for at in range(0, len(command), _WORD_CHARACTERS)
    ]
    words = [command]
    if len(pieces) > 1:
        joined = "".join(f"${{{number + 1}}}" for number in range(len(pieces)))
        words = [f'eval "set --;{joined}"', "sh", *pieces]
    return (
        "choose_shell\n"
        f'set -- env -- {shlex.join(settings)} "$shell" $shell_flag -c -- {shlex.join(words)}\n'
    )


def _report(ending: channel.Ending, out: _Capture, err: _Capture, seconds: float) -> Any:
    exit_code = TIMEOUT_STATUS if ending.stopped else ending.status
    result = {
        "success": exit_code == 0,
        "exit_code": exit_code,
        "stdout": out.text(),
        "stderr": err.text(),
        "status": "timeout" if ending.stopped else "exited",
        "cause": "timeout" if ending.stopped else "ok" if exit_code == 0 else "nonzero_exit",
        "omitted_bytes": out.omitted + err.omitted,
        "duration_ms": round(ending.seconds * 1000),
    }
    if ending.stopped and ending.status is None:
        result["message"] = (
            f"the command reached its time limit of {seconds:g} s, and the host has not confirmed "
            "that it was killed"
        )
    elif ending.stopped:
        result["message"] = f"the command was killed at its time limit of {seconds:g} s"
    return result
