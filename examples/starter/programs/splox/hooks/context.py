"""Adds to each request what is true of this sandbox, whichever agent is asking."""

from __future__ import annotations

from pathlib import Path
from typing import Any

_NOTES = Path.home() / "memory" / "INDEX.md"
_MOST_CHARACTERS = 8000


def build(t: Any) -> dict[str, str]:
    skills = [f"- {skill['path']}: {skill['description']}" for skill in t.skills]
    sections = {
        "Skills, to read before a task that they fit": "\n".join(skills),
        f"The user's notes in {_NOTES}, which this chat overrides": _read_notes(),
    }
    filled = [f"# {title}\n\n{text}" for title, text in sections.items() if text]
    return {"system": "\n\n".join(filter(None, [t.system.rstrip(), t.sandbox, *filled]))}


def _read_notes() -> str:
    if not _NOTES.is_file():
        return ""
    notes = _NOTES.read_text(encoding="utf-8-sig", errors="replace").strip()
    is_cut = len(notes) > _MOST_CHARACTERS
    return notes[:_MOST_CHARACTERS] + ("\n(Read the file for the rest.)" if is_cut else "")
