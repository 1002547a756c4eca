"""The tool that collects the result of a 3D job that an earlier call started."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range

from . import _collecting, _jobs


def media_job(job_id: str, wait: Annotated[float, Range(ge=0, le=600)] = 20) -> dict[str, Any]:
    """Collect a 3D model that `media_generate_3d` or `media_rig_3d` had not finished.

    Args:
        job_id: What that call returned.
        wait: Seconds to wait for the model.

    Returns:
        The same as that call. While `status` is "processing", call again.
    """
    return _collecting.outcome(_jobs.find(job_id), wait)
