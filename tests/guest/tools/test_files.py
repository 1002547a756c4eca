"""compute_read_file, compute_write_file, compute_edit and compute_view."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))


def put(box, path, data):
    box.node.cli("exec", "-i", "-s", box.name, "--", "tee", path, stdin=data)


def get(box, path):
    return box.exec("cat", path).stdout


def test_a_cut_read_says_where_to_go_on(box):
    box.sh("seq 2500 > numbers")
    first = box.ok("compute_read_file", path="numbers")
    assert (first["total_lines"], first["truncated"], first["next_offset"]) == (2500, True, 2001)
    assert "start_line=2001" in first["message"]
    rest = box.ok("compute_read_file", path="~/numbers", start_line=2001)
    assert (first["content"] + rest["content"]).encode() == get(box, "numbers")
    assert not rest["truncated"]
    assert "past the end" in box.ok("compute_read_file", path="numbers", start_line=2501)["message"]


def test_a_read_is_bounded_by_lines_and_by_size_which_caps_at_32_kib(box):
    box.sh("for n in $(seq 100); do printf '%01023d\\n' $n; done > kilos")

    def lines(**bounds):
        read = box.ok("compute_read_file", path="kilos", **bounds)
        return [int(line) for line in read["content"].splitlines()]

    assert lines(start_line=7, num_lines=2) == [7, 8]
    assert lines(start_line=7, max_kb=3) == [7, 8, 9]
    assert lines() == lines(max_kb=1000) == list(range(1, 33))


def test_a_line_larger_than_memory_is_read_in_pieces(sandbox):
    box = sandbox("--memory", "32M")
    box.sh("head -c 48M /dev/zero | tr '\\0' x | dd of=wide bs=1M iflag=fullblock oflag=direct")
    box.sh("printf 'end\\nlast' >> wide")
    first = box.ok("compute_read_file", path="wide")
    assert (first["content"], first["total_lines"]) == ("x" * 32768, 2)
    assert "start_line=1 and column=32769" in first["message"]
    assert box.ok("compute_read_file", path="wide", column=48 << 20)["content"] == "xend\nlast"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_marked_file_reads_and_edits_like_a_plain_one(box, encoding):
    text = "😀" * 17000 + "\r\naño\r\nend"  # In UTF-16, a pair lies across two chunks.
    put(box, "marked", ("\ufeff" + text).encode(encoding))
    first = box.ok("compute_read_file", path="marked")
    second = box.ok("compute_read_file", path="marked", column=first["next_column"])
    rest = box.ok("compute_read_file", path="marked", column=second["next_column"])
    assert first["content"] + second["content"] + rest["content"] == text
    box.ok("compute_edit", path="marked", old_string="año\nend", new_string="día\n😀\nend")
    assert get(box, "marked") == ("\ufeff" + text.replace("año", "día\r\n😀")).encode(encoding)


def test_files_that_claim_to_be_empty_are_read(box):
    assert box.ok("compute_read_file", path="/proc/meminfo")["content"].startswith("MemTotal")
    box.ok("compute_write_file", path="empty", content="")
    empty = {"content": "", "total_lines": 0, "truncated": False}
    assert box.ok("compute_read_file", path="empty") == empty


def test_an_image_is_returned_and_other_binary_files_are_refused(box):
    put(box, "picture", PNG)
    [image] = box.ok("compute_read_file", path="picture")["images"]
    assert (image["media_type"], base64.b64decode(image["data"])) == ("image/png", PNG)
    box.sh("truncate -s 4M picture; truncate -s 1T hole")
    assert "smaller copy" in box.error("compute_read_file", path="picture")["message"]
    assert "binary" in box.error("compute_read_file", path="hole")["message"]
    assert (
        "64 MiB"
        in box.error("compute_edit", path="hole", old_string="a", new_string="b")["message"]
    )


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("png", PNG),
        ("jpeg", b"\xff\xd8\xff\xe0\0\x10JFIF\0"),
        ("gif", b"GIF89a\1\0\1\0"),
        ("webp", b"RIFF\x1a\0\0\0WEBPVP8L"),
    ],
)
def test_a_view_has_a_caption_and_goes_by_content_not_by_name(box, kind, data):
    put(box, "vué.txt", data)
    assert box.ok("compute_view", path="~/vué.txt") == {
        "caption": f"vué.txt (image/{kind}, {len(data)} bytes)",
        "images": [{"media_type": f"image/{kind}", "data": base64.b64encode(data).decode()}],
    }


def test_a_view_takes_the_most_that_a_model_does_and_says_what_to_do_with_the_rest(box):
    put(box, "large", PNG)
    box.sh("truncate -s 3750000 large; echo GIF89 is a format > words")
    assert len(box.ok("compute_view", path="large")["images"][0]["data"]) == 5_000_000
    box.sh("echo >> large")
    refusal = box.error("compute_view", path="large")["message"]
    assert "3750001 bytes) was not shown" in refusal and "smaller copy" in refusal
    assert "compute_read_file" in box.error("compute_view", path="words")["message"]


@pytest.mark.parametrize("path", ["fifo", "/dev/zero", "/tmp"])
def test_only_regular_files_are_opened(box, path):
    box.sh("test -p fifo || mkfifo fifo")
    calls = {
        "read_file": {},
        "write_file": {"content": "x"},
        "edit": {"old_string": "a", "new_string": "b"},
    }
    for tool, arguments in {**calls, "view": {}}.items():
        error = box.error(f"compute_{tool}", path=path, **arguments)
        assert "not a regular file" in error["message"]


def test_a_file_keeps_its_identity_mode_and_owner_through_links(box):
    box.sh("echo one > real; chown root:user real; chmod 775 real", user="root", cwd="/home/user")
    box.sh("ln real hard; ln -s real soft; ln -s absent dangling; echo > suid; chmod 4755 suid")
    identity = "stat -c '%i %a %U %G %F' real hard soft suid"
    before = box.sh(identity)
    box.ok("compute_write_file", path="soft", content="two and more\n")
    box.ok("compute_edit", path="hard", old_string=" and more", new_string="")
    box.ok("compute_write_file", path="suid", content="x")
    assert (box.sh(identity), box.sh("cat real")) == (before, "two\n")
    assert box.ok("compute_write_file", path="dangling", content="ñ") == {
        "bytes": 2,
        "created": True,
    }
    assert box.sh("cat absent") == "ñ"


def test_new_files_are_the_users_and_protected_ones_stay(box):
    box.ok("compute_write_file", path="a/b/año 1.txt", content="x")
    assert box.sh("stat -c '%U:%G %a' a/b a/b/*") == "user:user 755\nuser:user 644\n"
    error = box.error("compute_write_file", path="/etc/passwd", content="")
    assert "Permission denied" in error["message"]


def test_a_full_disk_leaves_everything_as_it_was(sandbox):
    box = sandbox("--disk", "32M")
    box.sh("echo keep this > old; ln old twin; cat /dev/zero > fill; sync; ! cat /dev/zero >> fill")
    listing = box.sh("ls -AR")
    big = "y" * 2_000_000
    for tool, arguments in [
        ("compute_write_file", {"path": "old", "content": big}),
        ("compute_write_file", {"path": "new", "content": big}),
        ("compute_write_file", {"path": "dir/new", "content": big}),
        ("compute_edit", {"path": "twin", "old_string": "keep", "new_string": big}),
    ]:
        assert "No space" in box.error(tool, **arguments)["message"]
        assert (box.sh("ls -AR"), box.sh("cat old")) == (listing, "keep this\n")
    box.ok("compute_edit", path="old", old_string="keep", new_string="kept")


def test_concurrent_edits_lose_none(box):
    padding = "-" * 2_000_000
    put(box, "shared", "".join(f"<{n}>" for n in range(24)).encode() + padding.encode())

    def edit(n):
        box.ok("compute_edit", path="shared", old_string=f"<{n}>", new_string=f"[done {n}]")

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(edit, range(24)))
    assert get(box, "shared").decode() == "".join(f"[done {n}]" for n in range(24)) + padding


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"caf\xe9 = 1\n\x80", "= 1", "= 2", b"caf\xe9 = 2\n\x80"),
        (b"a\r\nb\nc\r\nd", "a\nb\nc\nd", "A\nB\nC\nD", b"A\r\nB\nC\r\nD"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "a", "x\r\ny", b"x\r\ny\r\nb\r\n"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
    ],
)
def test_an_edit_keeps_other_bytes_and_follows_the_line_ends(box, before, old, new, after):
    put(box, "edited", before)
    assert (
        box.ok("compute_edit", path="edited", old_string=old, new_string=new)["replacements"] == 1
    )
    assert get(box, "edited") == after


@pytest.mark.parametrize(
    ("greeting", "encoding"), [("Grüße", "cp1252"), ("Привет", "cp1251"), ("你好，世界", "gbk")]
)
def test_a_file_in_a_legacy_encoding_gets_no_second_one_and_loses_no_letter(
    box, greeting, encoding
):
    before = f"greeting={greeting}\nfarewell=TODO\nend\n".encode(encoding)
    put(box, "legacy", before)
    read = box.ok("compute_read_file", path="legacy")["content"]
    for tool, arguments in [
        ("compute_edit", {"old_string": "TODO", "new_string": "Tschüss"}),
        ("compute_edit", {"old_string": "  farewell=TODO\n  end", "new_string": "  ü\n  end"}),
        ("compute_write_file", {"content": read}),
    ]:
        assert "is not UTF-8" in box.error(tool, path="legacy", **arguments)["message"]
        assert get(box, "legacy") == before
    box.ok("compute_write_file", path="legacy", content=greeting)
    assert get(box, "legacy") == greeting.encode()


def test_utf_8_with_a_damaged_byte_still_takes_any_text(box):
    before = "Grüße für Jürgen, Jörg\n".encode() + b"\xc3\n"
    put(box, "damaged", before + b"TODO")
    box.ok("compute_edit", path="damaged", old_string="TODO", new_string="Tschüss")
    assert get(box, "damaged") == before + "Tschüss".encode()


def test_an_edit_returns_a_unified_diff(box):
    box.sh("seq 9 > nine")
    diff = box.ok("compute_edit", path="nine", old_string="4\n5\n6", new_string="4\nfive\n6")[
        "diff"
    ]
    assert diff == "--- nine\n+++ nine\n@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+five\n 6\n 7\n 8\n"
    box.sh("seq 100000 > many; (seq 100000 | tr -d '\\n'; echo needle) > long")
    cut = box.ok("compute_edit", path="many", old_string="7", new_string="seven", replace_all=True)
    assert cut["replacements"] == 50000 and "diff is cut" in cut["diff"][-100:]
    diff = box.ok("compute_edit", path="long", old_string="needle", new_string="thread")["diff"]
    assert "100000thread" in diff and len(diff) < 2000


def test_a_failed_edit_shows_how_to_repair_it(box):
    text = "import os\n" * 30 + "def total(items):\n\treturn sum(items)\n" + "x = 1\n" * 2 + "aaa"
    put(box, "code", text.encode())

    def refusal(old):
        return box.error("compute_edit", path="code", old_string=old, new_string="?")["message"]

    nearest = refusal("def totals(items):\n    return sum(items)")
    assert "line 31: def total(items):\nline 32: \treturn sum(items)" in nearest
    assert nearest.startswith("old_string not found in content") and "line 1:" not in nearest
    assert "Found 2 matches" in refusal("x = 1") and "line 33: x = 1\nline 34: x = 1" in refusal(
        "x = 1"
    )
    assert "Found 2 matches" in refusal("aa")
    assert "Nothing in the file is close" in refusal("quite unlike")
    assert "empty" in refusal("")
    assert get(box, "code").decode() == text


@pytest.mark.parametrize(
    ("tool", "arguments", "former", "present"),
    [
        ("compute_edit", {"old": "a", "new_string": "b"}, "old", "old_string"),
        ("compute_edit", {"old_string": "a", "new": "b"}, "new", "new_string"),
        ("compute_read_file", {"offset": 2}, "offset", "start_line"),
        ("compute_read_file", {"limit": 2}, "limit", "num_lines"),
    ],
)
def test_a_former_name_is_refused_with_the_present_one(box, tool, arguments, former, present):
    error = box.error(tool, path="any", **arguments)
    assert error["kind"] == "invalid_arguments"
    assert f'"{present}" in place of "{former}"' in error["message"]
    code = f"from tools.compute import {tool}; {tool}('any', **{arguments})"
    raised = box.exec("python3", "-c", code, check=False).stderr.decode()
    assert f"TypeError: {tool}() takes {present} in place of {former}" in raised


def test_the_tools_can_be_imported(box):
    code = """if True:
        import json
        from tools.compute import compute_edit, compute_read_file, compute_write_file
        compute_write_file("imported", "a")
        compute_edit("imported", "a", "b")
        print(json.dumps(compute_read_file("imported")))"""
    assert json.loads(box.exec("python3", "-c", code).stdout)["content"] == "b"


def test_a_third_positional_argument_of_a_read_is_refused(box):
    code = "from tools.compute import *; compute_read_file('/etc/passwd', 1, 5)"
    assert b"num_lines= or max_kb=" in box.exec("python3", "-c", code, check=False).stderr
