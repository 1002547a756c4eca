"""Finds a skill's SKILL.md, and reads its front matter."""

from __future__ import annotations

import os
import re

from splox.places import HARNESS, SKILLS

from .failures import Failure

OWN = os.path.join(HARNESS, "skills")
_SYSTEM = "system:"
_MOST_CHARACTERS = 1 << 16
_KEY = re.compile(r"([\w.-]+)[ \t]*:(?:[ \t]+(.*))?")
_BLOCK = re.compile(r"[>|][-+\d]*(\s+#.*)?")
_QUOTED = re.compile(r"""(?:"((?:[^"\\]|\\.)*)"|'((?:[^']|'')*)')(?:\s+#.*)?""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")


class SkillError(Failure):
    def __init__(self, path: str, line: int, reason: str) -> None:
        super().__init__("failed", f"{path}:{line}: {reason}")
        self.line, self.reason = line, reason


def locate(name: str) -> str:
    known = {
        prefix + entry: path
        for prefix, folder in ((_SYSTEM, SKILLS), ("", OWN))
        for entry in (sorted(os.listdir(folder)) if os.path.isdir(folder) else ())
        if os.path.isfile(path := os.path.join(folder, entry, "SKILL.md"))
    }
    if name not in known:
        advice = f"Write skills/NAME/SKILL.md, or use one of: {', '.join(known)}."
        raise Failure("failed", f'There is no skill "{name}". {advice}')
    return known[name]


def describe(names: list[str]) -> list[dict[str, str]]:
    paths = {name: locate(name) for name in names}
    return [
        {"name": name, "description": front_matter(path)["description"][1], "path": path}
        for name, path in paths.items()
    ]


def front_matter(path: str) -> dict[str, tuple[int, str]]:
    """The name and the description, each with its line, and as one line of text."""
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            lines = [line.rstrip() for line in file.read(_MOST_CHARACTERS).split("\n")]
    except OSError as error:
        raise SkillError(path, 1, f"It cannot be read: {error.strerror}.") from None
    if lines[0] != "---" or "---" not in lines[1:]:
        reason = "It must start with `name:` and `description:` between two lines of ---."
        raise SkillError(path, 1, reason)
    entries: dict[str, tuple[int, list[str]]] = {}
    parts: list[str] = []
    for number, line in enumerate(lines[1 : lines.index("---", 1)], 2):
        if key := _KEY.fullmatch(line):
            parts = [key[2] or ""]
            entries[key[1]] = number, parts
        elif line.startswith((" ", "\t", "-")):
            parts.append(line.strip())
        elif line and not line.startswith("#"):
            raise SkillError(path, number, "Write `key: value` here, or indent a continued value.")
    fields = {
        name: (number, " ".join(_scalar(parts).split()))
        for name, (number, parts) in entries.items()
        if name in ("name", "description")
    }
    number, description = fields.get("description", (1, ""))
    if not description:
        raise SkillError(path, number, "It needs a description: that is how a model chooses it.")
    return fields


def _scalar(parts: list[str]) -> str:
    if _BLOCK.fullmatch(parts[0]):
        return " ".join(parts[1:])
    text = " ".join(parts).strip()
    quoted = _QUOTED.fullmatch(text)
    if not quoted:
        return " ".join(part.partition(" #")[0] for part in parts)
    return quoted[2].replace("''", "'") if quoted[1] is None else _ESCAPE.sub(_unescape, quoted[1])


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if code[1:] else " " if code in "nrt" else code
