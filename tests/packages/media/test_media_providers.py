"""Transcription, images, descriptions and 3D models, against mocks of the providers."""

import base64
import random
import re

import pytest
from node import Node
from packages.media.samples import BLUE, GREEN, RED, ffmpeg, glb, look, picture, video
from packages.media.servers import KEY, candidate, failure

OPENAI = "openai-responses"
TEXT = 'Un café,\r\n"s\'il vous plaît" \ufeff--'
SECOND = 32_000
HEADING = "**Audio transcription of {}:**\n\n"
WATCH = "https://www.youtube.com/watch?v=abcde-ghi_k"


@pytest.fixture(scope="module", autouse=True)
def samples(files):
    video("-f", "lavfi", "-i", "sine=d=6", "-ac", "2", files / "clip.mp4")
    video(files / "mute.mp4")
    (files / "red.png").write_bytes(picture(RED))


@pytest.fixture(scope="module")
def talk(files):
    """The samples of talk.wav: noise for 320 s, with a pause in second 290."""
    noise = random.Random(1).randbytes
    sound = noise(290 * SECOND) + bytes(SECOND) + noise(29 * SECOND)
    ffmpeg("-f", "s16le", "-ar", "16000", "-i", "-", files / "talk.wav", stdin=sound)
    return sound


def heard(flac):
    return ffmpeg("-i", "-", "-f", "s16le", "-", stdin=flac)


def encoded(content):
    return base64.b64encode(content).decode()


def drawn(content, **more):
    return {"created": 1, "data": [{"b64_json": encoded(content), **more}]}


def next_start(transcript):
    return float(re.search(r"call again with start=([\d.]+)\.\]$", transcript)[1])


def finished(model):
    return {"status": "completed", "model_base64": encoded(model)}


def saved(box, path):
    return box.exec("cat", path).stdout


def test_a_part_of_a_videos_sound_is_transcribed(box_with, server):
    server.replies = [{"text": f" {TEXT} "}]
    result = box_with("openai-chat").ok(
        "media_transcribe_audio", url="/mnt/clip.mp4", language="French", start=1, end=3.5
    )
    assert result == HEADING.format("clip.mp4") + TEXT
    (asked,) = server.asked
    assert asked["path"] == "/v1/audio/transcriptions?api-version=1"
    assert (asked["model"], asked["language"]) == (b"hears", b"fr")
    assert len(heard(asked["file"])) == 2.5 * SECOND


def test_a_long_recording_is_cut_at_a_pause_and_nothing_is_lost(box_with, server, talk):
    server.replies = [candidate({"text": "Hm", "thought": True}, {"text": t}) for t in ("A", "B")]
    result = box_with("gemini").ok("media_transcribe_audio", url="/mnt/talk.wav")
    assert result == HEADING.format("talk.wav") + "A\n\nB"
    first, second = [heard(asked["parts"][1]) for asked in server.asked]
    assert 290 < len(first) / SECOND < 291 and first + second == talk


def test_what_was_transcribed_survives_a_later_failure(box_with, server, talk):
    server.replies = [{"text": "A"}, failure(500, "The server had an error"), {"text": "B"}]
    box = box_with(OPENAI)
    first = box.ok("media_transcribe_audio", url="/mnt/talk.wav")
    assert "\n\nA\n\n[" in first and "500: The server had an error" in first
    rest = box.ok("media_transcribe_audio", url="/mnt/talk.wav", start=next_start(first))
    assert rest == HEADING.format("talk.wav") + "B"
    assert heard(server.asked[0]["file"]) + heard(server.asked[2]["file"]) == talk


def test_a_call_transcribes_twelve_pieces(box_with, server, files):
    ffmpeg("-f", "lavfi", "-i", "anullsrc=r=16000:cl=mono:n=16000:d=3700", files / "hour.flac")
    server.replies = [{"text": ""}] * 12
    result = box_with(OPENAI).ok("media_transcribe_audio", url="/mnt/hour.flac")
    assert "[no speech]" in result and 3360 < next_start(result) <= 3600 and not server.replies


