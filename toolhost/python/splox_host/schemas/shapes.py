"""Derives a *shape* from a type hint: a JSON Schema, and a function that converts JSON to the type.

Hints are inspected by their attributes, so a tool that does not import `typing` never loads it.
"""

from __future__ import annotations

import _collections_abc as abc
import sys

from splox.values import NotJsonError, to_json

from .string_hints import evaluate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

NO_DEFAULT = object()

_JSON_TYPES: dict[Any, str] = {
    type(None): "null",
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "le": "maximum"}
_CONSTRAINTS = ("type", "anyOf", "enum")  # A schema without these admits any value.
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly", "Final")


def _from_iso(kind: Any, text: str) -> Any:
    return kind.fromisoformat(text.replace("Z", "+00:00"))  # Python reads "Z" only from 3.11.


# Types that are sent as strings, by the name of a base class. Each has a description for the model
# and a parser.
_TEXT_TYPES: dict[str, tuple[str, Callable[[Any, str], Any]]] = {
    "PurePath": ("", lambda kind, text: kind(text)),
    "PathLike": ("", lambda kind, text: __import__("pathlib").Path(text)),
    "bytes": ("", lambda kind, text: kind(text, "utf-8")),
    "datetime": ("An ISO 8601 date and time.", _from_iso),
    "date": ("A date, as YYYY-MM-DD.", _from_iso),
    "time": ("A time, as HH:MM:SS.", _from_iso),
    "UUID": ("A UUID.", lambda kind, text: kind(text)),
    "Decimal": ("A decimal number.", lambda kind, text: kind(text)),
}


class BadValueError(Exception):
    def __init__(self, path: list[str], reason: str) -> None:
        self.path, self.reason = path, reason


def _unchanged(value: Any) -> Any:
    return value


class Shape:
    def __init__(self, schema: dict[str, Any], convert: Callable[[Any], Any] = _unchanged) -> None:
        self.schema, self.convert = schema, convert

    def admits(self, value: Any) -> bool:
        """Checks `value` roughly against the schema, well enough to choose a member of a union."""
        schema, found = self.schema, _JSON_TYPES.get(type(value))
        if "anyOf" in schema:
            return any(Shape(member).admits(value) for member in schema["anyOf"])
        wanted = schema.get("type", found)
        kinds = {found, "number" if found == "integer" else found}
        if found == "number" and value.is_integer():
            kinds.add("integer")
        if kinds.isdisjoint(wanted if isinstance(wanted, list) else [wanted]):
            return False
        if found == "array":
            fits = schema.get("minItems", 0) <= len(value) <= schema.get("maxItems", len(value))
            return fits and all(map(Shape(schema.get("items", {})).admits, value))
        if found == "object" and "properties" in schema:
            others = schema["additionalProperties"]
            members = [(schema["properties"].get(key, others), item) for key, item in value.items()]
            return all(key in value for key in schema["required"]) and all(
                member is not False and Shape({} if member is True else member).admits(item)
                for member, item in members
            )
        return value in schema.get("enum", [value])


class Field:
    def __init__(
        self,
        name: str,
        hint: object,
        *,
        required: bool,
        default: object = NO_DEFAULT,
        description: str = "",
        optional_if_none: bool = False,
    ) -> None:
        """With `optional_if_none`, a hint such as `int | None` lets the caller leave it out."""
        self.name, self.hint, self.required = name, hint, required
        self.default, self.description = default, description
        self.optional_if_none = optional_if_none


