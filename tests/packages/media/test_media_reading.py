"""What works without a config: PDFs, documents, the frames of a video and parts of an image."""

import base64
import csv
import datetime
import io
import json
import zipfile

import openpyxl
import pytest
from packages.media.samples import (
    BLUE,
    GREEN,
    RED,
    SCAN,
    ffmpeg,
    has_ink,
    lines,
    look,
    pdf,
    run,
    video,
)
from packages.media.servers import Server

WORDS = "Café “déjà vu” costs 5 €"
REPORT = f"---\ntitle: Yearly report\n---\n\n# Results\n\n{WORDS}, **net**.\n"
NOTES = [f"Say it {times} times" for times in range(60)]  # More than a printed page holds.
DECK = "\n\n".join(
    ["# First", f"{WORDS}, **net**", "::: notes", *NOTES, ":::", "# Second", "a | b\n--|--\n1 | 2"]
)


@pytest.fixture
def put(files):
    def write(content, name="sample"):
        (files / name).write_bytes(content)
        return f"/mnt/{name}"

    return write


def printed(box, expression):
    """What Python code in the sandbox gets."""
    code = f"""from tools.media import *
try:
    print({expression})
except RuntimeError as error:
    print("RuntimeError:", error)"""
    return box.sh("python3 -", stdin=code).removesuffix("\n")


def pandoc(markdown, kind):
    return run("pandoc", "-s", "-t", kind, "-o", "-", stdin=markdown.encode())


def saved_as(kind, content, name, files):
    """By LibreOffice."""
    (files / name).write_bytes(content)
    profile = f"-env:UserInstallation=file://{files}/profile"
    run("soffice", profile, "--headless", "--convert-to", kind, name, cwd=files)
    return (files / name).with_suffix(f".{kind}").read_bytes()


def archive(entries):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as opened:
        for name, text in entries.items():
            opened.writestr(name, text)
    return content.getvalue()


def test_only_the_tools_that_need_no_provider_are_there(box):
    catalog = json.loads(box.sh("cat ~/tools/catalog.json"))
    (tools,) = [entry["tools"] for entry in catalog["servers"] if entry["key"] == "media"]
    names = ["crop_image", "describe_video", "extract_frame", "read_document", "read_pdf"]
    assert sorted(tools) == [f"media_{name}" for name in names]
    assert "generate_3d_url" in box.error("media_job", job_id="a")["message"]
    assert "transcribe_" in box.error("media_transcribe_audio", url="a")["message"]
    assert "image_" in box.error("media_generate_image", prompt="a")["message"]
    assert "generate_3d_url" in box.error("media_generate_3d", image="a")["message"]


def test_code_gets_a_caption_for_pages_or_else_their_text(box, server):
    server.pages["/pdf/r%C3%A9sum%C3%A9.v7?key=1"] = pdf(lines(WORDS), lines("Second page"))
    url = f"{server.url}/pdf/r%C3%A9sum%C3%A9.v7?key=1"
    assert printed(box, f"media_read_pdf({url!r}, '1-2')") == "résumé.v7 (2 page(s) rendered)"
    text = f"--- Page 1 ---\n{WORDS}"
    expected = {"text": text, "pages": [1], "total_pages": 2, "truncated": False}
    assert printed(box, f"media_read_pdf({url!r}, '1', text=True)") == str(expected)


def test_pages_are_images_ten_at_a_time_and_by_default_only_the_first(box, put):
    path = put(pdf(lines("Typed"), *[SCAN] * 11), "a.pdf")
    first = box.ok("media_read_pdf", url=path)
    assert (first["caption"], first["pages"]) == ("a.pdf (1 page(s) rendered)", [1])
    assert has_ink(first["images"][0]["data"]) and "text" not in first
    most = box.ok("media_read_pdf", url=path, pages="all")
    assert (len(most["images"]), most["total_pages"], most["next_pages"]) == (10, 12, "11-12")
    assert most["caption"].endswith('rendered). More follows: call again with pages="11-12".')
    assert look(most["images"][9]["data"]) == ((1212, 1568), BLUE)
    assert not box.ok("media_read_pdf", url=path, pages="3-12")["truncated"]


