"""Finds the files of evals/cases/, and reads one."""

from __future__ import annotations

import os
from pathlib import Path

from splox.places import HARNESS

from .cases import Case
from .document import MOST_BYTES, Item, Mistake, from_yaml

_EVALS = Path(HARNESS, "evals")


def case_files() -> list[str]:
    """Lists the case files relative to evals/, such as "cases/tone.yaml"."""
    found = []
    for folder, folders, names in os.walk(_EVALS / "cases"):
        folders[:] = filter(_is_public, folders)
        for name in filter(_is_public, names):
            if name.lower().endswith((".yaml", ".yml")):
                found.append(os.path.relpath(os.path.join(folder, name), _EVALS))
    return sorted(found)


def misplaced_cases() -> list[str]:
    """Lists the cases that lie directly in evals/, where nothing runs them.

    A YAML file there that has no scenarios is taken to be data.
    """
    beside = (p for p in _EVALS.glob("[!_.]*") if p.suffix in (".yaml", ".yml") and p.is_file())
    return sorted(path.name for path in beside if _has_scenarios(path))


def _has_scenarios(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        return "\nscenarios:" in "\n" + stream.read(MOST_BYTES)


def path_of(file: str) -> str:
    """Returns the case's name in reports, such as "cases/tone"."""
    return file.rpartition(".")[0]


def read(file: str) -> Case:
    return Case(lambda: _document(file))


def _is_public(name: str) -> bool:
    return not name.startswith(("_", "."))


def _document(file: str) -> Item:
    for other in case_files():
        if other != file and path_of(other) == path_of(file):
            raise Mistake(1, f"evals/{other} is a case of the same name. Rename one.")
    if not (_EVALS / file).is_file():
        raise Mistake(1, "It is not a regular file.")
    try:
        with (_EVALS / file).open("rb") as stream:
            return from_yaml(stream.read(MOST_BYTES + 1))
    except OSError as error:
        raise Mistake(1, f"It cannot be read: {error.strerror}.") from None
