"""Takes frames from a video, without decoding what lies between them."""

from __future__ import annotations

from bisect import bisect_right
from pathlib import Path

from splox import service

from . import _ffmpeg, _pictures

_STREAM = "V:0"  # A capital V selects video streams that are not cover art.
_LONGEST_SIDE = 1024
_ROUNDING = 0.0005


class Video:
    """A video file.

    Times are read from its packets, since browser recordings declare no duration.
    """

    def __init__(self, file: Path) -> None:
        entries = "stream=duration:packet=pts_time,dts_time,duration_time,flags"
        found = _ffmpeg.probe(file, _STREAM, entries)
        frames, keys = [], []
        for packet in found.get("packets", []):
            times = [float(packet[name]) for name in ("pts_time", "dts_time") if name in packet]
            if times and "D" not in packet["flags"]:
                frames.append((times[0], float(packet.get("duration_time", 0))))
            if times and "K" in packet["flags"]:
                keys.append((times[0], times[-1]))
        if not frames:
            raise service.InvalidArguments("the file has no video.")
        self._file, self._keys = file, sorted(keys)
        self._times = sorted(time for time, _ in frames)
        # The last frame may be shown for longer than its packet says.
        declared = float(found["streams"][0].get("duration", 0))
        self.duration = max(sum(max(frames)) - self._times[0], declared)

    def frames(self, count: int, start: float, end: float) -> dict[float, bytes]:
        """Splits the time range into `count` parts, and returns a JPEG from the middle of each.

        The keys are the frames' times in seconds.
        """
        first, step = self._times[0], (end - start) / count
        wanted = (first + start + (index + 0.5) * step for index in range(count))
        times = sorted({self._times[bisect_right(self._times, time) - 1] for time in wanted})
        taken = {round(time - first, 3): self._frame(time, _LONGEST_SIDE) for time in times}
        frames = {second: jpeg for second, jpeg in taken.items() if jpeg}
        if not frames:
            raise service.Refusal("the video is damaged: no frame of that part can be decoded.")
        return frames

    def frame_at(self, second: float) -> bytes:
        """A PNG of what is on the screen at that second, as large as a model takes it."""
        time = self._times[bisect_right(self._times, self._times[0] + second + _ROUNDING) - 1]
        if png := self._frame(time, _pictures.LONGEST_SIDE, "png"):
            return png
        raise service.Refusal("the video is damaged: that frame cannot be decoded.")

    def _frame(self, time: float, side: int, kind: str = "jpeg") -> bytes:
        reading = ["-copyts"]
        # In MPEG-TS, ffmpeg does not go back to a key frame by itself.
        before = [decoded for displayed, decoded in self._keys[1:] if displayed <= time]
        if before:
            reading += ["-seek_timestamp", "1", "-noaccurate_seek", "-ss", f"{before[-1]:f}"]
        filters = f"select='gte(t,{time - _ROUNDING:f})',{_ffmpeg.fitted(side)}"
        writing = ["-map", f"0:{_STREAM}", "-vf", filters, *_pictures.as_one(kind)]
        return _ffmpeg.convert(self._file, reading, writing).read_bytes()
