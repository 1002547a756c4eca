"""Adds to each request what is true of this sandbox, whichever agent is asking."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

_MOUNTS = Path("/mnt")
_NOTES = Path.home() / "memory" / "INDEX.md"
_MOST_CHARACTERS = 8000


def build(t: Any) -> dict[str, str]:
    skills = [f"- {skill['path']}: {skill['description']}" for skill in t.skills]
    sections = {
        "Projects": "\n".join(map(_describe, sorted(_MOUNTS.glob("*/")))),
        "Skills, to read before a task that they fit": "\n".join(skills),
        f"The user's notes in {_NOTES}, which this chat overrides": _read_notes(),
    }
    filled = [f"# {title}\n\n{text}" for title, text in sections.items() if text]
    return {"system": "\n\n".join([t.system.rstrip(), *filled])}


def _describe(project: Path) -> str:
    return f"- {project} ({'writable' if os.access(project, os.W_OK) else 'read-only'})"


def _read_notes() -> str:
    if not _NOTES.is_file():
        return ""
    notes = _NOTES.read_text(encoding="utf-8-sig", errors="replace").strip()
    is_cut = len(notes) > _MOST_CHARACTERS
    return notes[:_MOST_CHARACTERS] + ("\n(Read the file for the rest.)" if is_cut else "")
