"""Reads the part of YAML that the front matter of a SKILL.md needs.

It does without `re`, since each tool host reads these files as it starts.
"""

from __future__ import annotations

from ..failures import Failure

_MOST_CHARACTERS = 1 << 16
_HEX_DIGITS = frozenset("0123456789abcdefABCDEF")


class SkillError(Failure):
    def __init__(self, path: str, line: int, reason: str) -> None:
        super().__init__("failed", f"{path}:{line}: {reason}")
        self.line, self.reason = line, reason


class Entry:
    """The value of one key: what follows the colon, and then each further line."""

    def __init__(self, line: int, parts: list[str]) -> None:
        self.line, self.parts = line, parts

    def text(self) -> str:
        """Returns the value, with a newline wherever YAML keeps one."""
        first, *rest = self.parts
        header = first.partition("#")[0].strip()
        if header[:1] in ("|", ">") and not header[1:].strip("+-0123456789"):
            return ("\n" if header[0] == "|" else " ").join(rest)
        quoted = _unquote(" ".join(self.parts).strip())
        if quoted is None:
            return " ".join(part.partition(" #")[0] for part in self.parts).strip()
        return quoted

    def one_line(self) -> str:
        return " ".join(self.text().split())


def read(path: str) -> dict[str, Entry]:
    """Returns the front matter's entries. Raises SkillError if it or its description is missing."""
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read(_MOST_CHARACTERS).removeprefix("\ufeff")
    except OSError as error:
        raise SkillError(path, 1, f"It cannot be read: {error.strerror}.") from None
    lines = [line.rstrip() for line in text.split("\n")]
    if lines[0] != "---" or "---" not in lines[1:]:
        reason = "It must start with `name:` and `description:` between two lines of ---."
        raise SkillError(path, 1, reason)
    entries: dict[str, Entry] = {}
    parts: list[str] = []
    for number, line in enumerate(lines[1 : lines.index("---", 1)], 2):
        key, colon, value = line.partition(":")
        if colon and _is_key(key.rstrip()) and not value[:1].strip():
            parts = [value.strip()]
            entries[key.rstrip()] = Entry(number, parts)
        elif line.startswith((" ", "\t", "-")):
            parts.append(line.strip())
        elif line and not line.startswith("#"):
            raise SkillError(path, number, "Write `key: value` here, or indent a continued value.")
    description = entries.get("description", Entry(1, [""]))
    if not description.one_line():
        reason = "It needs a description: that is how a model chooses it."
        raise SkillError(path, description.line, reason)
    return entries


def _is_key(text: str) -> bool:
    return bool(text) and all(c.isalnum() or c in "_.-" for c in text)


def _unquote(text: str) -> str | None:
    """Returns the value of one quoted string, which a comment may follow, or else None."""
    value: list[str] = []
    quote, at = text[:1], 1
    if quote not in ("'", '"'):
        return None
    while at < len(text):
        pair, code = text[at : at + 2], text[at + 2 : at + 6]
        if quote == "'" and pair == "''":
            character, size = "'", 2
        elif quote == '"' and pair == "\\u" and len(code) == 4 and _HEX_DIGITS.issuperset(code):
            character, size = chr(int(code, 16)), 6
        elif quote == '"' and pair[0] == "\\":
            character, size = {"n": "\n", "r": "\n", "t": " "}.get(pair[1:], pair[1:]), 2
        elif pair[0] == quote:
            return "".join(value) if text[at + 1 :].lstrip()[:1] in ("", "#") else None
        else:
            character, size = pair[0], 1
        value.append(character)
        at += size
    return None
