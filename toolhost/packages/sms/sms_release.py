"""The tool that ends an operation."""

from __future__ import annotations

from typing import Any

from ._operations import load


def sms_release(operation_id: str, ban: bool = False) -> dict[str, Any]:
    """End an operation of sms_number. It gives no more codes.

    Args:
        operation_id: From sms_number.
        ban: Whether the number itself was the problem, as when the site refused it.

    Returns:
        operation_id, status: The status is `banned` with `ban`, and otherwise `released`.
        message: Only with `ban`: what to do next.
    """
    operation = load(operation_id)
    operation.released = True
    operation.save()
    if not ban:
        return {"operation_id": operation_id, "status": "released"}
    message = (
        f"{operation.number} is this node's only number, so sms_number would give it again. "
        "Use email if the site allows it, or ask the operator for another number."
    )
    return {"operation_id": operation_id, "status": "banned", "message": message}