@pytest.mark.parametrize(
    ("language", "code"), [("es-MX", b"es"), ("Swiss German", b"de"), ("", None)]
)
def test_a_language_is_given_by_name_or_code(box_with, server, language, code):
    server.replies = [{"text": "A"}]
    box_with(OPENAI).ok("media_transcribe_audio", url="/mnt/clip.mp4", language=language)
    assert server.asked[0].get("language") == code


def test_a_transcript_that_gemini_cut_short_is_an_error(box_with, server):
    server.replies = [candidate({"text": "Half"}, finish="MAX_TOKENS")]
    error = box_with("gemini").error("media_transcribe_audio", url="/mnt/clip.mp4")
    assert "MAX_TOKENS" in error["message"]


@pytest.mark.parametrize(
    ("api", "size", "note"), [(OPENAI, "1536x1024", ""), ("openai-chat", "1792x1024", "Redder")]
)
def test_an_image_is_saved_and_shown(box_with, server, api, size, note):
    box, png = box_with(api), picture(RED)
    server.replies = [drawn(png, revised_prompt=note or None)]
    result = box.ok("media_generate_image", prompt=TEXT, shape="landscape")
    assert (server.asked[0]["prompt"], server.asked[0]["size"]) == (TEXT, size)
    assert result["path"].startswith("/home/user/media/") and result["path"].endswith(".png")
    assert (saved(box, result["path"]), result["note"]) == (png, note)
    assert result["images"] == [{"media_type": "image/png", "data": encoded(png)}]


def test_geminis_final_image_is_saved_in_the_format_of_the_path(box_with, server):
    draft, final = [
        {"inlineData": {"mimeType": "image/jpeg", "data": encoded(picture(colour, "mjpeg"))}}
        for colour in (RED, BLUE)
    ]
    server.replies = [candidate({"text": "Here"}, final, {**draft, "thought": True})]
    box = box_with("gemini")
    result = box.ok("media_generate_image", prompt="Sky", path="art/é b.png", shape="portrait")
    assert (result["path"], result["note"]) == ("/home/user/art/é b.png", "Here")
    content = saved(box, result["path"])
    assert content.startswith(b"\x89PNG") and look(content) == ((16, 16), BLUE)
    (asked,) = server.asked
    assert asked["path"] == "/v1beta/models/gemini-image:generateContent"
    assert asked["imageConfig"] == {"aspectRatio": "2:3"} and "IMAGE" in asked["responseModalities"]


def test_several_images_are_made_and_survive_a_later_failure(box_with, server):
    box, pictures = box_with(OPENAI), [picture(RED), picture(GREEN)]
    server.replies = [*map(drawn, pictures), failure(400, "No credit")]
    result = box.ok("media_generate_image", prompt="Flags", size="4K", count=4, path="f.png")
    assert result["paths"] == ["/home/user/f.png", "/home/user/f-2.png"]
    assert [saved(box, path) for path in result["paths"]] == pictures and len(result["images"]) == 2
    assert "Only 2 of 4" in result["message"] and "No credit" in result["message"]
    assert [asked["size"] for asked in server.asked] == ["2880x2880"] * 3


def test_images_are_edited(box_with, server):
    jpeg = picture(GREEN, "mjpeg")
    server.replies = [drawn(picture(BLUE))]
    given = ["/mnt/red.png", f"data:image/jpeg;base64,{encoded(jpeg)}"]
    box_with(OPENAI).ok("media_generate_image", prompt=TEXT, images=given, size="1280x720")
    (asked,) = server.asked
    assert (asked["path"], asked["prompt"], asked["size"]) == ("/v1/images/edits", TEXT, "1280x720")
    assert asked["images"] == [picture(RED), jpeg]


