"""Describes the operator's one number to a caller who asks for a service and a country."""

from __future__ import annotations

import re
from typing import Any

from splox import service

_MOST_CHARACTERS = 100
# The calling codes of one and two digits, by ITU-T E.164. All others have three.
_CALLING_CODE = re.compile(
    r"\+([17]|2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]|\d{3})",
)


def checked_service(name: str | None) -> str:
    if len(name or "") > _MOST_CHARACTERS:
        raise service.InvalidArguments(f"`service` has more than {_MOST_CHARACTERS} characters.")
    return (name or "").strip() or "any"


def country_of(number: str) -> int | None:
    """Returns the number's country calling code, or None for a short code."""
    found = _CALLING_CODE.match(number)
    return int(found[1]) if found else None


def remark(number: str, country: str | int | None) -> dict[str, Any]:
    """Returns a result's `message` field if the number is not from the requested country."""
    if str(country or "any").strip().lstrip("+") in ("any", str(country_of(number))):
        return {}
    return {"message": f"This node's only number is {number}, not one of country {country!s:.60}."}
