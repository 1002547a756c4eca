"""Checks the harness_id and machine_id arguments, which may only name the caller's own."""

from __future__ import annotations

from splox import node, service


def require_own(harness_id: str | None, machine_id: str | None = None) -> None:
    if not harness_id and not machine_id:
        return
    own = node.call("harness.identity")
    for key, given in (("harness_id", harness_id), ("machine_id", machine_id)):
        if given and given not in own[key]:
            raise service.InvalidArguments(
                f"{key} is {given!r:.100}, but on this node the tool reaches only this sandbox and "
                f"the harness at its ~/harness. Leave {key} out."
            )