def test_gemini_gets_references_and_seeds_and_its_image_is_cut_to_the_size(box_with, server):
    image = {"inlineData": {"mimeType": "image/png", "data": encoded(picture(BLUE))}}
    server.replies = [candidate(image)] * 2
    result = box_with("gemini").ok(
        "media_generate_image",
        prompt="Blue",
        images=["/mnt/red.png"],
        size="1601x901",
        seed=7,
        count=2,
    )
    assert [asked["seed"] for asked in server.asked] == [7, 8]
    assert server.asked[0]["parts"] == [picture(RED), "Blue"]
    assert server.asked[0]["imageConfig"] == {"aspectRatio": "16:9", "imageSize": "2K"}
    assert look(saved(box_with("gemini"), result["path"])) == ((1601, 901), BLUE)


def test_an_image_too_large_for_a_model_is_saved_whole_and_shown_smaller(box_with, server):
    raw = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "2000x700", "-i", "-")
    noise = random.Random(1).randbytes(2000 * 700 * 3)
    png = ffmpeg(*raw, "-c:v", "png", "-f", "image2pipe", "-", stdin=noise)
    server.replies = [drawn(png)]
    result = box_with(OPENAI).ok("media_generate_image", prompt="Noise")
    assert saved(box_with(OPENAI), result["path"]) == png
    assert look(result["images"][0]["data"])[0] == (1568, 548)


def test_a_busy_provider_is_asked_again(box_with, server):
    server.replies = [failure(429, "Slow down", Retry_After="0"), drawn(picture(RED))]
    assert box_with(OPENAI).ok("media_generate_image", prompt="Red")["bytes"] == len(picture(RED))


@pytest.mark.parametrize(
    ("api", "replies", "cause"),
    [
        (OPENAI, [failure(400, "Rejected by the safety system")], "400: Rejected by the safety"),
        (OPENAI, [failure(401, f"Incorrect API key: {KEY}")], "401: Incorrect API key"),
        (OPENAI, [failure(503, "Overloaded", Retry_After="0")] * 3, "503: Overloaded"),
        (OPENAI, [failure(429, "Limit.", Retry_After="90")], "Try again in 90 s"),
        (OPENAI, [(404, b"Not Found", {})], "It has no /images/generations, or no model"),
        (OPENAI, [failure(200, "Upstream is down")], "failed: Upstream is down"),
        (OPENAI, [{"data": []}], 'not of its API: {"data": []}'),
        (OPENAI, [b"<html>"], "not JSON"),
        (OPENAI, [drawn(b"<svg>")], "no PNG, JPEG or WebP"),
        ("gemini", [{"promptFeedback": {"blockReason": "SAFETY"}}], "blocked the request: SAFETY"),
        ("gemini", [candidate({"text": "I cannot"})], "no image (STOP). I cannot"),
        ("gemini", [{"candidates": [{"finishReason": "IMAGE_SAFETY"}]}], "IMAGE_SAFETY"),
    ],
    ids=range(12),
)
def test_a_providers_failure_is_explained(box_with, server, api, replies, cause):
    server.replies = list(replies)
    message = box_with(api).error("media_generate_image", prompt="Red")["message"]
    assert cause in message and KEY not in message and not server.replies


def test_an_api_without_the_endpoint_is_named(box_with):
    box = box_with("anthropic")
    message = box.error("media_transcribe_audio", url="/mnt/clip.mp4")["message"]
    assert '"anthropic" has no transcription' in message and "transcribe_provider" in message
    assert "has no image generation" in box.error("media_generate_image", prompt="Red")["message"]


def test_a_vision_provider_needs_a_model(server):
    config = f"""
        [providers.mock]
        api = "openai-chat"
        base_url = "{server.url}/v1"
        [packages.media]
        vision_provider = "mock"
    """
    with Node(config) as node:
        error = node.sandbox().error("media_describe_video", url="a.mp4")
    assert "needs vision_model" in error["message"]


