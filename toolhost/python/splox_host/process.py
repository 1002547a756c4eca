"""Handles the tool host's standard output and error, and the children that a tool forks."""

from __future__ import annotations

import io
import os
import sys

_HOST = os.getpid()


def prepare_output() -> None:
    """Makes output line-buffered, so that the log has what was printed before a crash or hang."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:  # noqa: SIM105 (contextlib is a slow import)
            stream.flush()
        except Exception:  # A tool may have closed or replaced it.
            pass


def exit_if_forked(error: BaseException | None = None) -> None:
    """In a forked child that has returned from its tool, exits as the end of a script would."""
    if os.getpid() == _HOST:
        return
    status = error.code if isinstance(error, SystemExit) else error
    if status is not None and not isinstance(status, int):
        print(repr(status), file=sys.stderr)
        status = 1
    flush_output()
    os._exit(status or 0)
