"""Handles the tool host's standard output and error, and the children that a tool forks."""

from __future__ import annotations

import fcntl
import io
import os
import sys
import time

_HOST = os.getpid()
_FIONREAD = 0x541B
_LONGEST_RELAY_SECONDS = 1.0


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


def await_relay() -> None:
    """Waits until the worker has passed the output on, so that the log has it before the reply."""
    deadline = time.monotonic() + _LONGEST_RELAY_SECONDS
    try:
        while any(fcntl.ioctl(1, _FIONREAD, bytes(4))) and time.monotonic() < deadline:
            time.sleep(0.0002)
    except OSError:  # A tool may have closed or replaced it.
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
