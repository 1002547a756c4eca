"""The agents of this program. The last one declared answers, unless a run names another."""

from pathlib import Path

from splox import agent

PROMPTS = Path(__file__).parent / "prompts"

coder = agent(
    "Coder",
    system_prompt=lambda: (PROMPTS / "coder.md").read_text(encoding="utf-8"),
    provider="openrouter",
    model="anthropic/claude-sonnet-4.5",
    tools=["system:compute", "changes"],
    max_iterations=50,
)
