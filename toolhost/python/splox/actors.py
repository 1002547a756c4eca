"""actor(), schedule() and webhook(), which declare what `splox-node actor up` creates."""

from __future__ import annotations

import sys
from contextvars import Context, ContextVar

from splox_constants import LONGEST_ACTOR_NAME

from . import agents, declarations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

# Collects the actors of the program that is being read.
declared: ContextVar[tuple[Actor, ...]] = ContextVar("actors", default=())


class Trigger:
    def __init__(self, kind: str, name: str, **fields: str) -> None:
        _check_name(kind, name)
        for key, value in fields.items():
            if not isinstance(value, str):
                raise TypeError(f"{kind}({name!r}) has {key}={value!r:.200}, but needs text.")
        caller = sys._getframe(2)
        self.place = caller.f_code.co_filename, caller.f_lineno
        self.fields = {"name": name, **fields}


def schedule(name: str, cron: str, message: str, time_zone: str = "UTC") -> Trigger:
    """Sends `message` at the times of `cron`, such as "0 9 * * mon-fri"."""
    trigger = Trigger("schedule", name, cron=cron, message=message, time_zone=time_zone)
    if not message.strip():
        raise ValueError(f"schedule({name!r}) needs a message.")
    return trigger


def webhook(name: str, message: str = "", secret: str = "") -> Trigger:
    """Sends `message` and the body of each request. `secret` is a key of the config's [secrets]."""
    return Trigger("webhook", name, message=message, secret=secret)


class Actor:
    def __init__(
        self,
        name: str,
        agent: agents.Agent,
        settings: dict[str, Any],
        triggers: list[Trigger],
        overrides: dict[str, Any],
    ) -> None:
        self.name, self.agent, self.triggers = name, agent, triggers
        self._settings, self._overrides = settings, overrides
        caller = sys._getframe(2)
        self.place = caller.f_code.co_filename, caller.f_lineno

    def describe(self) -> dict[str, Any]:
        """Returns the actor as the node gets it.

        A callable system prompt override is called now.
        """
        return {
            "name": self.name,
            "agent": self.agent.name,
            "overrides": {k: v() if callable(v) else v for k, v in self._overrides.items()},
            "triggers": [trigger.fields for trigger in self.triggers],
            **self._settings,
        }


def actor(
    name: str,
    agent: agents.Agent,
    *,
    display_name: str = "",
    restart_on_error: bool = True,
    max_restarts: int = 5,
    triggers: Sequence[Trigger] = (),
    **overrides: Any,
) -> Actor:
    """Declares a long-lived identity for `agent`. Any other keyword is one of agent()'s."""
    _check_name("actor", name)
    is_count = type(max_restarts) is int and 0 <= max_restarts < 1 << 31
    is_list = isinstance(triggers, (list, tuple)) and all(isinstance(t, Trigger) for t in triggers)
    for key, fits, wants in (
        ("agent", isinstance(agent, agents.Agent), "what agent() returned"),
        ("display_name", isinstance(display_name, str), "text"),
        ("restart_on_error", isinstance(restart_on_error, bool), "True or False"),
        ("max_restarts", is_count, "a whole number from 0 up"),
        ("triggers", is_list, "a list of schedule() and webhook()"),
    ):
        if not fits:
            raise TypeError(f"actor({name!r}): {key} must be {wants}.")
    if len({trigger.fields["name"] for trigger in triggers}) < len(triggers):
        raise ValueError(f"actor({name!r}) has two triggers of one name. Rename one.")
    _declare_alone(name, overrides)
    settings = {
        "display_name": display_name,
        "restart_on_error": restart_on_error,
        "max_restarts": max_restarts,
    }
    made = Actor(name, agent, settings, list(triggers), overrides)
    declared.set((*declared.get(), made))
    return made


def overridden(spec: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """An agent's spec, with those keywords of agent() in place of its own."""
    if not overrides:
        return spec
    given = {key for key, value in overrides.items() if value is not None}
    part = _declare_alone(spec["name"], overrides).spec()
    defaults = {"system_prompt", "max_iterations"} - given
    config = dict(spec["config"])
    if given & {"provider", "text_llm_endpoint_id"}:
        config.pop("text_llm_provider", None)
        config.pop("text_llm_endpoint_id", None)
    config.update((key, value) for key, value in part["config"].items() if key not in defaults)
    part["tools"] += (source for source in spec["tools"] if source.startswith("methods:"))
    return {**spec, **{key: part[key] for key in given & {"tools", "skills"}}, "config": config}


def _declare_alone(name: str, overrides: dict[str, Any]) -> declarations.Declaration:
    """Validates the overrides by calling agent() in an empty context, so no program records it."""
    if "agents" in overrides:
        raise TypeError(f"{name!r} cannot override agents. Declare another agent for that.")
    alone = Context().run(lambda: agents.agent(name, **overrides))
    return declarations.declaration_of(alone)


def _check_name(kind: str, name: object) -> None:
    text = name if isinstance(name, str) else ""
    plain = text.isascii() and all(c.isalnum() or c in "._-" for c in text)
    if not (plain and text[:1].isalnum() and len(text) <= LONGEST_ACTOR_NAME):
        raise ValueError(
            f"{kind}({name!r:.100}) needs a name of 1 to {LONGEST_ACTOR_NAME} ASCII letters, "
            'digits, ".", "_" and "-", starting with a letter or digit.'
        )
