"""The settings, scratch directories and errors of the package tool call that is in progress."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from splox.node import ToolError

_PR_SET_DUMPABLE = 4
_settings: dict[str, Any] = {}
_folders: ContextVar[ExitStack] = ContextVar("folders")


class Refusal(ToolError):
    """Fails the call with this message, and no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__("failed", message)


class InvalidArguments(ToolError):
    """Fails the call with this message, for a mistake that the caller can correct."""

    def __init__(self, message: str) -> None:
        super().__init__("invalid_arguments", message)


def settings() -> dict[str, Any]:
    """The package's settings, with their defaults. One that has no value is left out."""
    return _settings


def scratch() -> Path:
    """A new, empty directory, which is deleted when the call ends."""
    for left in Path(tempfile.gettempdir()).glob("splox-call.*.*"):
        if not Path("/proc", left.name.split(".")[1]).exists():
            # The tool host that made this folder was killed.
            shutil.rmtree(left, ignore_errors=True)
    folder = tempfile.TemporaryDirectory(prefix=f"splox-call.{os.getpid()}.")
    return Path(_folders.get().enter_context(folder))


@contextmanager
def in_progress(given: dict[str, Any]) -> Iterator[None]:
    if given and not _settings:
        import ctypes

        # Otherwise a child program that a malicious file has taken over could read the credentials
        # from /proc/PID/mem.
        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    _settings.update(given)
    with ExitStack() as folders:
        _folders.set(folders)
        yield
