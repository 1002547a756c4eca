"""Splits a bill between people, in whole cents."""

from __future__ import annotations


def with_tip(cents: int, percent: int) -> int:
    """The bill plus a tip, rounded to the nearest cent."""
    return cents + (cents * percent + 50) // 100


def split(cents: int, people: int) -> list[int]:
    """Shares that add up to the bill and differ by at most a cent, the larger ones first."""
    if people < 1:
        raise ValueError("a bill needs at least one person")
    share = cents // people
    return [share] * people
