"""Runs ffmpeg and ffprobe on one file, and on nothing that the file refers to."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from splox import service

from . import _sources

# The list has only formats that hold their own data, so it lacks hls, dash, concat, imf, sdp and
# image2. mov follows a reference to another file only if enable_drefs is set.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,apng,asf,au,avi,caf,eac3,flac,flv,gif,ivf,matroska,mov,mp3,mpeg,mpegts,"
    "mxf,ogg,w64,wav,wv,bmp_pipe,jpeg_pipe,tiff_pipe,png_pipe,webp_pipe"
)
_CONFINED = ("-v", "error", "-protocol_whitelist", "file", "-format_whitelist", _FORMATS)


def obtain(url: str, what: str) -> Path:
    """Fetches the file and drops its suffix, so that ffmpeg detects the format from the content."""
    file = _sources.obtain(url, what)
    return file.rename(file.with_suffix(""))


def probe(file: Path, stream: str, entries: str) -> Any:
    options = ["-select_streams", stream, "-show_entries", entries, "-of", "json=compact=1"]
    return json.loads(_run("ffprobe", *options, "-i", file))


def convert(file: Path, reading: Sequence[str], writing: Sequence[str]) -> Path:
    output = service.scratch() / "output"
    _run("ffmpeg", *reading, "-i", file, *writing, output)
    return output


def fitted(side: int) -> str:
    """Returns a filter that makes pixels square, and shrinks a picture to at most `side` pixels."""
    ratio = f"min(1,{side}/max(iw*sar,ih))"
    return f"scale='max(1,iw*sar*{ratio})':'max(1,ih*{ratio})',setsar=1"


def _run(program: str, *arguments: str | Path) -> bytes:
    try:
        return service.run([program, *_CONFINED, *arguments], "ffmpeg")
    except service.ProgramFailed as failure:
        if "not on whitelist" in failure.said:
            raise service.InvalidArguments(
                "the file is a playlist, or of another format that is not read. Give the audio or "
                "video file itself, such as mp4, webm, mkv, mp3, ogg or wav."
            ) from None
        raise service.Refusal(f"the file is damaged, or is not media. {failure.message}") from None
