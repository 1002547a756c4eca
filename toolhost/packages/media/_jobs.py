"""3D models in the making.

A job's record is a file in the agent's sandbox. So a later run can collect the model, although the
package's own sandbox has ended, and no other sandbox can.
"""

from __future__ import annotations

import json
import re
import secrets
import time
from dataclasses import asdict, dataclass
from typing import Any

from splox import ToolError, service

from . import _glb, _hunyuan, _saving

_FOLDER = "~/.cache/splox/media-jobs"
_VERSION = 1
_MOST_RECORD_BYTES = 1 << 16
_LONGEST_PAUSE_SECONDS = 3
# Hunyuan3D reports a job that failed as "processing" for ever.
_GIVE_UP_MINUTES = 30


@dataclass(frozen=True)
class Job:
    uid: str  # The server's.
    started: float
    path: str
    face_count: int | None
    pbr: bool


def record(job: Job) -> str:
    """Returns the job's id."""
    job_id = f"job-{secrets.token_hex(6)}"
    text = json.dumps({"version": _VERSION, **asdict(job)})
    _saving.save(text.encode(), f"{_FOLDER}/{job_id}.json")
    return job_id


def find(job_id: str) -> Job:
    if not re.fullmatch("job-[0-9a-f]{12}", job_id):
        raise service.InvalidArguments(f"{job_id!r:.100} is no job_id of media_generate_3d.")
    path = f"{_FOLDER}/{job_id}.json"
    try:
        fields = json.loads(service.read_file(path, _MOST_RECORD_BYTES).read_bytes())
        if fields.pop("version") != _VERSION:
            raise service.Refusal("another version of the node wrote its record.")
        return Job(**fields)
    except ToolError as error:
        raise service.InvalidArguments(f"this sandbox has no {job_id}: {error.message}") from None
    except (ValueError, LookupError, TypeError, AttributeError):
        raise service.Refusal(f"the record of {job_id}, {path}, is damaged.") from None


def outcome(job_id: str, job: Job, seconds: float) -> dict[str, Any]:
    """Waits that long for the model, and saves it if it is ready."""
    deadline, pause = time.monotonic() + seconds, 0.1
    try:
        while (model := _hunyuan.collect(job.uid)) is None and time.monotonic() < deadline:
            time.sleep(min(pause, max(deadline - time.monotonic(), 0)))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
        if model is not None:
            return {"status": "completed", "job_id": job_id, **_saved(job, model)}
    except ToolError as error:
        raise service.Refusal(f'{error.message} (media_job("{job_id}") asks again.)') from None
    if time.time() > job.started + 60 * _GIVE_UP_MINUTES:
        raise service.Refusal(
            f"the 3D server has not finished {job_id} in {_GIVE_UP_MINUTES} minutes, so it has "
            "probably failed. Only its log has the cause. A server that was started without "
            "--enable_tex needs geometry_only=True."
        )
    return {"status": "processing", "job_id": job_id}


def _saved(job: Job, model: bytes) -> dict[str, Any]:
    faces, has_pbr = _glb.inspect(model)
    result = {"path": _saving.save(model, job.path), "bytes": len(model), "faces": faces}
    undone = []
    if job.face_count and faces > job.face_count:
        undone.append(f"The 3D server did not reduce the model to {job.face_count} faces.")
    if job.pbr and not has_pbr:
        undone.append("The 3D server made no PBR maps.")
    return {**result, "message": " ".join(undone)} if undone else result