DESCRIPTIONS = {
    "openai-chat": {"choices": [{"message": {"content": TEXT}, "finish_reason": "stop"}]},
    "openai-responses": {
        "status": "completed",
        "error": None,
        "incomplete_details": None,
        "output": [
            {"type": "reasoning", "summary": []},
            {"type": "message", "content": [{"type": "output_text", "text": TEXT}]},
        ],
    },
    "anthropic": {
        "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": TEXT}],
        "stop_reason": "end_turn",
    },
    "gemini": candidate({"text": "Hm", "thought": True}, {"text": TEXT}),
}


@pytest.mark.parametrize("api", DESCRIPTIONS)
def test_a_vision_model_gets_the_frames_with_their_times(box_with, server, api):
    server.replies = [DESCRIPTIONS[api]]
    result = box_with(api).ok(
        "media_describe_video", url="/mnt/clip.mp4", prompt=TEXT, frames=2, start=2
    )
    assert result == f"{TEXT}\n\n[clip.mp4 lasts 6 s. The frames are at 3, 5 s.]"
    (asked,) = server.asked
    assert asked.get("model") == "sees" or "/models/sees:" in asked["path"]
    parts = [part if isinstance(part, str) else look(part)[1] for part in asked["parts"]]
    assert parts == ["The video's frame at 3 s:", GREEN, "The video's frame at 5 s:", BLUE, TEXT]


def test_a_refused_or_unfinished_description_says_so(box_with, server):
    server.replies = [
        {"choices": [{"message": {"content": None, "refusal": "No."}, "finish_reason": "stop"}]},
        {"choices": [{"message": {"content": "It is"}, "finish_reason": "length"}]},
    ]
    box, arguments = box_with("openai-chat"), {"url": "/mnt/clip.mp4", "frames": 1}
    assert "no description: No." in box.error("media_describe_video", **arguments)["message"]
    description = box.ok("media_describe_video", **arguments)
    assert description.startswith("It is\n[The model stopped early: length]")


def test_gemini_watches_a_youtube_link_itself(box_with, server):
    server.replies = [candidate({"text": TEXT})] * 2
    box, short = box_with("gemini"), "https://youtu.be/abcde-ghi_k?si=secret"
    assert box.ok("media_describe_video", url=short, prompt="Who?") == TEXT
    box.ok("media_describe_video", url=WATCH.replace("?", "?t=1&"), start=2, end=7.5)
    assert server.asked[0]["parts"] == [{"fileData": {"fileUri": WATCH}}, "Who?"]
    part = {"startOffset": "2.000s", "endOffset": "7.500s"}
    assert server.asked[1]["parts"][0] == {"fileData": {"fileUri": WATCH}, "videoMetadata": part}
    assert "only Gemini" in box_with(OPENAI).error("media_describe_video", url=WATCH)["message"]


def test_a_3d_model_is_made_from_an_image_and_waited_for(box_with, server):
    box, model = box_with(OPENAI), glb()
    server.replies = [
        {"uid": "u/1"},
        {"status": "processing"},
        finished(model[:50]),
        finished(model),
    ]
    result = box.ok(
        "media_generate_3d", image="/mnt/red.png", path="a.glb", geometry_only=True, seed=7
    )
    assert result.pop("job_id") and saved(box, "a.glb") == model
    assert result == {"status": "completed", "path": "/home/user/a.glb", "bytes": 276, "faces": 1}
    assert server.asked == [{"path": "/send", "image": picture(RED), "texture": False, "seed": 7}]
    assert server.got == ["/status/u%2F1"] * 3


