"""hooks/tools.py: `before` and `after` each tool call."""

from __future__ import annotations

import os

from splox import node
from splox.places import HARNESS

from . import sources
from .event_loops import EventLoop
from .failures import Failure, explain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .modules import Modules

_FILE = os.path.join(HARNESS, "hooks", "tools.py")


class _Verdict:
    def __init__(self, spelling: str, hook: str, **reply: object) -> None:
        self.spelling, self.hook, self.reply = spelling, hook, reply

    def __repr__(self) -> str:
        return self.spelling


class Turn:
    """The `t` of a hook."""

    USE_DEFAULT = _Verdict("t.USE_DEFAULT", "")

    def __init__(self, turn: dict[str, Any], state: dict[Any, Any]) -> None:
        self.run = turn.get("run")
        self.agent = turn.get("agent")
        self.iteration = turn.get("iteration") or 0
        self.max_iterations = turn.get("max_iterations")
        self.usage = turn.get("usage") or {"input_tokens": 0, "output_tokens": 0}
        self.state = state

    @staticmethod
    def Deny(reason: object) -> _Verdict:
        return _Verdict("t.Deny(...)", "before", verdict="deny", reason=str(reason))

    @staticmethod
    def Ask(reason: object) -> _Verdict:
        return _Verdict("t.Ask(...)", "before", verdict="ask", reason=str(reason))

    @staticmethod
    def Rewrite(args: dict[str, Any]) -> _Verdict:
        from splox.values import to_json

        if not isinstance(args, dict):
            raise TypeError(f"t.Rewrite takes a dict of arguments, not {type(args).__name__}")
        return _Verdict("t.Rewrite(...)", "before", verdict="rewrite", args=to_json(args))

    @staticmethod
    def Replace(result: object) -> _Verdict:
        return _Verdict("t.Replace(...)", "after", verdict="replace", result=result)


_DEFAULTS: dict[str, dict[str, object]] = {
    "before": {"verdict": "allow"},
    "after": {"verdict": "keep"},
}
_CHOICES = {
    "before": "t.USE_DEFAULT, t.Deny(reason), t.Rewrite(args) or t.Ask(reason)",
    "after": "t.USE_DEFAULT or t.Replace(result)",
}


class Hooks:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        # Not the tools' loop: an async tool blocks that one while its nested call is judged.
        self._loop = EventLoop()
        self._state: dict[Any, Any] = {}
        self._loaded: tuple[int, dict[str, Any]] | None = None

    def names(self) -> list[str]:
        """The hooks that may exist. Running the file to be sure could hang or end the host."""
        if not self._exists():
            return []
        source = self._modules.sources.look("scan:hooks", sources.content, _FILE)
        after = isinstance(source, bytes) and (b"after" in source or b"import *" in source)
        return ["tools.before", "tools.after"] if after else ["tools.before"]

    def before(self, turn: dict[str, Any], call: dict[str, Any]) -> dict[str, object]:
        try:
            return self._consult("before", turn, call)
        except Failure as failure:
            reason = f"A hook that fails denies the call. {failure.message}"
            return {"verdict": "deny", "reason": reason}

    def after(self, turn: dict[str, Any], call: dict[str, Any], result: Any) -> dict[str, object]:
        return self._consult("after", turn, call, result)

    def _consult(
        self, hook: str, turn: dict[str, Any], call: dict[str, Any], *rest: object
    ) -> dict[str, object]:
        if node.pending and _made_by_a_hook(call):
            return _DEFAULTS[hook]
        outside = node.in_hook.set(True)
        subject = "Importing hooks/tools.py"
        try:
            defined = self._definitions()
            if hook not in defined:
                return _DEFAULTS[hook]
            subject = f"{hook}() in hooks/tools.py"
            verdict = self._loop.finish(defined[hook](Turn(turn, self._state), call, *rest))
        except BaseException as error:
            raise Failure("failed", explain(subject, error)) from None
        finally:
            node.in_hook.reset(outside)
        if verdict is None or verdict is Turn.USE_DEFAULT:
            return _DEFAULTS[hook]
        if isinstance(verdict, _Verdict) and verdict.hook == hook:
            return verdict.reply
        shown = repr(verdict) if isinstance(verdict, _Verdict) else f"a {type(verdict).__name__}"
        raise Failure("failed", f"{subject} returned {shown}. Return {_CHOICES[hook]}.")

    def _exists(self) -> bool:
        return bool(self._modules.sources.look("scan:hooks", sources.kind, _FILE))

    def _definitions(self) -> dict[str, Any]:
        version, loaded = self._modules.version, self._loaded
        if loaded is None or loaded[0] != version:
            defined = vars(self._modules.load("hooks/tools")) if self._exists() else {}
            loaded = self._loaded = version, defined
        return loaded[1]


def _made_by_a_hook(call: dict[str, Any]) -> bool:
    """Judging a hook's own calls would never end."""
    return any(
        made.from_hook and made.tool == call["name"] and made.args == call["args"]
        for made in node.pending.copy()
    )