def test_code_gets_a_failure_as_a_runtime_error_with_the_reason(box, server):
    server.pages["/a.png"] = (403, b"", {})
    refused = printed(box, f"media_crop_image('{server.url}/a.png', 0, 0, 1, 1)")
    assert refused.startswith("RuntimeError:")
    assert refused.endswith("failed to download image: URL returned HTTP 403")
    assert "url must use HTTPS protocol" in printed(box, "media_read_pdf('ftp://127.0.0.1/a.pdf')")


def test_the_old_names_are_refused(box):
    assert box.error("media_transcribe", url="a")["kind"] == "unknown_tool"
    assert '"path_or_url" is unknown' in box.error("media_read_pdf", path_or_url="a")["message"]


def test_a_url_follows_the_sandboxes_rules_on_redirects_too(box, server):
    with Server() as other:
        server.pages["/moved"] = (302, b"", {"Location": f"{other.url}/paper"})
        error = box.error("media_read_pdf", url=f"{server.url}/moved")
        assert other.address in error["message"] and other.got == []


def test_pages_are_selected_and_a_long_selection_goes_on(box, put):
    book = pdf(*[lines(f"Leaf {n}") for n in range(1, 61)], title=b"x\nPages:  3\n")
    path = put(book, "-l 'a' \"b\" $(é).pdf")
    some = box.ok("media_read_pdf", url=path, text=True, pages="9, 2-4,3,59-70")
    assert (some["pages"], some["total_pages"]) == ([2, 3, 4, 9, 59, 60], 60)
    assert "--- Page 4 ---\nLeaf 4\n\n--- Page 9 ---\nLeaf 9\n" in some["text"]
    most = box.ok("media_read_pdf", url=path, text=True, pages="1-52,55,58-")
    assert (most["pages"], most["next_pages"]) == (list(range(1, 51)), "51-52,55,58-60")


def test_reading_on_loses_nothing_of_a_very_long_page(box, put):
    words = [f"w{number:05}" for number in range(6000)]
    rows = [" ".join(words[at : at + 30]) for at in range(0, len(words), 30)]
    path = put(pdf(lines("before"), lines(*rows, size=2), lines("after")))
    texts, arguments = [], {}
    for truncated in (True, True, False):
        result = box.ok("media_read_pdf", url=path, text=True, **arguments)
        assert result["truncated"] == truncated and len(result["text"]) < 30_100
        texts.append(result["text"].partition("\n")[2])
        arguments = {"pages": result.get("next_pages"), "offset": result.get("next_offset")}
    assert texts[0] == "before"
    assert (texts[1] + texts[2]).split() == [*words, "---", "Page", "3", "---", "after"]


def test_layout_keeps_a_tables_rows(box, put):
    path = put(pdf(lines("Tea", "Milk") + lines("3", "4", left=300)))
    text = box.ok("media_read_pdf", url=path, layout=True)["text"]
    assert [line.split() for line in text.splitlines()[1:]] == [["Tea", "3"], ["Milk", "4"]]


def test_scanned_pages_come_as_images_five_at_a_time(box, put):
    path = put(pdf(lines("Typed"), *[SCAN] * 6))
    result = box.ok("media_read_pdf", url=path, text=True)
    assert (result["image_pages"], result["next_pages"]) == ([2, 3, 4, 5, 6], "7")
    assert [image["media_type"] for image in result["images"]] == ["image/jpeg"] * 5
    assert look(result["images"][0]["data"]) == ((1212, 1568), BLUE)
    bare = box.ok("media_read_pdf", url=path, images="none")
    assert "images" not in bare and bare["text"].count("No text") == 6
    assert box.ok("media_read_pdf", url=path, pages="1", images="all")["image_pages"] == [1]


