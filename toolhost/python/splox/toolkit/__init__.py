"""What a file in a harness's tools/ may import to describe its tools."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Function = TypeVar("Function", bound=Callable[..., object])

__all__ = ["tool"]


def tool(function: Function) -> Function:
    """Marks a function as a tool. In a file that has such a mark, unmarked functions are none."""
    vars(function)["__splox_tool__"] = True
    return function
