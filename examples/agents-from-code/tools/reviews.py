"""The tool `reviews__digest`, which calls agents."""

from __future__ import annotations

import asyncio
from typing import Any, Literal

from splox import Agent, program

_translator = program().translator


class Critic(Agent):
    provider = "anthropic"
    model = "claude-sonnet-5-5"
    instructions = "Flag each fault that a review reports, then sum the reviews up in one sentence."
    method_options = {
        "flag": {
            "tool": True,
            "name": "flag_fault",
            "input": {"fault": {"description": "What went wrong, in a few words."}},
        },
    }

    def __init__(self) -> None:
        super().__init__()
        self.faults: list[dict[str, str]] = []

    def flag(self, fault: str, team: Literal["delivery", "product"]) -> int:
        """Pass a fault on to a team, and return how many have been flagged."""
        self.faults.append({"fault": fault, "team": team})
        return len(self.faults)

    async def summarize(self, reviews: list[str]) -> str:
        """A helper: only its request is recorded."""
        return await self.arun("\n".join(f"- {review}" for review in reviews))


async def digest(english: list[str], foreign: list[str]) -> dict[str, Any]:
    """Sum up customers' reviews, and list the faults that they report.

    Args:
        english: The reviews that are in English.
        foreign: The others.
    """
    translated = await asyncio.gather(*map(_translator.arun, foreign))
    critic = Critic()
    summary = await critic.summarize([*english, *translated])
    return {"summary": summary, "faults": critic.faults}
