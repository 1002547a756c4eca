"""The records of 3D models in the making.

A job's record is a file in the agent's sandbox. So a later run can collect the model, although the
package's own sandbox has ended, and no other sandbox can.
"""

from __future__ import annotations

import json
import re
import secrets
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Literal, TypeVar

from splox import ToolError, service

from . import _meshy, _saving

_FOLDER = "~/.cache/splox/media-jobs"
_VERSION = 1
_MOST_RECORD_BYTES = 1 << 16
_LONGEST_PAUSE_SECONDS = 3

_T = TypeVar("_T")


@dataclass(frozen=True)
class Job:
    uid: str  # The server's.
    path: str
    server: Literal["hunyuan", "tencent", "meshy"] = "hunyuan"
    face_count: int | None = None
    pbr: bool = False
    motions: dict[str, str | None] = field(default_factory=dict)  # Each one's task, once ordered.
    started: float = field(default_factory=time.time)
    id: str = field(default_factory=lambda: f"job-{secrets.token_hex(6)}")


def record(job: Job) -> None:
    text = json.dumps({"version": _VERSION, **asdict(job)})
    _saving.save(text.encode(), f"{_FOLDER}/{job.id}.json")


def find(job_id: str) -> Job:
    if not re.fullmatch("job-[0-9a-f]{12}", job_id):
        raise service.InvalidArguments(f"{job_id!r:.100} is no job_id of this package.")
    path = f"{_FOLDER}/{job_id}.json"
    try:
        fields = json.loads(service.read_file(path, _MOST_RECORD_BYTES).read_bytes())
        if fields.pop("version") != _VERSION:
            raise service.Refusal("another version of the node wrote its record.")
        job = replace(Job(**fields), id=job_id)
        if job.motions.keys() - _meshy.ACTIONS:
            raise ValueError
        return job
    except ToolError as error:
        raise service.InvalidArguments(f"this sandbox has no {job_id}: {error.message}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise service.Refusal(f"the record of {job_id}, {path}, is damaged.") from None


class Unfinished(Exception):
    """The call has waited for as long as it was asked to."""


class Patience:
    """The time that one call may spend waiting for a job."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def wait_for(self, ask: Callable[..., _T | None], *arguments: str) -> _T:
        """Asks at least once, and until the answer is not None."""
        pause = 0.1
        while (answer := ask(*arguments)) is None:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise Unfinished
            time.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        return answer
