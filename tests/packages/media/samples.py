"""Makes the files that the media tests read, and looks into those that they get."""

import base64
import json
import struct
import subprocess

RED, GREEN, BLUE = (255, 0, 0), (0, 255, 0), (0, 0, 255)
# One pixel that covers the page.
SCAN = b"612 0 0 792 0 0 cm BI /W 1 /H 1 /CS /RGB /BPC 8 /F /AHx ID 0000ff> EI"


def run(*argv, stdin=b"", **options):
    return subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, check=True, **options).stdout


def ffmpeg(*arguments, stdin=b""):
    return run("ffmpeg", "-v", "error", "-y", *arguments, stdin=stdin)


def lines(*texts, size=12, left=50):
    """What draws those lines on a page of a PDF."""
    shown = b"".join(b"<%s> '" % text.encode("cp1252").hex().encode() for text in texts)
    return b"BT /F %d Tf %d TL %d 780 Td %s ET " % (size, size + 1, left, shown)


def pdf(*pages, title=b""):
    kids = b" ".join(b"%d 0 R" % (5 + 2 * index) for index in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [%s] /Count %d /MediaBox [0 0 612 792] >>" % (kids, len(pages)),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        b"<< /Title (%s) >>" % title,
    ]
    for page in pages:
        rest = b"/Resources << /Font << /F 3 0 R >> >> /Contents %d 0 R" % (len(objects) + 2)
        objects.append(b"<< /Type /Page /Parent 2 0 R %s >>" % rest)
        objects.append(b"<< /Length %d >>\nstream\n%s\nendstream" % (len(page), page))
    file, table = b"%PDF-1.4\n", b"0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    trailer = b"trailer\n<< /Size %d /Root 1 0 R /Info 4 0 R >>" % size
    return file + b"xref\n0 %d\n%s%s\nstartxref\n%d\n%%%%EOF\n" % (size, table, trailer, len(file))


def picture(colour, codec="png"):
    raw = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "16x16", "-i", "-")
    return ffmpeg(*raw, "-c:v", codec, "-f", "image2pipe", "-", stdin=bytes(colour) * 256)


def video(*options):
    """Two seconds each of red, green and blue, written as ffmpeg's options say."""
    frames = b"".join(bytes(colour) * 64 * 48 * 20 for colour in (RED, GREEN, BLUE))
    raw = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "64x48", "-r", "10", "-i", "-")
    return ffmpeg(*raw, *options, stdin=frames)


def look(image):
    """The size and the nearest pure colour of a picture, in bytes or base64."""
    data = base64.b64decode(image) if isinstance(image, str) else image
    _, size, _, pixels = ffmpeg(
        "-i", "-", "-c:v", "ppm", "-pix_fmt", "rgb24", "-f", "image2pipe", "-", stdin=data
    ).split(b"\n", 3)
    return tuple(map(int, size.split())), tuple(255 * (value > 127) for value in pixels[:3])


def has_ink(image):
    """Whether a white page, in base64, has something dark on it."""
    grey = ffmpeg(
        "-i", "-", "-pix_fmt", "gray", "-f", "rawvideo", "-", stdin=base64.b64decode(image)
    )
    return min(grey) < 100 and max(grey) > 200


def glb(faces=1):
    scene = {
        "asset": {"version": "2.0"},
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
        "accessors": [{"count": 3}, {"count": 3 * faces}],
    }
    text = json.dumps(scene).encode().ljust(256)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text