class Shapes:
    """Reads hints. Those written as strings are evaluated in `scope`."""

    def __init__(self, scope: dict[str, Any], within: dict[Any, list[Shape]] | None = None) -> None:
        self._scope = scope
        self._within = {} if within is None else within

    def of(self, hint: Any) -> Shape:
        hint = getattr(hint, "__forward_arg__", hint)
        if isinstance(hint, str):
            return self._named(hint, {}, lambda: self.of(evaluate(hint, self._scope)))
        if type(hint).__name__ == "TypeAliasType":
            return self._named(hint, {}, lambda: self.of(hint.__value__))
        if type(hint).__name__ == "InitVar":
            return self.of(hint.type)
        if hasattr(hint, "__supertype__"):
            return self.of(hint.__supertype__)
        if hasattr(hint, "__metadata__"):
            return _annotated(self.of(hint.__origin__), hint.__metadata__)
        origin = type(None) if hint is None else getattr(hint, "__origin__", hint)
        args, form = getattr(hint, "__args__", ()), _form(hint)
        if form == "Union":
            return _union([self.of(member) for member in args])
        if form == "Literal":
            return _choice(args)
        if form in _QUALIFIERS and args:
            return self.of(args[0])
        return self._of_class(origin, args) if isinstance(origin, type) else Shape({})

    def record(self, fields: list[Field], others: Shape | None = None) -> Shape:
        """An object of these fields, and further ones of the shape `others`, read as a dict."""
        properties, converters, required = {}, {}, []
        for field in fields:
            shape = self.of(field.hint)
            names_none = not shape.schema.keys().isdisjoint(_CONSTRAINTS) and shape.admits(None)
            if field.required and not (field.optional_if_none and names_none):
                required.append(field.name)
            if field.default is None and not shape.admits(None):
                shape = _union([shape, self.of(None)])
            properties[field.name] = {**shape.schema, **_notes(field, shape)}
            converters[field.name] = shape.convert
        schema = {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": (others.schema or True) if others else False,
        }
        rest = others.convert if others else _unchanged
        return Shape(
            schema,
            lambda value: {k: _at(k, converters.get(k, rest), item) for k, item in value.items()},
        )

    def _named(self, name: Any, outline: dict[str, Any], read: Callable[[], Shape]) -> Shape:
        """Reads a type that may be recursive. Schemas have no $ref, so inner uses get `outline`."""
        if name in self._within:
            whole = self._within[name]
            return Shape(outline, lambda value: whole[0].convert(value) if whole else value)
        self._within[name] = []
        shape = read()
        finished = self._within.pop(name)
        if shape.schema:  # The schema is empty for a hint that names only itself, such as `x: "x"`.
            finished.append(shape)
        return shape

    def _of_class(self, kind: Any, args: tuple[Any, ...]) -> Shape:
        if kind in (int, float):
            return Shape({"type": _JSON_TYPES[kind]}, kind)
        if kind in (type(None), bool, str):
            return Shape({"type": _JSON_TYPES[kind]})
        if hasattr(kind, "__members__"):
            return _choice(kind.__members__.values())
        if names := [base.__name__ for base in kind.__mro__ if base.__name__ in _TEXT_TYPES]:
            note, read = _TEXT_TYPES[names[0]]
            return _annotated(Shape({"type": "string"}, lambda text: read(kind, text)), [note])
        if any(hasattr(kind, mark) for mark in ("__dataclass_fields__", "__total__", "_fields")):
            return self._named(kind, {"type": "object"}, lambda: self._of_record_class(kind))
        if issubclass(kind, abc.Mapping):
            return self._mapping(*(args if len(args) == 2 else (str, object)))
        if kind is tuple and args and args[-1] is not ...:
            return _fixed_tuple([self.of(member) for member in args if member != ()])
        if kind in (list, tuple, set, frozenset) or kind.__name__ == "deque":
            return self._array(kind, args)
        if kind.__module__ == "collections.abc" and issubclass(kind, abc.Iterable):
            return self._array(set if issubclass(kind, abc.Set) else list, args)
        return Shape({})

    def _of_record_class(self, kind: Any) -> Shape:
        scope = getattr(sys.modules.get(kind.__module__), "__dict__", self._scope)
        shapes = Shapes({**scope, kind.__name__: kind}, self._within)
        shape = shapes.record(list(_fields_of(kind, scope)))
        return Shape(shape.schema, lambda value: kind(**shape.convert(value)))

    def _array(self, kind: Any, args: tuple[Any, ...]) -> Shape:
        item = self.of(args[0] if args else object)
        schema = {"type": "array", "items": item.schema}
        return Shape(schema, lambda value: kind(map(item.convert, value)))

    def _mapping(self, key_hint: object, item_hint: object) -> Shape:
        key, item = self.of(key_hint), self.of(item_hint)
        # JSON's keys are text, whatever the hint.
        read = {"integer": int, "number": float}.get(str(key.schema.get("type")), str)
        return Shape(
            {"type": "object", "additionalProperties": item.schema or True},
            lambda value: {key.convert(read(k)): _at(k, item.convert, v) for k, v in value.items()},
        )


