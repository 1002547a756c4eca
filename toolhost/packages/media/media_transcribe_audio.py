"""The tool that transcribes a recording."""

from __future__ import annotations

import base64
from typing import Annotated

from splox import Range, service

from . import _audio, _ffmpeg, _gemini, _languages, _sources
from ._provider import OPENAI_APIS, Provider, Upload

_MOST_PIECES = 12
# This is more audio than _MOST_PIECES hold, so that the last piece also ends at a pause.
_DECODED_SECONDS = 3660
_REQUEST = (
    "Transcribe the speech in this recording word for word, in the language spoken. Describe any "
    "other sound briefly in square brackets, and invent no words. Answer with the transcript alone."
)


def media_transcribe_audio(
    url: str,
    language: str = "",
    start: Annotated[float, Range(ge=0, le=10**7)] = 0,
    end: float | None = None,
) -> str:
    """Write down the speech in an audio or video file.

    A call covers up to an hour, and can take minutes.

    Args:
        url: An http(s) URL of the recording itself, or a file of this sandbox.
        language: The spoken language, such as "Spanish" or "es". By default it is detected.
        start: The second to start at.
        end: The second to stop at. By default, the recording's end.

    Returns:
        A heading, an empty line and the transcript. Square brackets hold what is not speech, and at
        the end how to go on, if more follows.
    """
    code = _languages.code_of(language)
    if end is not None and end <= start:
        raise service.InvalidArguments("end must be after start.")
    provider = Provider("transcribe", (*OPENAI_APIS, "gemini"), "transcription")
    transcribe = _by_gemini if provider.api == "gemini" else _by_openai
    seconds = _DECODED_SECONDS if end is None else min(end - start, _DECODED_SECONDS)
    texts: list[str] = []
    reached, why = start, ""
    for piece in _audio.pieces(_ffmpeg.obtain(url, "audio"), start, seconds):
        try:
            texts.append(transcribe(provider, piece.flac(), code))
        except service.Refusal as refusal:
            if not texts:
                raise
            # The earlier pieces have been paid for, so their text is returned.
            why = f"The next part failed ({refusal.message})"
            break
        reached = piece.end
        if len(texts) == _MOST_PIECES and not piece.is_last:
            why = "More follows"
            break

    heading = f"**Audio transcription of {_sources.name_of(url)}:**"
    said = list(filter(None, texts)) or ["[no speech]"]
    rest = [f"[{why}: call again with start={reached}.]"] if why else []
    return "\n\n".join([heading, *said, *rest])


def _by_openai(provider: Provider, flac: bytes, language: str) -> str:
    # json is the only format that every model has.
    fields = {"model": provider.model, "response_format": "json", "language": language}
    audio = Upload("file", "audio.flac", "audio/flac", flac)
    reply = provider.post_form("/audio/transcriptions", fields, [audio])
    with provider.reading(reply):
        return str.strip(reply["text"])


def _by_gemini(provider: Provider, flac: bytes, language: str) -> str:
    request = _REQUEST + (f" The language's ISO 639 code is {language}." if language else "")
    audio = _gemini.inline("audio/flac", base64.b64encode(flac).decode())
    reply = _gemini.generate(provider, [{"text": request}, audio])
    if reply.finish != "STOP":
        raise service.Refusal(f"Gemini did not finish the transcript: {reply.finish}.")
    return reply.text.strip()
