"""Collects a rigged model, then orders and collects its motions, which need the finished rig."""

from __future__ import annotations

from typing import Any

from . import _glb, _meshy, _saving
from ._jobs import Job, Poller, record

# These come with every rig, at no further charge.
_INCLUDED = {"walk": "walking_glb_url", "run": "running_glb_url"}


def collect(job: Job, poller: Poller) -> dict[str, Any]:
    rig = poller.wait_for(_meshy.output, job.uid)
    included = rig.get("basic_animations") or {}
    urls = {name: included.get(_INCLUDED.get(name)) for name in job.motions}
    failures: dict[str, str] = {}
    for name in [name for name, task in job.motions.items() if not (task or urls[name])]:
        try:
            job.motions[name] = poller.wait_for(_meshy.animate, job.uid, name)
        except _meshy.Declined as refusal:
            failures[name] = refusal.message
        else:
            # Save the task id at once, so that no later call pays for this motion again.
            record(job)
    for name, task in job.motions.items():
        try:
            if task:
                urls[name] = poller.wait_for(_meshy.output, task).get("animation_glb_url")
        except _meshy.Declined as refusal:
            failures[name] = refusal.message
    return _saved(job, rig.get("rigged_character_glb_url"), urls, failures)


def _saved(job: Job, url: object, urls: dict[str, Any], failures: dict[str, str]) -> dict[str, Any]:
    model = _glb.download(url)
    faces = _glb.inspect(model)[0]
    result = {"path": _saving.save(model, job.path), "bytes": len(model), "faces": faces}
    result["animations"] = {
        name: _saving.save(_glb.download(each), f"{job.path[:-4]}-{name}.glb")
        for name, each in urls.items()
        if name not in failures
    }
    message = " ".join(f'There is no "{name}". {reason}' for name, reason in failures.items())
    return {**result, "message": message} if message else result
