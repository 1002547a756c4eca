"""Stores *operations*: one sign-up's wait for its code, with the messages that it has seen.

Each operation is a file in the calling sandbox, because a service loses its state after a minute
without a call, and because the steps may belong to different runs. An operation is no access
control: sms_list shows every message.
"""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field

from splox import ToolError, service

_FORMAT = 1


@dataclass
class Operation:
    id: str
    service: str
    number: str
    started_at: str
    expires_at: str
    current: str | None = None  # The id of the message whose code was last returned.
    # The ids of the messages that were skipped with `next`.
    passed: list[str] = field(default_factory=list)
    released: bool = False

    def save(self) -> None:
        file = service.scratch() / "operation"
        file.write_text(json.dumps({"format": _FORMAT, "operation": asdict(self)}))
        service.write_file(file, _path(self.id))


def load(operation_id: str) -> Operation:
    unknown = (
        f"`operation_id` is {operation_id!r:.60}, which sms_number did not give in this sandbox."
    )
    if not re.fullmatch("[0-9a-f]{16}", operation_id):
        raise service.InvalidArguments(unknown)
    try:
        stored = service.read_file(_path(operation_id), 1 << 20).read_bytes()
        return Operation(**json.loads(stored)["operation"])
    except ToolError as error:
        raise service.InvalidArguments(f"{unknown} ({error.message})") from None
    except (ValueError, LookupError, TypeError):
        raise service.Refusal(f"{_path(operation_id)} is damaged. Call sms_number again.") from None


def _path(operation_id: str) -> str:
    return f"/tmp/.splox-sms/{operation_id}.json"
