"""Puts what was generated into the agent's sandbox."""

from __future__ import annotations

import secrets
from collections.abc import Collection
from pathlib import PurePosixPath

from splox import service


def checked_suffix(path: str | None, allowed: Collection[str]) -> str:
    """Returns the path's suffix, or "" without a path. Call it before paying for generation."""
    suffix = PurePosixPath(path or "").suffix.lower()
    if path is not None and suffix not in allowed:
        raise service.InvalidArguments(f"path must end in {' or '.join(allowed)}.")
    return suffix


def new_path(suffix: str) -> str:
    return f"~/media/{secrets.token_hex(4)}{suffix}"


def save(content: bytes, path: str) -> str:
    file = service.scratch() / "generated"
    file.write_bytes(content)
    return service.write_file(file, path)
