"""The tool that shows one frame of a video."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, service

from . import _ffmpeg, _frames, _pictures, _sources


def media_extract_frame(url: str, timestamp: Annotated[float, Range(ge=0)] = 0) -> Any:
    """Look at one frame of a video, to read its text or check an exact moment.

    Args:
        url: An http(s) URL of the video file, or a file of this sandbox. Not a YouTube link.
        timestamp: Seconds from the video's start.

    Returns:
        caption: The time, the file and the picture's size. Python code gets only this string, and
            you see the frame.
    """
    video = _frames.Video(_ffmpeg.obtain(url, "video"))
    if timestamp > round(video.duration, 3):
        raise service.InvalidArguments(
            f"timestamp is past the video's end, at {video.duration:g} s."
        )
    png = video.frame_at(timestamp)
    width, height = _pictures.size_of(png)
    caption = f"Frame at {timestamp:g} s of {_sources.name_of(url)} ({width}x{height}px)"
    return {"caption": caption, "images": [_pictures.shown(png)]}
