"""The ten points at which a hook is asked, and how each reads what the hook returned."""

from __future__ import annotations

from .malformed import MalformedError, is_text, kind_of, refuse_unknown_keys
from .verdicts import USE_DEFAULT, Verdict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Answer = dict[str, Any]


class Point:
    def __init__(self, name: str, argument: str, read: Callable[[Any], Answer], wants: str) -> None:
        self.name, self.argument, self._read, self._wants = name, argument, read, wants
        self.file, _, self.function = name.partition(".")
        self.signature = f"{self.function}(t{', ' if argument else ''}{argument})"

    def read(self, returned: object) -> Answer:
        """Converts a hook's return value to a decision and the fields that go with it."""
        means_something = self.name in ("memory.keep", "stop.done")
        if returned is USE_DEFAULT or (returned is None and not means_something):
            return {"decision": "use_default"}
        try:
            if not isinstance(returned, Verdict) or self.name == "memory.keep":
                return {"decision": "answered", **self._read(returned)}
            if self.name not in returned.points:
                raise MalformedError(f"{returned!r}, which is for {' and '.join(returned.points)}")
            if returned.flaw:
                raise MalformedError(f"{returned!r} {returned.flaw}")
            return dict(returned.answer)
        except MalformedError as error:
            message = f"It returned {error}. Return {self._wants} or t.USE_DEFAULT."
            return {"decision": "malformed", "error": message}


def _text(returned: object) -> Answer:
    if not is_text(returned):
        raise MalformedError(kind_of(returned))
    return {"value": returned}


def _only_verdicts(returned: object) -> Answer:
    raise MalformedError(kind_of(returned))


def _request(returned: object) -> Answer:
    from .request_edits import read_edit

    return {"value": read_edit(returned)}


def _model(returned: Any) -> Answer:
    if not isinstance(returned, dict):
        return {"value": {"model": _text(returned)["value"]}}
    refuse_unknown_keys(returned, ("model", "provider"))
    provider = returned.get("provider")
    if not is_text(returned.get("model")) or not (provider is None or is_text(provider)):
        raise MalformedError("a dict whose model or provider is not a name")
    return {"value": returned}


def _call(returned: Any) -> Answer:
    if not isinstance(returned, dict):
        raise MalformedError(kind_of(returned))
    refuse_unknown_keys(returned, ("id", "name", "args"))
    if not isinstance(returned.get("args", {}), dict) or not is_text(returned.get("name", "_")):
        raise MalformedError("a call whose name is not text, or whose args are not a dict")
    return {key: returned[key] for key in ("name", "args") if key in returned}


def _rendering(returned: object) -> Answer:
    return {"text": _text(returned)["value"]}


def _ending(returned: object) -> Answer:
    return {"value": None} if returned is None else _text(returned)


POINTS = {
    point.name: point
    for point in (
        Point("guard.on_input", "msg", _text, "the message, t.Reject(why)"),
        Point("memory.keep", "", lambda returned: {}, "anything"),
        Point("memory.summarize", "prompt", _text, "the prompt"),
        Point("context.build", "", _request, 'a dict such as {"system": text}'),
        Point("model.choose", "", _model, 'a name, {"model": name, "provider": slug}'),
        Point("errors.on", "err", _only_verdicts, "t.Retry(s), t.Switch(p, m), t.Escalate()"),
        Point("stop.done", "reply", _ending, "the answer, None, t.Done(why), t.AskAgain(text)"),
        Point("tools.before", "call", _call, "the call, t.Deny(why), t.Ask(why)"),
        Point("tools.after", "result", _rendering, "text, t.Replace(value)"),
        Point("guard.on_output", "ans", _text, "the answer, t.Reject(why)"),
    )
}
FILES = sorted({point.file for point in POINTS.values()})


def points_of(file: str) -> dict[str, Point]:
    """Returns the hook points of a file, by the names of their functions."""
    return {point.function: point for point in POINTS.values() if point.file == file}


class Defaults:
    """Implements `t.default`: each method, such as t.default.done(reply), returns USE_DEFAULT."""

    def __getattr__(self, name: str) -> Callable[..., Verdict]:
        if not any(point.function == name for point in POINTS.values()):
            raise AttributeError(f"t.default has no {name}, which is not a hook point")
        return lambda *args, **keywords: USE_DEFAULT
