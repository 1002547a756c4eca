"""The program that answers a chat: its agents, and which of them takes each message."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from splox import agent

MODEL = {"provider": "openrouter", "model": "anthropic/claude-sonnet-5.5"}


def from_file(name: str) -> Callable[[], str]:
    return lambda: (Path(__file__).parent / "prompts" / name).read_text(encoding="utf-8")


reviewer = agent(
    "Reviewer",
    system_prompt=from_file("reviewer.md"),
    description=(
        "Have a second programmer check a change. It sees nothing of this chat, so tell it what "
        "the change is for, and where the original and your copy are."
    ),
    tools=["system:compute#compute_read_file,compute_grep,compute_glob", "tools/changes.py"],
    max_iterations=20,
    **MODEL,
)

coder = agent(
    "Coder",
    system_prompt=from_file("coder.md"),
    tools=["system:compute", "tools/changes.py"],
    agents=[reviewer],
    max_iterations=50,
    **MODEL,
)


def handle(msg: Any) -> object:
    """A message that starts with /review goes to the agent that can only read."""
    if msg.text.split()[:1] == ["/review"]:
        rest = msg.text.strip().removeprefix("/review").strip()
        return {"agent": reviewer, "message": rest or "Review the projects under /mnt."}
    return coder
