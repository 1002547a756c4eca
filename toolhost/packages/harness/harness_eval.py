"""The tool that runs the harness's evals, or scores an earlier artifact again."""

from __future__ import annotations

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from splox import Range, node, scoring, service
from splox_constants import EVALS_FORMAT

from . import _artifacts
from ._identity import require_own

# Python cases may write to a mount that all forks share, so they run one at a time unless `jobs` is
# set.
_DEFAULT_JOBS = {"yaml": 4, "python": 1}


def harness_eval(
    cases: list[str] | str | None = None,
    scenarios: list[dict[str, Any]] | str | None = None,
    harness_id: str | None = None,
    machine_id: str | None = None,
    only: str = "",
    jobs: Annotated[int, Range(ge=1, le=16)] | None = None,
    timeout: Annotated[float, Range(gt=0, le=86400)] = 600,
    provider: str = "",
    model: str = "",
    rescore: str | None = None,
) -> dict[str, Any]:
    """Run the cases in ~/harness/evals with real models, each trial in a fork of this sandbox.

    What a trial changes is thrown away, except in writable mounts of the host.
    ~/tools/harness/INDEX.md shows how to write a case.

    Args:
        cases: File names without folder or extension. Default: all, or none with `scenarios`.
        scenarios: A draft to run, written as in a case: a list, or YAML text.
        harness_id, machine_id: Leave out. Only this harness and sandbox can be checked.
        only: Run the cases whose names have this text.
        jobs: How many cases run at once.
        timeout: Seconds for a scenario that sets none, or a Python case.
        provider, model: In place of the agents' own.
        rescore: The path of an earlier artifact. It is scored again, and nothing runs.

    Returns:
        passed, failed, errors: How many scenarios passed, failed an assertion, or broke otherwise.
        cases: For each scenario: `case`, `scenario`, `verdict` (pass, flaky or fail), `pass_at_k`,
            `pass_hat_k`, the first failure as `message`, `seconds`, and the ids of its `runs`.
        artifact: The path of the record of every trial.
    """
    require_own(harness_id, machine_id)
    if rescore is not None:
        if cases or scenarios is not None or only:
            raise service.InvalidArguments("rescore runs nothing, so it takes no cases to run.")
        return _score_again(rescore)
    names = [cases] if cases and isinstance(cases, str) else list(cases or ())
    chosen = _choose(names, only) if names or only or scenarios is None else []
    if scenarios is not None:
        chosen.append(_draft(scenarios))

    def record(case: dict[str, Any]) -> Any:
        settings = {"timeout": timeout, "provider": provider, "model": model}
        outcome = node.call("harness.eval", name=case["name"], draft=case.get("draft"), **settings)
        return outcome["record"]

    records: list[Any] = []
    for kind, default_jobs in _DEFAULT_JOBS.items():
        with ThreadPoolExecutor(jobs or default_jobs) as pool:
            records += pool.map(record, [case for case in chosen if case["kind"] == kind])
    artifact = {"format": EVALS_FORMAT, "created_at": int(time.time() * 1000), "cases": records}
    if all(case["kind"] == "python" for case in chosen):
        return {**scoring.score(artifact), "artifact": None}
    return {**scoring.score(artifact), **_artifacts.save(artifact)}


def _choose(names: list[str], only: str) -> list[dict[str, Any]]:
    known = node.call("harness.ask", op="evals")
    if not known:
        raise service.Refusal(
            "the harness has no evals. Each is a file evals/cases/NAME.yaml, or a public function "
            "in evals/*.py."
        )
    files = list(dict.fromkeys(case["case"] for case in known))
    for name in names:
        if name not in files:
            raise service.InvalidArguments(
                f"there is no case {name!r:.200}. Name its file without the folder or the "
                f"extension. There are: {', '.join(files):.2000}"
            )
    named = [case for case in known if not names or case["case"] in names]
    chosen = [case for case in named if only in case["name"]]
    if not chosen:
        listed = ", ".join(case["name"] for case in named)
        raise service.InvalidArguments(
            f"no eval's name has {only!r:.200}. There are: {listed:.2000}"
        )
    return chosen


def _draft(scenarios: object) -> dict[str, Any]:
    planned = node.call("harness.ask", op="eval.plan", name="draft", draft=scenarios, timeout=1)
    if "mistakes" in planned:
        raise service.InvalidArguments(planned["mistakes"])
    return {"name": "draft", "kind": "yaml", "draft": scenarios}


def _score_again(path: str) -> dict[str, Any]:
    try:
        return {**scoring.score(_artifacts.load(path)), "artifact": path}
    except ValueError as error:
        raise service.InvalidArguments(f"cannot score {path}: {error}") from None
    except (LookupError, TypeError, AttributeError) as error:
        raise service.InvalidArguments(f"{path} is damaged: {error!r}") from None
