"""Answers one request of the supervisor with one frame."""

from __future__ import annotations

import os

from splox import frames
from splox.values import NotJsonError

from . import program_files
from .dependencies.gate import Gate
from .failures import Failure, explain
from .hooks.asking import Hooks
from .loading.modules import process_modules
from .own_tools import OwnTools
from .programs import ProgramMethods, Programs
from .skills.library import SkillLibrary
from .stopping.stoppable import call_numbered
from .stopping.watchdog import AlreadyAnswered

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_STALE = frames.encode({"stale": True})


class Requests:
    def __init__(self) -> None:
        self._modules = process_modules()
        self._dependencies = Gate(self._modules)
        # The tool host of a package may have no harness, and then it keeps no ~/skills.
        has_harness = "SPLOX_HARNESS_DIR" in os.environ
        self._refresh = SkillLibrary(self._modules).update if has_harness else self._modules.refresh
        self._tools = tools = OwnTools(self._modules)
        self._hooks = hooks = Hooks(self._modules, tools)
        programs = Programs()
        methods = ProgramMethods(programs)
        self._operations: dict[str, Callable[[Any], object]] = {
            "scan": lambda r: self._scan(),
            "describe": lambda r: tools.describe(r["file"]),
            "call": lambda r: tools.call(
                r["file"], r["function"], r["args"], r.get("for_model", False)
            ),
            "before": lambda r: hooks.before(r["turn"], r["call"]),
            "after": hooks.after,
            "agent": programs.ask,
            "actors": lambda r: programs.ask_actors(),
            "agents": lambda r: programs.ask_all(),
            "methods": lambda r: methods.describe(r["source"]),
            "method": lambda r: tools.run(methods.find(r["source"], r["tool"]), r["args"]),
            "hooks": lambda r: hooks.for_loop(r["points"], r["turn"], r["given"]),
            "skills": self._skills,
            "files": self._files,
            "check": self._check,
            "program.default": lambda r: program_files.choose(""),
            "evals": self._evals,
            "eval.plan": self._plan_eval,
            "eval": self._eval,
            "eval.score": self._score_eval,
            "package": self._package,
            "package.call": self._call_package,
        }

    def answer(self, request: dict[str, Any]) -> bytes:
        call = call_numbered(request["id"]) if "id" in request else None
        try:
            version = self._refresh()
            if request.get("version", version) != version:
                return _STALE
            if wanted := self._dependencies.wanted(request):
                return frames.encode({"install": wanted})
            return call.run(lambda: self._perform(request)) if call else self._perform(request)
        except AlreadyAnswered:
            raise
        except Failure as failure:
            kind, message = failure.kind, failure.message
        except NotJsonError as error:
            kind, message = "failed", f"The call ran, but its result cannot be sent: {error}."
        except BaseException as error:  # Encoding runs user code too, such as a generator's.
            kind, message = "failed", explain(f"The {request.get('op')} request", error)
        finally:
            if call:
                call.forget()
        return frames.encode({"error": {"kind": kind, "message": message}})

    def _perform(self, request: dict[str, Any]) -> bytes:
        return frames.encode({"value": self._operations[request["op"]](request)})

    # These methods import their modules late, so that a tool host starts without `re` and
    # `inspect`.

    def _skills(self, request: dict[str, Any]) -> object:
        from .skills.lookup import describe

        return describe(request["names"])

    def _files(self, _: dict[str, Any]) -> object:
        from .checks.check import files

        return files(self._modules, self._tools)

    def _check(self, request: dict[str, Any]) -> object:
        from .checks.check import Check

        return Check(request).run(self._modules, self._tools)

    def _evals(self, _: dict[str, Any]) -> object:
        from .checks.evals import cases

        return cases(self._modules)

    def _plan_eval(self, request: dict[str, Any]) -> object:
        from .checks.evals import plan

        return plan(request)

    def _score_eval(self, request: dict[str, Any]) -> object:
        from .checks.evals import outcome

        return outcome(request)

    def _eval(self, request: dict[str, Any]) -> object:
        from .checks.evals import attempt

        return attempt(self._modules, request)

    def _package(self, request: dict[str, Any]) -> object:
        from pathlib import Path

        from .schemas.stubs import describe

        return describe(Path(request["folder"]))

    def _call_package(self, request: dict[str, Any]) -> object:
        from .packages import call

        return call(request)

    def _scan(self) -> dict[str, object]:
        version = self._modules.version
        return {"version": version, "files": self._tools.files(), "hooks": self._hooks.names()}
