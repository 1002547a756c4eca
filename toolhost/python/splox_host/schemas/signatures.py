"""Presents a Python function as a tool. The build describes the node's packages with this too."""

from __future__ import annotations

from ..failures import Failure
from . import docstrings
from .shapes import NO_DEFAULT, BadValueError, Field, Shapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

_HAS_VARARGS, _HAS_VARKEYWORDS = 0x4, 0x8
_FunctionType = type(lambda: None)
_MethodType: Any = type((lambda: None).__get__(0))


def public_functions(module: ModuleType) -> dict[str, Any]:
    # Also accept the names that the file defines, because an imported decorator without
    # functools.wraps hides a function's module.
    defined_here = getattr(module.__loader__, "defined_names", ())
    return {
        name: value
        for name, value in vars(module).copy().items()
        if not name.startswith("_")
        and is_function(value)
        and (unwrapped(value).__module__ == module.__name__ or name in defined_here)
    }


def is_function(value: Any) -> bool:
    """Whether the value is a function, even one that a decorator has wrapped in another object."""
    return type(unwrapped(value)) is _FunctionType


def as_method(function: Any, owner: object) -> Any:
    return _MethodType(function, owner)


def unwrapped(value: Any) -> Any:
    # Avoid getattr(), which raises on a proxy object such as Flask's `request`.
    try:
        wrapped = object.__getattribute__(value, "__dict__").get("__wrapped__")
    except (AttributeError, TypeError):
        return value
    return value if wrapped is None else unwrapped(wrapped)


class Tool:
    def __init__(self, name: str, function: Any, inputs: dict[str, str] | None = None) -> None:
        """`inputs` describes parameters, in place of the docstring."""
        self.name, self.function = name, function
        bound = isinstance(function, _MethodType)
        inner = unwrapped(function.__func__ if bound else function)
        code, hints = inner.__code__, inner.__annotations__
        names = list(code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
        defaults = dict(
            zip(reversed(names[: code.co_argcount]), reversed(inner.__defaults__ or ()))
        )
        defaults.update(inner.__kwdefaults__ or {})
        self.description, notes = docstrings.parse(function.__doc__, names)
        notes.update(inputs or {})
        self._positional = {n: defaults.get(n) for n in names[bound : code.co_posonlyargcount]}
        fields = [
            Field(
                name,
                hints.get(name, object),
                required=name not in defaults,
                default=defaults.get(name, NO_DEFAULT),
                description=notes.get(name, ""),
                optional_if_none=True,
            )
            for name in names[bound and code.co_argcount > 0 :]
        ]
        shapes, others = Shapes(inner.__globals__), None
        if code.co_flags & _HAS_VARKEYWORDS:
            keywords = code.co_varnames[len(names) + bool(code.co_flags & _HAS_VARARGS)]
            others = shapes.of(hints.get(keywords, object))
        self._shape = shapes.record(fields, others)
        # A parameter like `x: int | None` is optional without having a default, so it is passed
        # None if the caller leaves it out.
        self._none_if_absent = dict.fromkeys(
            f.name for f in fields if f.required and f.name not in self._shape.schema["required"]
        )

    def describe(self) -> dict[str, Any]:
        schema = self._shape.schema
        return {"name": self.name, "description": self.description, "input_schema": schema}

    def arguments(self, args: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """The function's positional and keyword arguments, from JSON that fits the schema."""
        try:
            keywords = {**self._none_if_absent, **self._shape.convert(args)}
        except BadValueError as error:
            message = f"{self.name}: argument {'.'.join(error.path)}: {error.reason}"
            raise Failure("invalid_arguments", message) from None
        return [keywords.pop(*named) for named in self._positional.items()], keywords
