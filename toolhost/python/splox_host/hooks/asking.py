"""Calls the hooks: before and after each tool call, and at several points in each loop round."""

from __future__ import annotations

import time

from splox import frames, node

from .. import long_results
from ..event_loops import EventLoop
from ..failures import Failure, explain
from ..stopping import watchdog
from .files import HookFileError, ProgramHooks, tool_hooks
from .points import POINTS, Point
from .turn import Shared, Turn

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..loading.modules import Modules
    from ..own_tools import OwnTools

    Answer = dict[str, Any]

_DEFAULT_SECONDS = 30
_LONGEST_REASON = 20_000
_VERDICTS = {"deny": "deny", "ask": "ask", "answered": "rewrite"}


class Hooks:
    def __init__(self, modules: Modules, tools: OwnTools) -> None:
        self._modules = modules
        # Hooks have their own event loop. An async tool blocks the tools' loop while the hooks
        # judge a call that it makes.
        self._loop = EventLoop()
        self._shared = Shared(tools)
        self._programs: dict[str, tuple[int, ProgramHooks]] = {}
        # The last round in which context.build ran, and the edit that it returned.
        self._built: tuple[object, dict[str, Any]] = (None, {})

    def names(self) -> list[str]:
        return tool_hooks(self._modules)

    def before(self, turn: dict[str, Any], call: dict[str, Any]) -> Answer:
        """Calls the tools.before hook. The supervisor acts on the answer's "verdict"."""

        def reply(answer: Answer) -> Answer:
            answer["tool"], decision = call["name"], answer["decision"]
            if "error" in answer:
                reason = f"A hook that fails denies the call. {answer['error']}"
                return {**answer, "verdict": "deny", "reason": reason}
            edited = {"name": call["name"], "args": call["args"]} if decision == "answered" else {}
            return {**edited, **answer, "verdict": _VERDICTS.get(decision, "allow")}

        given = {"call": {"id": "", **call}}
        return reply(self._call_tool_hook(POINTS["tools.before"], turn, call, given, reply))

    def after(self, request: dict[str, Any]) -> Answer:
        call, error, value = request["call"], request.get("error"), request.get("result")
        content = f"Error ({error['kind']}): {error['message']}" if error else _rendered(value)
        result = {"id": "", **call, "content": content, "is_error": error is not None}
        result["value"] = long_results.whole(value)

        def reply(answer: Answer) -> Answer:
            if answer.get("text") == content:
                # The text is unchanged. Dropping it lets a caller that is code keep the structured
                # value.
                del answer["text"]
            return {**answer, "tool": call["name"]}

        given = {"result": result}
        return reply(
            self._call_tool_hook(POINTS["tools.after"], request["turn"], call, given, reply)
        )

    def for_loop(self, names: str, turn: dict[str, Any], given: dict[str, Any]) -> Answer:
        """Calls the named hooks in order. It stops early if one fails or edits the history."""
        hooks = self._of(turn)
        answers: list[Answer] = []

        def reply(*last: Answer) -> Answer:
            return {"answers": [*answers, *last], "defined": hooks.defined}

        if hooks.problem:
            return {"answers": [], "problem": hooks.problem}
        for name in names.split():
            if name not in POINTS or name.startswith("tools."):
                raise Failure("failed", f"The loop has no hook point {name!r:.100}.")
            edits = self._shared.history.edits
            answer = self._call_with_timeout(hooks, POINTS[name], turn, given, reply)
            answers.append(answer)
            if name == "context.build":
                self._built = turn.get("iteration"), answer.get("value", {})
            if answer["decision"] == "failed" or self._shared.history.edits != edits:
                break
        return reply()

    def _of(self, turn: dict[str, Any]) -> ProgramHooks:
        program, version = turn.get("program") or "", self._modules.version
        known = self._programs.get(program)
        if known is None or known[0] != version:
            known = self._programs[program] = version, ProgramHooks(self._modules, program)
        return known[1]

    def _call_tool_hook(
        self,
        point: Point,
        turn: dict[str, Any],
        call: dict[str, Any],
        given: dict[str, Any],
        reply: Callable[[Answer], Answer],
    ) -> Answer:
        if node.pending and _made_by_a_hook(call):
            return {"hook": point.name, "decision": "absent"}
        hooks = self._of(turn)
        if hooks.problem and point.function == "before":
            return _timed(point, {"decision": "failed", "error": hooks.problem}, time.monotonic())
        return self._call_with_timeout(hooks, point, turn, given, reply)

    def _call_with_timeout(
        self,
        hooks: ProgramHooks,
        point: Point,
        turn: dict[str, Any],
        given: dict[str, Any],
        reply: Callable[[Answer], Answer],
    ) -> Answer:
        """Calls one hook. If it takes too long, the watchdog answers the request using `reply`."""
        if point.name not in hooks.defined:
            return {"hook": point.name, "decision": "absent"}
        began, seconds = time.monotonic(), turn.get("hook_timeout", _DEFAULT_SECONDS)

        def give_up() -> Answer:
            file = f"{hooks.paths[point.file]}.py"
            error = f"{point.signature} in {file} did not return within {seconds:g} s."
            return reply(_timed(point, {"decision": "failed", "error": error}, began))

        outside = node.in_hook.set(True)
        watch = watchdog.begin(seconds, give_up)
        try:
            return _timed(point, self._ask(hooks, point, turn, given), began)
        finally:
            node.in_hook.reset(outside)
            watchdog.end(watch)

    def _ask(
        self, hooks: ProgramHooks, point: Point, turn: dict[str, Any], given: dict[str, Any]
    ) -> Answer:
        file = f"{hooks.paths[point.file]}.py"
        subject = f"Importing {file}"
        try:
            defined = hooks.load(point.file)
            if point.function not in defined:
                return {"decision": "absent"}
            subject = f"{point.signature} in {file}"
            t = self._snapshot(point, turn, given)
            keywords = {}
            if point.argument:
                keywords[point.argument] = given[point.argument] if given else t.incoming
            answer = point.read(self._loop.finish(defined[point.function](t, **keywords)))
        except HookFileError as error:
            return {"decision": "failed", "error": str(error)}
        except BaseException as error:
            return {"decision": "failed", "error": explain(subject, error)}
        try:
            # The round trip also copies the answer, so that the hook cannot change it before it is
            # sent.
            answer = frames.decode(frames.encode(answer)) if len(answer) > 1 else answer
        except Exception as error:
            # An `after` hook must fail here. If its answer were ignored, the original result would
            # show what the hook meant to hide.
            decision = "failed" if point.function == "after" else "malformed"
            answer = {"decision": decision, "error": f"Its answer cannot be sent: {error}."}
        if "error" in answer:
            answer["error"] = f"{subject}: {answer['error']}"[:_LONGEST_REASON]
        return answer

    def _snapshot(self, point: Point, turn: dict[str, Any], given: dict[str, Any]) -> Turn:
        t = Turn(turn, self._shared)
        t.tool_calls = given.get("tool_calls", 0)
        built_in, edit = self._built
        if point.function == "choose" and built_in == turn.get("iteration"):
            vars(t).update((key, edit[key]) for key in ("system", "model") if key in edit)
        return t


def _timed(point: Point, answer: Answer, began: float) -> Answer:
    return {
        "hook": point.name,
        "duration_ms": round((time.monotonic() - began) * 1000, 3),
        **answer,
    }


def _rendered(value: Any) -> str:
    """Renders a tool's result as text, the way loop/history.cc does for the model."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict) and isinstance(value.get("images"), list):
        images = [
            {**image, "data": "[attached]"}
            if isinstance(image, dict) and "data" in image
            else image
            for image in value["images"]
        ]
        value = {**value, "images": images}
    return frames.as_text(value)


def _made_by_a_hook(call: dict[str, Any]) -> bool:
    """Whether a hook made this call. Running the hooks on such a call would recurse for ever."""
    return any(
        made.from_hook and made.tool == call["name"] and made.args == call["args"]
        for made in node.pending.copy()
    )
