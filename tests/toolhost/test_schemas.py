"""Hints give a schema, and JSON arguments arrive as the hinted types."""

import pytest

PRELUDE = """
import datetime, enum, typing
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, List, Literal, NamedTuple, Optional, TypedDict, Union
from splox import Range
class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"
@dataclass
class Pen:
    kinds: ClassVar[int] = 2
    colour: Colour
    title: str = "pen"
    tags: list[str] = field(default_factory=list)
@dataclass
class Tree:
    children: "list[Tree]"
class Pair(NamedTuple):
    a: int
    b: int = 2
class Options(TypedDict, total=False):
    where: Path
"""
TEXT, INTEGER, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
COLOUR = {"type": "string", "enum": ["red", "blue"]}


def array(items):
    return {"type": "array", "items": items}


def record(required, **properties):
    schema = {"properties": properties, "required": required, "additionalProperties": False}
    return {"type": "object", **schema}


PEN = record(["colour"], colour=COLOUR, title={**TEXT, "default": "pen"}, tags=array(TEXT))
TREE = record(["children"], children=array({"type": "object"}))
PAIR = record(["a"], a=INTEGER, b={**INTEGER, "default": 2})
TUPLE = {
    **array({"type": ["integer", "string"]}),
    **{"prefixItems": [INTEGER, TEXT], "minItems": 2, "maxItems": 2},
}
RED_PEN = "Pen(colour=<Colour.RED: 'red'>, title='pen', tags=[])"

# A hint, its schema, an argument, and the repr of what the tool gets.
HINTS = [
    ("bool", {"type": "boolean"}, True, "True"),
    ("int", INTEGER, 2.0, "2"),
    ("float", {"type": "number"}, 2, "2.0"),
    ("Any", {}, [1], "[1]"),
    ("dict", {"type": "object", "additionalProperties": True}, {"a": 1}, "{'a': 1}"),
    ("list[str]", array(TEXT), ["a"], "['a']"),
    ("List[Colour]", array(COLOUR), ["red"], "[<Colour.RED: 'red'>]"),
    ("Sequence[int]", array(INTEGER), [1], "[1]"),
    ("set[int]", array(INTEGER), [1, 1], "{1}"),
    ("tuple[int, ...]", array(INTEGER), [1, 2], "(1, 2)"),
    ("tuple[int, Path]", TUPLE, [1, "a"], "(1, PosixPath('a'))"),
    (
        "dict[int, Path]",
        {"type": "object", "additionalProperties": TEXT},
        {"1": "a"},
        "{1: PosixPath('a')}",
    ),
    ("'int | None'", {"type": ["integer", "null"]}, None, "None"),
    ("Union[float, int]", {"type": ["number", "integer"]}, 2, "2"),
    ("Union[int, float]", {"type": ["integer", "number"]}, 2.5, "2.5"),
    ("Optional[Colour]", {"anyOf": [COLOUR, NULL]}, "blue", "<Colour.BLUE: 'blue'>"),
    ("Union[Colour, Path]", {"anyOf": [COLOUR, TEXT]}, "x", "PosixPath('x')"),
    ("Literal['a', 1]", {"enum": ["a", 1]}, 1, "1"),
    ("Pen", PEN, {"colour": "red"}, RED_PEN),
    ("Union[Pair, Pen]", {"anyOf": [PAIR, PEN]}, {"colour": "red"}, RED_PEN),
    ("Tree", TREE, {"children": [{"children": []}]}, "Tree(children=[Tree(children=[])])"),
    ("Pair", PAIR, {"a": 1}, "Pair(a=1, b=2)"),
    ("Options", record([], where=TEXT), {"where": "a"}, "{'where': PosixPath('a')}"),
    (
        "Annotated[int, Range(ge=1), 'Size.']",
        {**INTEGER, "minimum": 1, "description": "Size."},
        1,
        "1",
    ),
    (
        "datetime.date",
        {**TEXT, "description": "A date, as YYYY-MM-DD."},
        "2024-02-29",
        "datetime.date(2024, 2, 29)",
    ),
    ("'list[NeverImported]'", array({}), [1], "[1]"),
]


@pytest.mark.parametrize("future", ["", "from __future__ import annotations"])
def test_each_hint_has_its_schema_and_its_value(host, future):
    tools = [f"def f{n}(x: {row[0]}): return repr(x)" for n, row in enumerate(HINTS)]
    host.edit({"tools/t.py": "\n".join([future, PRELUDE, *tools])})
    described = host.value("describe", file="t")
    assert len(described) == len(HINTS)
    for tool, (hint, schema, argument, received) in zip(described, HINTS):
        required = [] if "None" in hint or "Optional" in hint else ["x"]
        assert tool["input_schema"] == record(required, x=schema), hint
        assert host.ok(tool["name"], x=argument) == received, hint


def test_every_kind_of_parameter_is_described_and_passed(host):
    source = """
        def f(title: str, first=1, /, type: int = None, *rest, flag: bool = False, **more: float):
            return repr([title, first, type, flag, more])
    """
    host.edit({"tools/t.py": source})
    [tool] = host.value("describe", file="t")
    assert tool["input_schema"] == {
        **record(
            ["title"],
            title=TEXT,
            first={"default": 1},
            type={"type": ["integer", "null"], "default": None},
            flag={"type": "boolean", "default": False},
        ),
        "additionalProperties": {"type": "number"},
    }
    assert host.ok("t__f", title="a", type=None, extra=1) == "['a', 1, None, False, {'extra': 1.0}]"


def test_a_value_that_its_type_refuses_is_an_invalid_argument(host):
    host.edit({"tools/t.py": "import datetime\ndef f(days: dict[str, datetime.date]): 1 / 0"})
    error = host.error("t__f", days={"start": "soon"})
    assert error["kind"] == "invalid_arguments"
    assert "days.start" in error["message"] and "soon" in error["message"]


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    a (int): The first:\n        of two.\n    b: The second.",
        ":param int a: The first:\n    of two.\n:param b: The second.",
        "Parameters\n----------\na : int\n    The first:\n    of two.\nb\n    The second.",
    ],
)
def test_the_docstring_describes_the_tool_and_its_parameters(host, section):
    docstring = f"Add.\n\n{section}\n\nReturns:\n    The sum.\n".replace("\n", "\n    ")
    host.edit({"tools/t.py": f'def f(a, b):\n    """{docstring}"""'})
    [tool] = host.value("describe", file="t")
    assert tool["description"] == "Add.\n\nReturns:\n    The sum."
    assert tool["input_schema"]["properties"] == {
        "a": {"description": "The first: of two."},
        "b": {"description": "The second."},
    }


def test_a_parameter_that_may_be_none_can_be_left_out(host):
    source = "def f(a: 'int | None', b: int, c, d: 'Any'): return [a, b]"
    host.edit({"tools/t.py": source})
    assert host.value("describe", file="t")[0]["input_schema"]["required"] == ["b", "c", "d"]
    assert host.ok("t__f", b=1, c=0, d=0) == [None, 1]
