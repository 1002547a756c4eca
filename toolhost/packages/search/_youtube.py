"""Reads a video's captions. Only the unofficial API of YouTube's own apps gives them to anyone."""

from __future__ import annotations

import json
import re
from html import unescape
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from splox import service

from ._content import Content, short_line
from ._document import Document, read

VIDEO = re.compile(
    r"https?://(?:youtu\.be/|(?:www\.|m\.|music\.)?youtube(?:-nocookie)?\.com/"
    r"(?:watch/?\?(?:[^#&]*&)*v=|shorts/|embed/|live/))([\w-]{11})(?:[/?&#].*)?",
    re.IGNORECASE | re.ASCII,
)
_PLAYER = "https://www.youtube.com/youtubei/v1/player"
_CLIENT = {"clientName": "ANDROID", "clientVersion": "20.10.38"}
_FORMATTING = re.compile(r"</?(b|i|u|font)\b[^<>]*>")
_PARAGRAPH_SECONDS = 30


def read_transcript(address: re.Match[str]) -> Document:
    question = {"context": {"client": _CLIENT}, "videoId": address[1]}
    video = json.loads(read(_PLAYER, post=question).content.text)
    if (state := video["playabilityStatus"])["status"] != "OK":
        raise service.Refusal(f"YouTube says: {state.get('reason', state['status'])}")
    captions = video.get("captions", {}).get("playerCaptionsTracklistRenderer", {})
    if not (tracks := captions.get("captionTracks")):
        raise service.Refusal("the video has no captions.")
    track, details = _best(tracks), video["videoDetails"]
    got = read(track["baseUrl"].replace("&fmt=srv3", ""))
    fields = details["title"], details.get("shortDescription", ""), "", track["languageCode"]
    content = Content("youtube_transcript", _text(got.content.text), *map(short_line, fields))
    return Document(address[0], got.content_type, content)


def _best(tracks: list[dict[str, Any]]) -> dict[str, Any]:
    """Picks a track in the spoken language, preferring one that a person wrote.

    The automatic track shows which language is spoken.
    """
    spoken = {_language(track) for track in tracks if track.get("kind") == "asr"}
    return min(tracks, key=lambda each: (_language(each) not in spoken, each.get("kind") == "asr"))


def _language(track: dict[str, Any]) -> str:
    return str(track["languageCode"]).partition("-")[0]


def _text(xml: str) -> str:
    lines = [
        (int(float(line.attrib["start"])), unescape(_FORMATTING.sub("", line.text)))
        for line in ElementTree.fromstring(xml).iter("text")
        if line.text
    ]
    if not lines:
        raise service.Refusal("YouTube sent empty captions.")
    paragraphs = []
    for _, group in groupby(lines, lambda line: line[0] // _PARAGRAPH_SECONDS):
        starts, texts = zip(*group)
        words = " ".join(texts).split()
        paragraphs.append(f"[{starts[0] // 60}:{starts[0] % 60:02}] {' '.join(words)}")
    return "\n\n".join(paragraphs)
