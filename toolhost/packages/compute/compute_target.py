from __future__ import annotations

from typing import Annotated, Any, Literal

from splox import Range, node


def compute_target(
    op: Literal["list", "open", "close"] = "list",
    kind: Literal["sandbox", "ssh", "local"] | None = None,
    host: str = "",
    username: str = "",
    port: Annotated[int, Range(ge=1, le=65535)] | None = None,
    target: str = "",
) -> dict[str, Any]:
    """List the machines that the compute tools can work on, or connect to one over SSH. Give a
    machine's `target` to another compute tool to run it there. Over SSH, compute_exec kills a
    command after `timeout_seconds`.

    Only hosts that the operator has set up can be reached. The node holds their keys, and connects
    at the first use.

    Args:
        op: "open" connects now, and "close" ends the terminals and commands there.
        kind, host, username, port: Choose one of the listed machines, for "open" and "close".
        target: Or name it, as in "ssh:build".

    Returns:
        count, targets: For "list". Each has the fields below.
        target, kind, label: Which machine it is.
        extra: For SSH: `host`, `port`, `username`, and `status`, "connected" or "disconnected".
    """
    result: dict[str, Any] = node.call("compute_target", **locals())
    return result