def _form(hint: object) -> object:
    """The name of the `typing` construct that `hint` applies, such as "Literal"."""
    if type(hint).__name__ in ("UnionType", "Union"):
        return "Union"
    return getattr(getattr(hint, "__origin__", None), "_name", None)


def _fields_of(kind: Any, scope: dict[str, Any]) -> Iterable[Field]:
    if hasattr(kind, "__dataclass_fields__"):
        from dataclasses import MISSING

        for name, field in kind.__dataclass_fields__.items():
            if field.init and field._field_type.name != "_FIELD_CLASSVAR":
                required = field.default is MISSING and field.default_factory is MISSING
                default = NO_DEFAULT if field.default is MISSING else field.default
                yield Field(name, field.type, required=required, default=default)
    elif hasattr(kind, "__total__"):
        for name, hint in kind.__annotations__.items():
            # Python does not see NotRequired in an annotation that is a string.
            form = _form(evaluate(getattr(hint, "__forward_arg__", "None"), scope))
            required = form == "Required" or (
                form != "NotRequired" and name in kind.__required_keys__
            )
            yield Field(name, hint, required=required)
    else:
        hints, defaults = getattr(kind, "__annotations__", {}), getattr(kind, "_field_defaults", {})
        for name in kind._fields:
            default = defaults.get(name, NO_DEFAULT)
            yield Field(
                name, hints.get(name, object), required=name not in defaults, default=default
            )


def _notes(field: Field, shape: Shape) -> dict[str, Any]:
    notes: dict[str, Any] = {}
    if field.description:
        notes["description"] = f"{field.description} {shape.schema.get('description', '')}".strip()
    if field.default is not NO_DEFAULT and not isinstance(field.default, abc.Iterator):
        try:
            default = to_json(field.default)
        except NotJsonError:
            return notes
        if shape.admits(default):
            notes["default"] = default
    return notes


def _at(key: str, convert: Callable[[Any], Any], value: object) -> Any:
    try:
        return convert(value)
    except BadValueError as error:
        raise BadValueError([key, *error.path], error.reason) from None
    except Exception as error:
        raise BadValueError([key], f"{type(error).__name__}: {error!s:.500}") from None


def _annotated(shape: Shape, metadata: Iterable[object]) -> Shape:
    schema = dict(shape.schema)
    for note in metadata:
        if isinstance(note, str) and note:
            schema["description"] = note
        for attribute, keyword in _BOUNDS.items():
            if isinstance(bound := getattr(note, attribute, None), (int, float)):
                schema[keyword] = bound
    return Shape(schema, shape.convert)


def _choice(choices: Iterable[object]) -> Shape:
    pairs = [(to_json(choice), choice) for choice in dict.fromkeys(choices)]
    values = [value for value, _ in pairs]
    kinds = {_JSON_TYPES[type(value)] for value in values}
    schema = {"type": kinds.pop(), "enum": values} if len(kinds) == 1 else {"enum": values}
    return Shape(schema, lambda value: pairs[values.index(value)][1])


def _fixed_tuple(members: list[Shape]) -> Shape:
    schemas, size = [member.schema for member in members], len(members)
    # `items` adds nothing to `prefixItems` here, but providers refuse an array without it.
    items = _union(members).schema if members else {}
    return Shape(
        {
            "type": "array",
            "prefixItems": schemas,
            "items": items,
            "minItems": size,
            "maxItems": size,
        },
        lambda value: tuple(member.convert(item) for member, item in zip(members, value)),
    )


def _union(members: list[Shape]) -> Shape:
    schemas: list[dict[str, Any]] = []
    for member in members:
        schemas += [s for s in member.schema.get("anyOf", [member.schema]) if s not in schemas]
    if {} in schemas or len(schemas) == 1:
        schema = {} if {} in schemas else schemas[0]
    elif all(list(s) == ["type"] and isinstance(s["type"], str) for s in schemas):
        schema = {"type": [s["type"] for s in schemas]}
    else:
        schema = {"anyOf": schemas}

    def convert(value: Any) -> Any:
        fitting = [member for member in members if member.admits(value)]
        # For `float | int`, 2 stays an int.
        if any(member.convert is type(value) for member in fitting):
            return value
        for member in fitting[:-1]:
            try:
                return member.convert(value)
            except Exception:
                continue
        return fitting[-1].convert(value) if fitting else value

    return Shape(schema, convert)
