"""The tool that adds a skeleton and animations to a 3D model."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, service

from . import _collecting, _glb, _jobs, _meshy, _saving, _sources

_MOST_MOTIONS = 10


def media_rig_3d(
    model_url: str,
    animations: list[str] | None = None,
    height_meters: Annotated[float, Range(ge=0.01, le=1000)] | None = None,
    path: str | None = None,
    wait: Annotated[float, Range(ge=0, le=600)] = 60,
) -> dict[str, Any]:
    """Fit a skeleton to a humanoid 3D model, and save it here as GLB, with one for each motion.

    It can take minutes. If `status` is "processing", collect the files with `media_job`.

    Args:
        model_url: A GLB of at most 380,000 triangles: an http(s) URL, or a file of this sandbox.
            The figure must face +Z, with its limbs clear of its body.
        animations: At most 10 of: walk, run, idle, jump, dance, wave, sit, bow, clap, cheer, talk,
            phone, punch, kick, die, sneak, swim, climb.
        height_meters: The height to scale it to. By default it keeps its size.
        path: Where to save it, ending in .glb. Beside `a.glb` go `a-walk.glb` and so on. Files that
            are there are replaced. By default, new files in `~/media`.
        wait: Seconds to wait for the files.

    Returns:
        status: "completed" or "processing".
        job_id: For `media_job`.
        path, bytes, faces: The rigged model's absolute path, its size and its triangles.
        animations: For each motion, its file's path.
        message: Which motions are missing, and why.
    """
    _saving.checked_suffix(path, [".glb"])
    motions: dict[str, str | None] = dict.fromkeys(animations or [])
    if unknown := [name for name in motions if name not in _meshy.ACTIONS]:
        raise service.InvalidArguments(
            f"there is no motion {unknown[0]!r:.100}. Choose from: {', '.join(_meshy.ACTIONS)}."
        )
    if len(motions) > _MOST_MOTIONS:
        raise service.InvalidArguments(f"animations takes at most {_MOST_MOTIONS} motions.")
    uid = _meshy.rig(_riggable(model_url), height_meters)
    job = _jobs.Job(uid, path or _saving.new_path(".glb"), "meshy", motions=motions)
    _jobs.record(job)
    return _collecting.outcome(job, wait)


def _riggable(url: str) -> bytes:
    model = _sources.obtain(url, "model", _meshy.MOST_MODEL_BYTES).read_bytes()
    try:
        faces = _glb.inspect(model)[0]
    except service.Refusal:
        raise service.InvalidArguments(f"{_sources.name_of(url)} is not a whole GLB.") from None
    if faces > _meshy.MOST_FACES:
        raise service.InvalidArguments(
            f"the model has {faces:,} triangles, and at most {_meshy.MOST_FACES:,} can be rigged. "
            "Reduce it, or generate it with face_count=300000."
        )
    return model
