"""Decides whether a file's tools are its functions or the methods of a class, and describes those.

A class that only shapes arguments and results, such as an enum, never holds tools.
"""

from __future__ import annotations

import sys

from splox.agents import Agent

from . import docstrings
from .signatures import Tool, as_method, is_function, public_functions, unwrapped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

# The attributes by which Enum and TypedDict classes are known.
_MARKS_OF_VALUES = ("__members__", "__total__")
# The attributes that identify dataclasses, attrs classes and Pydantic models. Such a class may hold
# either data or tools.
_MARKS_OF_RECORDS = ("__dataclass_fields__", "__attrs_attrs__", "model_fields", "__fields__")


def tool_functions(module: ModuleType) -> dict[str, Any]:
    """The public functions that have @tool, or all of them if none has."""
    functions = public_functions(module)
    return {name: f for name, f in functions.items() if _is_marked(f)} or functions


def tool_class(module: ModuleType) -> type | None:
    """Returns the class that holds the file's tools, or None if its functions are the tools.

    Raises TypeError if the file has more than one such class.
    """
    functions = public_functions(module)
    if any(map(_is_marked, functions.values())):
        return None
    # Use type(), because isinstance() would ask a proxy object for its __class__.
    classes = [
        value
        for name, value in vars(module).copy().items()
        if issubclass(type(value), type)
        and value.__module__ == module.__name__
        and not (name.startswith("_") or value.__name__.startswith("_") or _is_no_tool(value))
    ]
    plain = [kind for kind in classes if not _is_record(kind)]
    if functions and vars(module).get("scope") not in ("call", "run"):
        found = [kind for kind in plain if method_names(kind) and _can_be_made(kind)]
        if found and unused_functions(module):
            # Functions that nothing uses must be meant as tools, so a class that the file uses is
            # only their helper.
            found = [kind for kind in found if kind.__name__ not in _names_used(module)]
    else:
        found = plain or [kind for kind in classes if method_names(kind)]
    found = list(dict.fromkeys(found))
    if len(found) > 1:
        raise TypeError(
            f"the file has the public classes {' and '.join(kind.__name__ for kind in found)}, "
            "but only one class can hold its tools. Start the other names with _, or move those "
            "classes to files of their own."
        )
    return found[0] if found else None


def unused_functions(module: ModuleType) -> list[str]:
    """The public functions that nothing else in their file mentions."""
    used = _names_used(module)
    return [name for name in public_functions(module) if name not in used]


def _names_used(module: ModuleType) -> set[str]:
    """Returns the names that other definitions mention, and those that are called during import."""
    import ast

    with open(str(module.__file__), "rb") as file:
        statements = ast.parse(file.read()).body
    used: set[str] = set()
    for statement in statements:
        if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
            # Anything else that the `__main__` block calls is still meant as a tool.
            used.add("main")
            continue
        own_name = getattr(statement, "name", None)
        for node in ast.walk(statement):
            mention = node if own_name else getattr(node, "func", None)
            if isinstance(mention, ast.Attribute):
                mention = mention.value
            if isinstance(mention, ast.Name) and isinstance(mention.ctx, ast.Load):
                used.update([] if mention.id == own_name else [mention.id])
    return used


def marked_methods(kind: type) -> list[str]:
    members = vars(kind).items()
    return [name for name, member in members if is_function(member) and _is_marked(member)]


def method_names(kind: type) -> list[str]:
    """The public methods in source order, with those of the harness's own base classes first."""
    members: dict[str, object] = {}
    for base in reversed(kind.__mro__):
        loader = getattr(sys.modules.get(base.__module__), "__loader__", None)
        if base.__module__ == kind.__module__ or hasattr(loader, "defined_names"):
            members.update(vars(base))
    return [
        name
        for name, member in members.items()
        if not name.startswith("_")
        and (type(member) in (staticmethod, classmethod) or is_function(member))
    ]


def method_tool(name: str, kind: type, method: str) -> Tool:
    """Describes a method without making an instance. The caller sets the tool's `function`."""
    member = next(vars(base)[method] for base in kind.__mro__ if method in vars(base))
    takes_no_instance = type(member) in (staticmethod, classmethod)
    tool = Tool(name, getattr(kind, method) if takes_no_instance else as_method(member, kind))
    about = docstrings.parse(kind.__doc__, [])[0]
    # A dataclass without a docstring is given its signature as one.
    if about and not (_is_record(kind) and about.startswith(f"{kind.__name__}(")):
        tool.description = f"{tool.description}\n({about})".lstrip()
    return tool


def context_parameter(kind: type) -> str | None:
    """Returns the parameter of `__init__` that receives the Context, if there is one.

    That is `ctx`, or else the first parameter, unless its default shows that it is a setting.
    """
    parameters = _init_parameters(kind)
    if "ctx" in parameters:
        return "ctx"
    for name, default in list(parameters.items())[:1]:
        if default is ... or (default is None and not _is_record(kind)):
            return name
    return None


def _init_parameters(kind: Any) -> dict[str, object]:
    """Maps each parameter of `__init__` to its default, or to `...` if it is required."""
    init = unwrapped(kind.__init__)
    if not is_function(init):
        return {}
    code = init.__code__
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(reversed(positional), reversed(init.__defaults__ or ())))
    defaults.update(init.__kwdefaults__ or {})
    names = code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
    return {name: defaults.get(name, ...) for name in names}


def _can_be_made(kind: type) -> bool:
    required = {name for name, default in _init_parameters(kind).items() if default is ...}
    return required <= {context_parameter(kind)}


def _is_marked(function: Any) -> bool:
    return any("__splox_tool__" in vars(layer) for layer in (function, unwrapped(function)))


def _is_no_tool(kind: type) -> bool:
    return (
        issubclass(kind, (BaseException, Agent, tuple))
        or getattr(kind, "_is_protocol", False)
        or any(hasattr(kind, mark) for mark in _MARKS_OF_VALUES)
    )


def _is_record(kind: type) -> bool:
    return any(hasattr(kind, mark) for mark in _MARKS_OF_RECORDS)