def test_an_encrypted_pdf_needs_its_password(box, put, files):
    put(pdf(lines("Hidden")))
    password = "é 'x' $y"
    path = put(run("qpdf", "--encrypt", password, "boss", "256", "--", files / "sample", "-"))
    assert "pass its `password`" in box.error("media_read_pdf", url=path)["message"]
    wrong = box.error("media_read_pdf", url=path, password="-v")
    assert "not its password" in wrong["message"]
    for right in (password, "boss"):
        assert "Hidden" in box.ok("media_read_pdf", url=path, text=True, password=right)["text"]


@pytest.mark.parametrize(
    ("content", "pages", "cause"),
    [
        (b"", "1", "It is empty"),
        (b"<html>Sign in", "1", "not a PDF. It starts with b'<html>Sign in'"),
        (pdf(SCAN)[:90], "1", "damaged"),
        (pdf(SCAN, SCAN), "3", "no page 3: the pages are 1 to 2"),
        (pdf(SCAN), "0", "no page 0"),
        (pdf(SCAN, SCAN), "2-1", "ends before it starts"),
        (pdf(SCAN), "first", "'first' is not like"),
        (pdf(SCAN), "1," * 2000, "more than 2000 characters"),
    ],
    ids=range(8),
)
def test_a_bad_pdf_or_selection_is_explained(box, put, content, pages, cause):
    assert cause in box.error("media_read_pdf", url=put(content), pages=pages)["message"]


@pytest.mark.parametrize("kind", ["docx", "rtf", "xlsx", "pptx"])
def test_a_document_is_shown_as_printed_pages(box, put, kind):
    if kind == "xlsx":
        book = openpyxl.Workbook()
        book.active.append(["First sheet"])
        book.create_sheet("Second").append([WORDS])
        book.save(saved := io.BytesIO())
        content = saved.getvalue()
    else:
        content = pandoc(DECK if kind == "pptx" else "A line.\n\n" * 40, kind)
    result = box.ok("media_read_document", url=put(content, "Été"), pages="all")
    assert (result["caption"], result["format"]) == ("Été (2 page(s) rendered)", kind)
    assert [has_ink(image["data"]) for image in result["images"]] == [True, True]


@pytest.mark.parametrize("kind", ["docx", "odt", "epub", "rtf", "doc"])
def test_a_document_is_told_by_its_content_and_becomes_markdown(box, server, files, kind):
    content = pandoc(REPORT, "docx" if kind == "doc" else kind)
    server.pages["/export"] = saved_as(kind, content, "a.docx", files) if kind == "doc" else content
    result = box.ok("media_read_document", url=f"{server.url}/export", text=kind != "epub")
    assert (result["format"], result["truncated"]) == (kind, False)
    assert f"{WORDS}, **net**." in result["text"] and "Yearly report" in result["text"]


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_each_sheet_becomes_csv(box, put, files, kind):
    book = openpyxl.Workbook()
    book.active.title = "Zoé -> 50%"
    book.active.append([WORDS, 'a,"b"\nc', datetime.date(2024, 2, 29), 1234567.891, "=6*7"])
    book.create_sheet("Alpha").append(["last"])
    book.save(saved := io.BytesIO())
    content = saved.getvalue()
    path = put(content if kind == "xlsx" else saved_as(kind, content, "a.xlsx", files))
    assert list(
        csv.reader(io.StringIO(box.ok("media_read_document", url=path, text=True)["text"]))
    ) == [
        ["--- Sheet Zoé -> 50% ---"],
        [WORDS, 'a,"b"\nc', "2024-02-29", "1234567.891", "42"],
        [],
        ["--- Sheet Alpha ---"],
        ["last"],
    ]


def test_slides_come_with_their_notes(box, put):
    path = put(pandoc(DECK, "pptx"))
    assert box.ok("media_read_document", url=path, text=True)["text"].splitlines() == [
        *["--- Slide 1 ---", "First", f"{WORDS}, net", "Notes:", *NOTES, ""],
        *["--- Slide 2 ---", "Second", "a | b", "1 | 2"],
    ]


