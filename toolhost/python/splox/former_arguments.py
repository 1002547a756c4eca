"""Rejects a tool call that uses an argument's former name, and gives the new name."""

from __future__ import annotations

from .renamed import ARGUMENTS, THIRD_ARGUMENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])


def refuses_former_arguments(tool: Function) -> Function:
    names = ARGUMENTS[tool.__name__]

    def call(*positional: object, **keywords: object) -> object:
        former = [f"{names[name]} in place of {name}" for name in keywords if name in names]
        if former:
            raise TypeError(f"{tool.__name__}() takes {', and '.join(former)}")
        if len(positional) > 2 and tool.__name__ in THIRD_ARGUMENTS:
            raise TypeError(THIRD_ARGUMENTS[tool.__name__])
        return tool(*positional, **keywords)

    # This does the work of functools.wraps, because importing functools takes longer than a tool
    # call.
    for attribute in ("__module__", "__name__", "__qualname__", "__doc__", "__annotations__"):
        setattr(call, attribute, getattr(tool, attribute))
    vars(call)["__wrapped__"] = tool
    return call  # type: ignore[return-value]
