"""Waits for a 3D job, and saves the model that it made."""

from __future__ import annotations

import time
from typing import Any

from splox import ToolError, service

from . import _glb, _hunyuan, _rigging, _saving, _tencent
from ._jobs import Job, Poller, Unfinished

# Hunyuan3D's open server reports a job that failed as "processing" for ever.
_GIVE_UP_MINUTES = 30


def outcome(job: Job, seconds: float) -> dict[str, Any]:
    _check_server(job)
    collect = _rigging.collect if job.server == "meshy" else _collect_model
    try:
        return {"status": "completed", "job_id": job.id, **collect(job, Poller(seconds))}
    except ToolError as error:
        raise service.Refusal(f'{error.message} (media_job("{job.id}") asks again.)') from None
    except Unfinished:
        if job.server == "hunyuan" and time.time() > job.started + 60 * _GIVE_UP_MINUTES:
            raise service.Refusal(
                f"the 3D server has not finished {job.id} in {_GIVE_UP_MINUTES} minutes, so it has "
                "probably failed. Only its log has the cause. A server that was started without "
                "--enable_tex needs geometry_only=True."
            ) from None
        return {"status": "processing", "job_id": job.id}


def _check_server(job: Job) -> None:
    """Refuses a job whose server is no longer configured, so that it gets no other server's key."""
    settings = service.settings()
    maker = "generate_3d_url" in settings and ("tencent" if _tencent.is_chosen() else "hunyuan")
    if job.server not in (maker, "rig_3d_url" in settings and "meshy"):
        raise service.Refusal(f"{job.id} is on a server that this node does not use now.")


def _collect_model(job: Job, poller: Poller) -> dict[str, Any]:
    ask = _tencent.collect if job.server == "tencent" else _hunyuan.collect
    model = poller.wait_for(ask, job.uid)
    faces, has_pbr = _glb.inspect(model)
    result = {"path": _saving.save(model, job.path), "bytes": len(model), "faces": faces}
    undone = []
    if job.face_count and faces > job.face_count:
        undone.append(f"The 3D server did not reduce the model to {job.face_count} faces.")
    if job.pbr and not has_pbr:
        undone.append("The 3D server made no PBR maps.")
    return {**result, "message": " ".join(undone)} if undone else result
