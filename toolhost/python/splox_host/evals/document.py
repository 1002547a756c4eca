"""Reads a case's YAML, or a draft's JSON, as a tree whose items know their lines.

A scalar stays the text that was written. What it means depends on its place in the case, so
`user: no` is a word and `final_answer_contains: 1.10` keeps its zero.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from importlib import import_module
from typing import Any

MOST_BYTES = 1 << 20
# An alias counts toward these limits each time that it is used.
_MOST_ITEMS = 100_000
_MOST_CHARACTERS = 4 << 20
_MOST_DEPTH = 50

_TAG = "tag:yaml.org,2002:"
# The tags that PyYAML gives to untagged nodes. No other tag has a meaning in a case.
_PLAIN_TAGS = {_TAG + name for name in ("str", "seq", "map")}


class Mistake(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line, self.message = line, message


@dataclass(frozen=True)
class Item:
    line: int  # For a mapping's value, this is the key's line. It is zero in a JSON draft.
    value: str | list[Item] | dict[str, Item]
    quoted: bool = False


def from_json(value: object, depth: int = 0) -> Item:
    if depth > _MOST_DEPTH:
        raise Mistake(0, f"It is nested more than {_MOST_DEPTH} deep.")
    if isinstance(value, dict):
        return Item(0, {key: from_json(each, depth + 1) for key, each in value.items()})
    if isinstance(value, list):
        return Item(0, [from_json(each, depth + 1) for each in value])
    if isinstance(value, str):
        return Item(0, value, quoted=True)
    return Item(0, "" if value is None else json.dumps(value))


def from_yaml(source: bytes) -> Item:
    if len(source) > MOST_BYTES:
        raise Mistake(1, f"A case is at most {MOST_BYTES >> 20} MiB.")
    # The node's own copy of PyYAML, since the image may have none. See share/assemble.py.
    yaml = import_module("splox_yaml")
    try:
        root = yaml.compose(source, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        said = ", ".join(filter(None, (error.context, error.problem)))
        raise Mistake(error.problem_mark.line + 1, f"This is not valid YAML: {said}.") from None
    except yaml.reader.ReaderError as error:
        if error.encoding == "unicode":  # The position then counts characters.
            before = source.decode(errors="replace")[: error.position].encode()
            message = f"YAML does not allow the character U+{error.character:04X}."
        else:
            before, message = source[: error.position], "This is not UTF-8. Save the file as that."
        raise Mistake(before.count(b"\n") + 1, message) from None
    except RecursionError:
        raise Mistake(1, f"It is nested more than {_MOST_DEPTH} deep.") from None
    return Item(1, {}) if root is None else _Expansion().item(root, root.start_mark.line + 1, 0)


class _Expansion:
    """Copies PyYAML's graph of nodes into a tree, with limits that stop runaway alias expansion."""

    def __init__(self) -> None:
        self._items = self._characters = 0

    def item(self, node: Any, line: int, depth: int) -> Item:
        self._items += 1
        self._characters += len(node.value) if node.id == "scalar" else 0
        if self._items > _MOST_ITEMS or self._characters > _MOST_CHARACTERS:
            limits = f"{_MOST_ITEMS:,} values or {_MOST_CHARACTERS >> 20} MiB of text"
            raise Mistake(line, f"With its aliases written out, it has more than {limits}.")
        if depth > _MOST_DEPTH:
            problem = f"It is nested more than {_MOST_DEPTH} deep, or an alias holds itself."
            raise Mistake(line, problem)
        if node.tag not in _PLAIN_TAGS:
            tag = node.tag.replace(_TAG, "!!")
            raise Mistake(line, f"A case has no use for the tag {tag}. If it is text, quote it.")
        if node.id == "scalar":
            return Item(line, node.value, quoted=node.style is not None)
        if node.id == "sequence":
            return Item(line, [self.item(n, n.start_mark.line + 1, depth + 1) for n in node.value])
        return Item(line, self._mapping(node, depth))

    def _mapping(self, node: Any, depth: int) -> dict[str, Item]:
        own: dict[str, Item] = {}
        merged: dict[str, Item] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            key = self.item(key_node, line, depth + 1)
            value = self.item(value_node, line, depth + 1)
            if not isinstance(key.value, str):
                raise Mistake(line, "A key must be text. If this is text with braces, quote it.")
            if key.value in own:
                first = own[key.value].line
                raise Mistake(line, f"`{key.value}` is given twice, here and on line {first}.")
            if key.value != "<<" or key.quoted:
                own[key.value] = value
                continue
            for source in value.value if isinstance(value.value, list) else [value]:
                if not isinstance(source.value, dict):
                    raise Mistake(line, "`<<` takes a mapping, or a list of them.")
                merged = {**source.value, **merged}
        return {**merged, **own}