def test_a_long_document_is_read_in_whole_lines(box, put):
    paragraphs = [f"Paragraph {number} é" + " word" * 20 for number in range(300)]
    page = "\ufeff" + "".join(f"<p>{paragraph}</p>\r\n" for paragraph in paragraphs)
    path = put(page.encode(), "long.html")
    first = box.ok("media_read_document", url=path)
    rest = box.ok("media_read_document", url=path, offset=first["next_offset"])
    assert first["text"].endswith("\n") and len(first["text"]) <= 30_000 and not rest["truncated"]
    assert (first["text"] + rest["text"]).strip() == "\n\n".join(paragraphs)
    past = box.error("media_read_document", url=path, offset=10**6)
    assert f"there are {first['total_characters']} characters" in past["message"]


def test_a_document_brings_in_nothing_that_it_refers_to(box, put, server):
    page = f'<p>Own text</p><iframe src="{server.url}/frame"></iframe>'
    result = box.ok("media_read_document", url=put(page.encode(), "frame.html"))
    assert "Own text" in result["text"] and server.got == []


def bomb():
    content = bytearray(archive({"word/document.xml": "x"}))
    size = content.index(b"PK\1\2") + 24
    content[size : size + 4] = (2 << 30).to_bytes(4, "little")
    return content


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "It is empty"),
        (b"just words", "none of doc, docx, epub"),
        (pdf(SCAN), "use media_read_pdf"),
        (archive({"word/document.xml": "x" * 100})[:80], "damaged, or cut short"),
        (archive({"word/document.xml": "<"}), "the docx document is damaged"),
        (archive({"xl/workbook.xml": "<"}), "LibreOffice could not open"),
        (archive({"mimetype": "", "META-INF/manifest.xml": "<encryption-data/>"}), "encrypted"),
        (bytes.fromhex("d0cf11e0a1b11ae1") + "EncryptedPackage\0".encode("utf-16-le"), "encrypted"),
        (bomb(), "more than 1 GiB"),
    ],
    ids=range(9),
)
def test_a_bad_document_is_explained(box, put, content, cause):
    path = put(content, "a.docx")
    assert cause in box.error("media_read_document", url=path, text=True)["message"]


def test_a_document_that_has_no_pages_to_show_is_explained(box, put):
    damaged = put(archive({"word/document.xml": "<"}))
    assert "could not open" in box.error("media_read_document", url=damaged)["message"]
    page = put(b"<p>Words", "a.html")
    assert "has no pages" in box.error("media_read_document", url=page, pages="2")["message"]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.gif", "live.webm"])
def test_without_a_vision_model_the_frames_are_shown(box, put, files, name):
    if name == "live.webm":  # Written to a pipe, it has no duration and no index.
        put(video("-c:v", "libvpx", "-pix_fmt", "yuv420p", "-f", "webm", "-"), name)
    else:
        video("-g", "25", "-sc_threshold", "0", files / name)
    result = box.ok("media_describe_video", url=f"/mnt/{name}", frames=3, end=5.7)
    assert (result["duration"], result["times"]) == (6, [0.9, 2.8, 4.7])
    seen = [look(image["data"]) for image in result["images"]]
    assert seen == [((64, 48), colour) for colour in (RED, GREEN, BLUE)]
    assert result["caption"].endswith(f"{name} lasts 6 s. The frames are at 0.9, 2.8, 4.7 s.")


@pytest.mark.parametrize("name", ["b.mov", "b.avi"])
def test_the_frame_that_is_on_the_screen_at_a_moment_is_shown(box, files, name):
    video(files / name)
    for second, colour in (0, RED), (1.99, RED), (2, GREEN), (6, BLUE):
        result = box.ok("media_extract_frame", url=f"/mnt/{name}", timestamp=second)
        assert look(result["images"][0]["data"]) == ((64, 48), colour), second
    assert printed(box, f"media_extract_frame('/mnt/{name}', 2.5)") == (
        f"Frame at 2.5 s of {name} (64x48px)"
    )
    late = box.error("media_extract_frame", url=f"/mnt/{name}", timestamp=6.5)
    assert "past the video's end, at 6 s" in late["message"]


def test_a_youtube_link_is_no_file(box):
    link = "https://youtu.be/abcdefghijk"
    assert "Only media_describe_video" in box.error("media_extract_frame", url=link)["message"]
    assert "only Gemini" in box.error("media_describe_video", url=link)["message"]


