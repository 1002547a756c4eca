"""The tool that lists the harness's eval cases."""

from __future__ import annotations

from typing import Any

from splox import node


def harness_list_evals() -> dict[str, Any]:
    """List the cases in ~/harness/evals, without running any of their code.

    Returns:
        cases: Each has a `name` such as "cases/tone" or "billing::refunds", its file as `case`,
            its `kind` ("yaml" or "python"), its `line` and its `description`.
    """
    return {"cases": node.call("harness.ask", op="evals")}
