"""The rules for a skill's front matter, for `harness check` and the skill-authoring skill."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..skills import front_matter
from ..skills.front_matter import Entry

_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_LONGEST = {"name": 64, "description": 1024, "compatibility": 500}
_PAIR = re.compile(r"""("[^"]*"|'[^']*'|[^\s:-][^:]*):(?:\s+(.*))?""")
_NOT_TEXT = re.compile(r"[\[{].*|[-+]?(\d*\.)?\d+|true|false|null|~|", re.IGNORECASE)


class Problem(NamedTuple):
    line: int  # Zero if the file is missing.
    message: str
    is_usable: bool = True  # Whether this node can use the skill despite the problem.


def examine(folder: Path) -> Iterator[Problem]:
    if not (folder / "SKILL.md").is_file():
        yield Problem(0, "A skill's folder needs this file.", is_usable=False)
        return
    try:
        entries = front_matter.read(str(folder / "SKILL.md"))
    except front_matter.SkillError as error:
        yield Problem(error.line, error.reason, is_usable=False)
        return
    yield from _name(entries.get("name", Entry(1, [""])), folder.name)
    yield from _description(entries["description"])
    for key, most in _LONGEST.items():
        if key in entries and (length := len(entries[key].one_line())) > most:
            message = f"The {key} has {length:,} characters, and may have {most:,}."
            yield Problem(entries[key].line, message)
    if "metadata" in entries and not _maps_text_to_text(entries["metadata"]):
        message = "The metadata must be lines of `key: text`. Put a number in quotes."
        yield Problem(entries["metadata"].line, message)


def _name(entry: Entry, folder: str) -> Iterator[Problem]:
    if entry.one_line() != folder:
        yield Problem(entry.line, f"Agents know it by its folder. Write `name: {folder}`.")
    if not _NAME.fullmatch(folder):
        message = "Name the skill and its folder with a to z, digits and single hyphens."
        yield Problem(entry.line, message)


def _description(entry: Entry) -> Iterator[Problem]:
    if "\n" in entry.text().strip():
        yield Problem(entry.line, "The description must be one line. YAML's > joins several.")
    if " #" in entry.parts[0] and entry.parts[0][0] not in "\"'|>":
        yield Problem(entry.line, "YAML ends the description at its #. Put it in quotes.")
    if re.search("[<>]", entry.text()):
        yield Problem(entry.line, "The description must not hold < or >.")


def _maps_text_to_text(entry: Entry) -> bool:
    first, *lines = entry.parts
    if first and not first.startswith("#"):
        return first.startswith("{")
    lines = [line for line in lines if not line.startswith("#")]
    values = [pair[2] or "" for line in lines if (pair := _PAIR.fullmatch(line))]
    is_list = bool(lines) and lines[0].startswith("-")
    return not is_list and not any(_NOT_TEXT.fullmatch(v.partition(" #")[0]) for v in values)
