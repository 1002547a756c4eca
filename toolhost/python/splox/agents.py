"""agent() and Agent: declare an agent, and refuse a mistake on the line that made it."""

from __future__ import annotations

import sys

from .declarations import SETTINGS, AgentBase, change_field, declaration_of, declare

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, ClassVar


class Agent(AgentBase):
    """An agent. Call it with a message, or pass it in another's `agents` to make it a sub-agent.

    A subclass sets agent()'s fields as class attributes, or takes them as keywords. `instructions`
    is another word for `system_prompt`, and `name` defaults to the class's. A method with
    {"tool": True} in `method_options` is a tool of the agent's model.
    """

    # Subclasses may use any other attribute name, so all other state is kept in a Declaration.
    name: str
    method_options: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    def __init_subclass__(cls, **options: Any) -> None:
        from .subclasses import check_class

        super().__init_subclass__(**options)
        check_class(cls)

    def __init__(self, name: str | None = None, **fields: Any) -> None:
        from .subclasses import settings, tool_methods

        caller = sys._getframe(1)
        while caller.f_code.co_name == "__init__" and caller.f_back:
            caller = caller.f_back
        given = settings(self, fields if name is None else {**fields, "name": name})
        declare(self, given.pop("name"), given, caller).methods = tool_methods(type(self))
        vars(self).update((key, value) for key, value in fields.items() if key == "instructions")

    def __setattr__(self, key: str, value: Any) -> None:
        if key in SETTINGS and "_declaration" in vars(self):
            change_field(
                declaration_of(self), "system_prompt" if key == "instructions" else key, value
            )
        super().__setattr__(key, value)

    def __repr__(self) -> str:
        return repr(vars(self).get("_declaration", type(self)))

    def __call__(self, message: str | None = None, **keywords: Any) -> Any:
        """Starts a run, and returns its AgentRun, or with `schema` its parsed answer.

        The keywords are workspace, chat_id, wait, schema, attempts, backoff and destination_number.
        For an instance of a subclass, a call without them waits and returns the answer's text.
        """
        agent, is_subclass = declaration_of(self), type(self) is not Agent
        given: Any = keywords.pop("prompt", message) if is_subclass else message
        if is_subclass and not keywords:
            from .calls import ask

            return ask(agent, given)
        from .spawning import call

        return call(agent, given, **keywords)

    async def arun(self, prompt: str) -> str:
        """The answer's text, or an AgentError. Cancelling the task cancels the run."""
        from .calls import ask_async

        return await ask_async(declaration_of(self), prompt)


def agent(name: str, **fields: Any) -> Agent:
    """Declares the agent `name` of this program. A field that is None counts as unset.

    What it is: system_prompt, model, provider, tools, skills, agents, max_iterations.
    How it generates: reasoning, max_output_tokens, temperature, top_p, top_k, seed, stop,
    cache_control, modalities.
    How it works: tool_timeout, exclude_tools, tool_notes, thinking.
    The rest: text_llm_endpoint_id, voice_llm_model, voice_llm_endpoint_id, tool_choice,
    description, context_memory, additional_realtime_config.
    """
    made = Agent.__new__(Agent)
    declare(made, name, fields, sys._getframe(1))
    return made
