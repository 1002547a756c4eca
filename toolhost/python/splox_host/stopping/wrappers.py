"""Wraps the functions that sleep or start a process, so that stopping a call can end them.

Python cannot wake a thread from time.sleep, and nothing else shows which of several concurrent
calls started a process. Outside the call of a harness's tool, each function works as usual.
"""

from __future__ import annotations

import _posixsubprocess
import _thread
import os
import time

from .stoppable import CallEnded, current_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

    from .stoppable import Call

# A sleep this short is not interrupted, since a stopped call gets its exception soon enough.
_SHORT_SLEEP_SECONDS = 0.5


class _Wrapper:
    """Replaces a built-in function. Like one, it is pickled by name and never binds as a method."""

    def __init__(self, module: ModuleType, name: str, within_call: Callable[..., Any]) -> None:
        self.__wrapped__ = real = getattr(module, name)
        self.__module__, self.__doc__ = module.__name__, real.__doc__
        self.__name__ = self.__qualname__ = name
        self._within_call = within_call

    def __call__(self, *positional: Any, **keywords: Any) -> Any:
        if call := current_call():
            return self._within_call(call, self.__wrapped__, *positional, **keywords)
        return self.__wrapped__(*positional, **keywords)

    def __reduce__(self) -> str:
        return self.__name__


def _sleep(call: Call, real: Callable[[float], None], seconds: float) -> None:
    if not (isinstance(seconds, (int, float)) and seconds > _SHORT_SLEEP_SECONDS):
        return real(seconds)
    alarm = _thread.allocate_lock()
    alarm.acquire()
    call.sleeps.add(alarm)
    try:
        if alarm.acquire(timeout=seconds):
            raise CallEnded
    finally:
        call.sleeps.discard(alarm)


def _spawn(call: Call, real: Callable[..., Any], *positional: Any, **keywords: Any) -> Any:
    return call.spawn(lambda: real(*positional, **keywords))


def _system(call: Call, real: Callable[[Any], int], command: Any) -> int:
    call.children.begin_shell()
    try:
        return real(command)
    finally:
        call.children.end_shell()


def install() -> None:
    """Installs the wrappers.

    Call it before importing `subprocess`, which keeps its own fork_exec.
    """
    _wrap(time, "sleep", _sleep)
    _wrap(os, "system", _system)
    _wrap(_posixsubprocess, "fork_exec", _spawn)
    for name in ("fork", "forkpty", "posix_spawn", "posix_spawnp"):
        _wrap(os, name, _spawn)


def _wrap(module: ModuleType, name: str, within_call: Callable[..., Any]) -> None:
    setattr(module, name, _Wrapper(module, name, within_call))
