"""The tool that describes a video, or shows frames of it."""

from __future__ import annotations

from typing import Annotated, Any

from splox import Range, service
from splox_constants import RELOAD_ADVICE

from . import _ffmpeg, _frames, _pictures, _sources, _vision, _youtube

_MOST_PROMPT_CHARACTERS = 32_000


def media_describe_video(
    url: str,
    prompt: str = "Describe what happens in this video, with the times and any text that it shows.",
    frames: Annotated[int, Range(ge=1, le=20)] = 8,
    start: Annotated[float, Range(ge=0)] = 0,
    end: float | None = None,
) -> Any:
    """Find out what happens in a video, from frames spread evenly over it.

    What happens between frames is missed, so ask again about a shorter part, or read one moment
    with `media_extract_frame`. A file's sound is not heard: `media_transcribe_audio` takes videos.

    Args:
        url: An http(s) URL of the video file, a YouTube link, or a file of this sandbox.
        prompt: What you want to know.
        frames: How many to take from a file.
        start: The second at which the part to look at starts.
        end: The second at which it ends. By default, the video's end.

    Returns:
        The answer of the node's vision model, as text. Without such a model you are shown the
        frames, and Python code gets their caption.
    """
    if not prompt.strip() or len(prompt) > _MOST_PROMPT_CHARACTERS:
        raise service.InvalidArguments("prompt must have 1 to 32,000 characters.")
    if end is not None and end <= start:
        raise service.InvalidArguments("end must be after start.")
    provider = _vision.configured()
    if link := _youtube.watch_url(url):
        if provider is None or provider.api != "gemini":
            raise service.Refusal(
                "only Gemini can watch a YouTube link. Give the video file itself, or the operator "
                'can set vision_provider in [packages.media] to a provider whose api is "gemini".'
                + RELOAD_ADVICE
            )
        return _vision.watch(provider, link, prompt, start, end)

    video = _frames.Video(_ffmpeg.obtain(url, "video"))
    if start > video.duration:
        raise service.InvalidArguments(f"start is past the video's end, at {video.duration:g} s.")
    taken = video.frames(frames, start, min(end or video.duration, video.duration))
    images = [_pictures.shown(jpeg) for jpeg in taken.values()]
    times = ", ".join(f"{time:g}" for time in taken)
    seen = f"{_sources.name_of(url)} lasts {video.duration:g} s. The frames are at {times} s."
    if provider is None:
        caption = f"The node has no vision model, so here are frames of the video. {seen}"
        duration = round(video.duration, 3)
        return {"caption": caption, "duration": duration, "times": list(taken), "images": images}
    parts: list[_vision.Part] = []
    for time, image in zip(taken, images):
        parts += [f"The video's frame at {time:g} s:", image]
    return f"{_vision.ask(provider, [*parts, prompt])}\n\n[{seen}]"
