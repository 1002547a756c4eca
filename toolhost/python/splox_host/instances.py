"""Makes the instances of tool classes, and the `ctx` that they are handed."""

from __future__ import annotations

import _thread
import sys
from contextvars import ContextVar

from .schemas.classes import context_parameter
from .stopping.stoppable import keeping_processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

# The tool files whose class's `__init__` is running, outermost first.
being_made: ContextVar[tuple[str, ...]] = ContextVar("being_made", default=())


class _Services:
    """`ctx.system.search` is the package `tools.search`."""

    def __getattr__(self, name: str) -> ModuleType:
        if name.startswith("_"):
            raise AttributeError(name)
        __import__(f"tools.{name}")
        return sys.modules[f"tools.{name}"]


class Context:
    """What a tool class's `__init__` is handed."""

    system = _Services()

    def __init__(self, file: str, instance_of: Callable[[str], object]) -> None:
        self._file, self._instance_of = file, instance_of

    def tool(self, name: str) -> Any:
        """The instance that serves tools/<name>.py, or the module of a file of functions."""
        file = name.removeprefix("tools/").removesuffix(".py")
        if file == self._file:
            raise ValueError(f"tools/{file}.py cannot ask ctx.tool for itself. Use self.")
        return self._instance_of(file)


class Instances:
    """Provides a tool class's instances: one for each call or one for the run, as `scope` says."""

    def __init__(self, file: str, kind: type, scope: object, context: Context) -> None:
        if scope not in ("call", "run"):
            raise ValueError(f'scope is {scope!r:.100}, but must be "call" or "run".')
        self._file, self._kind, self._context = file, kind, context
        self._is_kept = scope == "run"
        self._kept: list[object] = []
        self._making = _thread.allocate_lock()

    def get(self) -> object:
        if self._file in being_made.get():
            circle = " needs ".join(f"tools/{file}.py" for file in (*being_made.get(), self._file))
            raise RuntimeError(f"{circle}. Call ctx.tool in a method, and not in __init__.")
        if not self._is_kept:
            return self._make()
        with self._making:
            if not self._kept:
                self._kept.append(keeping_processes(self._make))
            return self._kept[0]

    def caller(self, method: str) -> Callable[..., object]:
        return lambda *positional, **keywords: getattr(self.get(), method)(*positional, **keywords)

    def _make(self) -> object:
        parameter = context_parameter(self._kind)
        outside = being_made.set((*being_made.get(), self._file))
        try:
            return self._kind(**({parameter: self._context} if parameter else {}))
        finally:
            being_made.reset(outside)