def test_a_later_run_collects_a_model_and_learns_what_the_server_left_undone(box_with, server):
    box = box_with(OPENAI)
    server.replies = [drawn(picture(GREEN)), {"uid": "u"}, *[{"status": "texturing"}] * 2]
    started = box.ok("media_generate_3d", prompt="A cup", face_count=40_000, pbr=True, wait=0)
    job_id = started["job_id"]
    assert started == box.ok("media_job", job_id=job_id, wait=0)
    assert started == {"status": "processing", "job_id": job_id}
    drawing, sent = server.asked
    assert drawing["prompt"].endswith("A cup")
    assert (sent["image"], sent["texture"], sent["face_count"]) == (picture(GREEN), True, 40_000)

    server.replies = [finished(glb(50_000))]
    result = box.ok("media_job", "--run", "later", job_id=job_id)
    assert saved(box, result["path"]) == glb(50_000)
    assert "did not reduce" in result["message"] and "no PBR maps" in result["message"]
    assert "has no job-" in box.node.sandbox().error("media_job", job_id=job_id)["message"]


def test_a_job_that_fails_says_why_and_keeps_its_id(box_with, server):
    box = box_with(OPENAI)
    server.replies = [{"uid": "u"}, (502, b"Bad gateway", {})]
    message = box.error("media_generate_3d", image="/mnt/red.png")["message"]
    job_id = re.search(r'answered 502.*media_job\("(.*)"\)', message)[1]
    box.sh(f"""sed -i 's/"started": [0-9.]*/"started": 1/' .cache/splox/media-jobs/{job_id}.json""")
    for reply, cause in [
        (finished(b"<html>A page"), "no binary glTF"),
        ({"status": "error", "message": "No memory"}, "No memory"),
        ({"status": "processing"}, "in 30 minutes, so it has probably failed"),
    ]:
        server.replies = [reply]
        assert cause in box.error("media_job", job_id=job_id, wait=0)["message"]


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("transcribe_audio", {"url": "/mnt/mute.mp4"}, "has no sound"),
        ("transcribe_audio", {"url": "/mnt/clip.mp4", "start": 60}, "from second 60 on"),
        ("transcribe_audio", {"url": "a", "start": 2, "end": 1}, "end must be after start"),
        ("transcribe_audio", {"url": "a", "language": "en\r\n--"}, "is not known"),
        ("describe_video", {"url": "a", "prompt": " "}, "prompt must have"),
        ("generate_image", {"prompt": "x" * 32_001}, "1 to 32,000 characters"),
        ("generate_image", {"prompt": "Red", "path": "a.txt"}, "must end in .png"),
        ("generate_image", {"prompt": "Red", "size": "8K"}, "size must be"),
        ("generate_image", {"prompt": "Red", "size": "640x480", "shape": "square"}, "own shape"),
        ("generate_image", {"prompt": "Red", "count": 5}, "count"),
        ("generate_image", {"prompt": "Red", "images": ["a"] * 10}, "at most 9"),
        ("generate_image", {"prompt": "Red", "images": ["a"], "size": "4K"}, "does not go with"),
        ("generate_image", {"prompt": "Red", "seed": 1}, "has no seed"),
        ("generate_3d", {}, "either prompt or image"),
        ("generate_3d", {"prompt": "/mnt/red.png"}, "Pass that as `image`"),
        ("generate_3d", {"prompt": "A cup", "face_count": 39_999}, "40000"),
        ("generate_3d", {"prompt": "A cup", "texture": True}, '"texture" is unknown'),
        ("generate_3d", {"image": "a", "extra_views": {"left": "b"}}, "takes one photograph"),
        ("job", {"job_id": "../../a"}, "is no job_id"),
        ("job", {"job_id": "job-0123456789ab"}, "this sandbox has no job-0123456789ab"),
        ("generate_3d", {"image": "/mnt/clip.mp4"}, "not a PNG, JPEG or WebP"),
        ("generate_3d", {"image": "/mnt/red.png", "path": "a.obj"}, "must end in .glb"),
    ],
    ids=range(22),
)
def test_bad_arguments_reach_no_provider(box_with, server, tool, arguments, cause):
    error = box_with(OPENAI).error(f"media_{tool}", **arguments)
    assert error["kind"] == "invalid_arguments" and cause in error["message"] and not server.asked
