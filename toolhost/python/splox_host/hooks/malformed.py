"""Helpers that reject a hook's return value with a message that says what is wrong."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class MalformedError(Exception):
    """A hook returned what its point cannot read. The message continues "It returned ..."."""


def kind_of(value: object) -> str:
    if isinstance(value, str):
        return "text" if value.strip() else "empty text"
    return "None" if value is None else f"a value of type {type(value).__name__}"


def is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def refuse_unknown_keys(given: dict[Any, Any], known: tuple[str, ...]) -> None:
    for key in given:
        if key not in known:
            raise MalformedError(f"the key {key!r:.100}, which is none of {', '.join(known)}")