def test_a_part_of_a_video_has_each_frame_once_and_large_ones_shrink(box, files):
    video("-vf", "fps=1,scale=1280:720,setsar=2", "-preset", "ultrafast", files / "wide.mkv")
    result = box.ok("media_describe_video", url="/mnt/wide.mkv", start=4, end=99)
    assert result["times"] == [4, 5] and look(result["images"][1]["data"]) == ((1024, 288), BLUE)
    late = box.error("media_describe_video", url="/mnt/wide.mkv", start=7)
    assert "past the video's end, at 6 s" in late["message"]


@pytest.mark.parametrize(
    "playlist",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nURL/a.ts\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile file\n",
        '<MPD profiles="urn:mpeg:dash:profile:isoff-on-demand:2011"><BaseURL>URL</BaseURL></MPD>',
    ],
    ids=["hls", "concat", "dash"],
)
def test_a_playlist_is_not_followed(box, put, server, playlist):
    path = put(playlist.replace("URL/", f"{server.url}/").encode(), "list.mp4")
    assert "playlist" in box.error("media_describe_video", url=path)["message"]
    assert server.got == []


def test_a_file_without_video_is_explained(box, put):
    sound = put(ffmpeg("-f", "lavfi", "-i", "sine=d=1", "-f", "wav", "-"))
    assert "has no video" in box.error("media_describe_video", url=sound)["message"]
    assert "not media" in box.error("media_describe_video", url=put(b"words"))["message"]


def halves(width, height, codec):
    """Red on the left and blue on the right."""
    source = f"color=red:{width}x{height},format=rgb24,drawbox=x=iw/2:color=blue:t=fill"
    return ffmpeg(
        "-f", "lavfi", "-i", source, "-c:v", codec, "-frames:v", "1", "-f", "image2pipe", "-"
    )


def test_a_part_of_an_image_is_shown(box, put):
    path = put(halves(2000, 1000, "png"))
    assert printed(box, f"media_crop_image({path!r}, 0.1, 0.25, 0.45, 0.5)") == (
        "Cropped to (0.10,0.25)-(0.45,0.50): 700x250px (original 2000x1000px)"
    )
    for box_of, seen in [
        (dict(x1=0.5, y1=0, x2=0.75, y2=0.1), ((500, 100), BLUE)),
        (dict(x1=0.4995, y1=0.9999, x2=0.4996, y2=1), ((1, 1), RED)),
        (dict(x1=0, y1=0, x2=1, y2=1), ((1568, 784), RED)),
    ]:
        assert look(box.ok("media_crop_image", url=path, **box_of)["images"][0]["data"]) == seen


def test_a_photograph_is_cropped_as_people_see_it(box):
    turned_clockwise = bytes.fromhex(
        "ffe1 0022 457869660000 4d4d002a00000008 0001 011200030000000100060000 00000000"
    )
    jpeg = halves(64, 32, "mjpeg")
    data = base64.b64encode(jpeg[:2] + turned_clockwise + jpeg[2:]).decode()
    url = f"data:image/jpeg;base64,{data}"
    result = box.ok("media_crop_image", url=url, x1=0, y1=0.75, x2=1, y2=1)
    assert result["caption"].endswith("32x16px (original 32x64px)")
    assert look(result["images"][0]["data"]) == ((32, 16), BLUE)


def test_a_bad_image_or_part_is_explained(box, put):
    whole = dict(x1=0, y1=0, x2=1, y2=1)
    for arguments, cause in [
        (dict(whole, url="a", x1=1), "x2 must be greater than x1"),
        (dict(whole, url="a", y2=200), "y2"),
        (dict(whole, url=put(b"<html>", "a.png")), "not media"),
        (dict(whole, url=put(halves(64, 32, "png")[:60], "cut.png")), "damaged"),
        (dict(whole, url="data:image/png;base64,?"), "not valid base64"),
    ]:
        assert cause in box.error("media_crop_image", **arguments)["message"]
