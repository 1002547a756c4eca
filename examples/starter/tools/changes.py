"""Each public function here is a tool: `diff` is `changes__diff`."""

from __future__ import annotations

import difflib
from pathlib import Path

_SKIPPED = {".git", ".pytest_cache", ".venv", "__pycache__", "node_modules"}
_MAX_DIFF = 20_000


def diff(original: Path, copy: Path) -> dict[str, object]:
    """Show what you changed in your copy of a project: the files, and a unified diff.

    Args:
        original: The untouched directory, such as /mnt/project.
        copy: The directory that you worked in, such as ~/project.
    """
    old, new = _files(original), _files(copy)
    changed: list[str] = []
    lines: list[str] = []
    for name in sorted(old.keys() | new.keys()):
        before, after = (side[name].read_bytes() if name in side else None for side in (old, new))
        if before != after:
            changed.append(name)
            lines += difflib.unified_diff(
                _lines(before), _lines(after), f"a/{name}", f"b/{name}", lineterm=""
            )
    text = "\n".join(lines)
    return {"files": changed, "diff": text[:_MAX_DIFF], "truncated": len(text) > _MAX_DIFF}


def _files(directory: Path) -> dict[str, Path]:
    root = directory.expanduser()
    if not root.is_dir():
        raise NotADirectoryError(f"{directory} is not a directory")
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    return {str(path): root / path for path in paths if _SKIPPED.isdisjoint(path.parts)}


def _lines(content: bytes | None) -> list[str]:
    return (content or b"").decode(errors="replace").splitlines()
