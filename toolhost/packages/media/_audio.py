"""Cuts a recording into pieces that are small enough for every provider."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from splox import service

from . import _ffmpeg

_RATE = 16_000
_BYTES_A_SECOND = 2 * _RATE
_SAMPLES = ("-f", "s16le", "-ar", str(_RATE), "-ac", "1")
# A piece is at most 9.6 MB. OpenAI accepts 25 MB, and Gemini 20 MB in base64. Longer pieces would
# fit, but their transcript can exceed a model's output limit, and the model then drops the rest.
_PIECE_SECONDS = 300
_SEARCHED_SECONDS = 20
_PAUSE_BYTES = _BYTES_A_SECOND // 4


@dataclass(frozen=True)
class Piece:
    samples: bytes
    end: float
    is_last: bool

    def flac(self) -> bytes:
        raw, flac = service.scratch() / "samples", service.scratch() / "piece.flac"
        raw.write_bytes(self.samples)
        try:
            service.run(["ffmpeg", "-v", "error", *_SAMPLES, "-i", raw, flac], "ffmpeg")
            return flac.read_bytes()
        finally:
            raw.unlink()
            flac.unlink(missing_ok=True)


def pieces(file: Path, start: float, seconds: float) -> Iterator[Piece]:
    if not _ffmpeg.probe(file, "a:0", "stream=index").get("streams"):
        raise service.InvalidArguments("the file has no sound.")
    reading = ["-ss", f"{start:f}"] if start else []
    decoded = _ffmpeg.convert(file, reading, ["-map", "0:a:0", "-t", f"{seconds:f}", *_SAMPLES])
    size, done = decoded.stat().st_size, 0
    if not size:
        raise service.InvalidArguments(f"the recording has no sound from second {start:g} on.")
    with decoded.open("rb") as opened:
        while done < size:
            opened.seek(done)
            samples = opened.read(_PIECE_SECONDS * _BYTES_A_SECOND)
            if done + len(samples) < size:
                samples = samples[: _quietest(samples)]
            done += len(samples)
            yield Piece(samples, round(start + done / _BYTES_A_SECOND, 3), done == size)


def _quietest(samples: bytes) -> int:
    """Returns the offset of the quietest moment near the end, so that a cut splits no word.

    The offset is in the middle of a pause, so the remainder is never too short for a provider.
    """

    def loudness(place: int) -> int:
        return sum(abs(sample) for sample in array("h", samples[place : place + _PAUSE_BYTES]))

    first = len(samples) - _SEARCHED_SECONDS * _BYTES_A_SECOND
    return min(range(first, len(samples), _PAUSE_BYTES), key=loudness) + _PAUSE_BYTES // 2
