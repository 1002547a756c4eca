"""Stores the records of 3D jobs in progress, and polls for their results.

A job's record is a file in the agent's sandbox. So a later run can collect the model after the
package's own sandbox has ended, and no other sandbox can collect it.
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
    uid: str  # The job's id on the server.
    path: str
    server: Literal["hunyuan", "tencent", "meshy"] = "hunyuan"
    face_count: int | None = None
    pbr: bool = False
    # Maps each motion to its task id, or to None until it has been ordered.
    motions: dict[str, str | None] = field(default_factory=dict)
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
    """The job did not finish within the time that the call may wait."""


class Poller:
    """Polls a job, with one deadline for all the waits of a call."""

    def __init__(self, seconds: float) -> None:
        self._deadline = time.monotonic() + seconds

    def wait_for(self, ask: Callable[..., _T | None], *arguments: str) -> _T:
        """Calls `ask` until it returns something other than None.

        Raises Unfinished at the deadline.
        """
        pause = 0.1
        while (answer := ask(*arguments)) is None:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise Unfinished
            time.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        return answer
