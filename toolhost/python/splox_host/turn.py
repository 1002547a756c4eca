"""The `t` of a hook, and the verdicts that it makes."""

from __future__ import annotations

import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MESSAGE_KEYS = {
    "user": ("id", "role", "content"),
    "assistant": ("id", "role", "content", "calls"),
    "tool": ("id", "role", "content", "call_id", "images"),
}


class Verdict:
    def __init__(self, spelling: str, hook: str, **reply: object) -> None:
        self.spelling, self.hook, self.reply = spelling, hook, reply

    def __repr__(self) -> str:
        return self.spelling


class Turn:
    USE_DEFAULT = Verdict("t.USE_DEFAULT", "")
    CONTINUE = Verdict("t.CONTINUE", "check", verdict="continue")

    def __init__(
        self, turn: dict[str, Any], state: dict[Any, Any], system: str, messages: list[Any]
    ) -> None:
        self.run = turn.get("run")
        self.agent = turn.get("agent")
        self.iteration = turn.get("iteration") or 0
        self.max_iterations = turn.get("max_iterations")
        self.usage = turn.get("usage") or {"input_tokens": 0, "output_tokens": 0}
        self.state = state
        self.system = system
        self._shared = messages

    def __getattr__(self, name: str) -> list[Any]:
        """Copies the messages on first use, so that changing them reaches no other hook."""
        if name != "messages":
            raise AttributeError(f"t has no {name}")
        self.messages: list[Any] = marshal.loads(marshal.dumps(self._shared))
        return self.messages

    @staticmethod
    def Deny(reason: object) -> Verdict:
        return Verdict("t.Deny(...)", "before", verdict="deny", reason=str(reason))

    @staticmethod
    def Ask(reason: object) -> Verdict:
        return Verdict("t.Ask(...)", "before", verdict="ask", reason=str(reason))

    @staticmethod
    def Rewrite(args: dict[str, Any]) -> Verdict:
        from splox.values import to_json

        if not isinstance(args, dict):
            raise TypeError(f"t.Rewrite takes a dict of arguments, not {type(args).__name__}")
        return Verdict("t.Rewrite(...)", "before", verdict="rewrite", args=to_json(args))

    @staticmethod
    def Replace(result: object) -> Verdict:
        return Verdict("t.Replace(...)", "after", verdict="replace", result=result)

    @staticmethod
    def Context(system: str | None = None, messages: Any = None) -> Verdict:
        if system is not None and not isinstance(system, str):
            raise TypeError(f"t.Context takes text as system, not {type(system).__name__}")
        if messages is not None:
            messages = list(messages)
            for number, message in enumerate(messages):
                if mistake := _mistake_in(message):
                    raise ValueError(f"t.Context: messages[{number}] {mistake}")
        return Verdict(
            "t.Context(...)", "build", verdict="context", system=system, messages=messages
        )

    @staticmethod
    def Model(model: str, provider: str | None = None) -> Verdict:
        if not _is_name(model) or not (provider is None or _is_name(provider)):
            raise TypeError(f"t.Model takes names as text, not {model!r} and {provider!r}")
        return Verdict("t.Model(...)", "choose", verdict="model", model=model, provider=provider)

    @staticmethod
    def Stop(reason: object = "") -> Verdict:
        said = str(reason or "hooks/stop.py stopped the run.")
        return Verdict("t.Stop(...)", "check", verdict="stop", reason=said)


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _mistake_in(message: Any) -> str:
    if not isinstance(message, dict):
        return f"is a {type(message).__name__}, not a dict"
    role = message.get("role")
    keys = _MESSAGE_KEYS.get(str(role))
    if keys is None:
        return f"has the role {role!r}. Use user, assistant or tool; a prompt goes in system="
    if unknown := [key for key in message if key not in keys]:
        return f"has the key {unknown[0]!r}. A {role} message has {', '.join(keys)}"
    if not isinstance(message.get("content", "" if role == "assistant" else None), str):
        return "needs text as its content"
    if role == "tool" and not _is_name(message.get("call_id")):
        return "needs the call_id of the call that it answers"
    calls = message.get("calls", [])
    if not isinstance(calls, (list, tuple)) or not all(map(_is_call, calls)):
        return "needs a list as calls, each with an id, a name and a dict of args"
    if len({call["id"] for call in calls}) < len(calls):
        return "has two calls with the same id"
    return ""


def _is_call(call: Any) -> bool:
    return (
        isinstance(call, dict)
        and _is_name(call.get("id"))
        and _is_name(call.get("name"))
        and isinstance(call.get("args"), dict)
    )
