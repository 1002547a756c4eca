"""Finds the mistakes that would keep a hook, or a program's handle(msg), from being called."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..hooks.files import line_of, stray_functions, why_stray
from ..hooks.points import points_of

if TYPE_CHECKING:
    from ..loading.modules import Modules


def examine(modules: Modules, file: str) -> Iterator[tuple[int, str, bool]]:
    """The line and the message of each problem, and whether it is only a warning."""
    stem = Path(file).stem
    if why := why_stray(stem):
        yield 1, why, False
        return
    module = modules.load(file.removesuffix(".py"))
    points = points_of(stem)
    defined = {name: vars(module)[name] for name in points if name in vars(module)}
    for name, function in defined.items():
        argument, signature = points[name].argument, points[name].signature
        if not _accepts(function, {argument: None} if argument else {}):
            message = f"{name} must be a function {signature}, with those names for its arguments."
            yield line_of(function), message, False
    strays = stray_functions(stem, module)
    yield from ((line_of(function), why, False) for function, why in strays)
    if not defined and not strays:
        spelled = " and ".join(point.signature for point in points.values())
        yield 1, f"It has no hook. The node calls {spelled}.", True


def handle_mistake(handle: Any) -> tuple[int, str] | None:
    if _accepts(handle, {}):
        return None
    return line_of(handle), "handle must be a function that can be called as handle(msg)."


def _accepts(function: Any, keywords: dict[str, None]) -> bool:
    """Whether it can be called with one positional argument and those keywords."""
    try:
        inspect.signature(function, follow_wrapped=False).bind(None, **keywords)
    except (TypeError, ValueError):
        return False
    return True
