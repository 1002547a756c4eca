from splox import agent

MODEL = {"provider": "anthropic", "model": "claude-sonnet-5-5"}

translator = agent(
    "Translator",
    system_prompt="Translate the text into English. Answer with the translation alone.",
    **MODEL,
)

editor = agent(
    "Editor",
    system_prompt="You report on what a shop's customers say. Use your tool on their reviews.",
    tools=["reviews"],
    **MODEL,
)
