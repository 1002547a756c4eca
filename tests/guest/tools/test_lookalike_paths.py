"""Names that a model cannot tell apart, or cannot type."""

import re
import unicodedata

import pytest

PNG = r"\x89PNG\r\n\x1a\n"
PAIRS = [
    ("Screenshot at 9.41.07\u202fAM.txt", "Screenshot at 9.41.07 AM.txt"),
    ("a\u00a0b", "a b"),
    ("ab\u200b", "ab"),
    ("ab", "\ufeffab"),
    ("it\u2019s \u2013 \u201cso\u201d", 'it\'s - "so"'),
    ("cafe\u0301", "caf\u00e9"),
    ("Vi\u1ec7t", "Vie\u0302\u0323t"),
    (unicodedata.normalize("NFD", "한글 が"), "한글 が"),
    ("caf\udce9", "caf\ufffd"),
]


def create(box, path, text):
    name = path.encode(errors="surrogateescape")
    script = b'mkdir -p "$(dirname "$0")" && printf %s "$1" > "$0"'
    assert box.exec("sh", "-c", script, name, text).returncode == 0


def spelled(message):
    return re.findall(r'"(/home/user/.*?)"(?= or |\.|,)', message)


@pytest.fixture
def box(sandbox):
    return sandbox()


def test_a_name_that_looks_alike_is_found_and_never_silently_written(box):
    for number, (real, typed) in enumerate(PAIRS):
        create(box, f"{number}/{real}", "old")
        path = f"{number}/{typed}"
        read = box.ok("compute_read_file", path=path)
        assert read["content"] == "old", typed
        assert box.ok("compute_grep", pattern="old", path=path)["matches"]
        assert box.ok("compute_edit", path=path, old_string="old", new_string="new")["message"]

        existing, beside = spelled(
            box.error("compute_write_file", path=path, content="")["message"]
        )
        assert existing.isascii() and spelled(read["message"]) == [existing]
        assert box.ok("compute_read_file", path=existing)["content"] == "new"
        assert not box.ok("compute_write_file", path=existing, content="first")["created"]
        assert box.ok("compute_write_file", path=beside, content="second")["created"]

        assert box.ok("compute_read_file", path=path)["content"] == "second"
        for refusal in (
            box.error("compute_write_file", path=path, content=""),
            box.error("compute_edit", path=path, old_string="s", new_string="z"),
        ):
            both = [box.ok("compute_read_file", path=p) for p in spelled(refusal["message"])]
            assert [file["content"] for file in both] == ["second", "first"]


def test_directories_pictures_and_downloads_are_found_too(box):
    box.sh(f"mkdir 'my\u00a0shots'; /usr/bin/printf '{PNG}' > 'my\u00a0shots/9\u202fAM.png'")
    assert box.ok("compute_view", path="my shots/9 AM.png")["images"]
    assert box.ok("compute_download", path="my shots/9 AM.png")["bytes"] == 8
    [listed] = box.ok("compute_glob", pattern="*", path="my shots")["paths"]
    assert box.ok("compute_view", path=listed)["images"]
    refusal = box.error("compute_write_file", path="my shots/new", content="")
    assert "my<U+00A0>shots/new" in refusal["message"]


def test_listed_names_that_are_not_utf8_can_be_passed_back(box):
    create(box, "d\udcff/caf\udce8", "grave")
    create(box, "d\udcff/caf\udce9", "acute")
    paths = box.ok("compute_glob", pattern="caf*")["paths"]
    assert paths == ["d<0xFF>/caf<0xE8>", "d<0xFF>/caf<0xE9>"]
    assert [match["path"] for match in box.ok("compute_grep", pattern="acute")["matches"]] == paths[
        1:
    ]
    box.ok("compute_write_file", path=paths[1], content="changed")
    assert [box.ok("compute_read_file", path=p)["content"] for p in paths] == ["grave", "changed"]
    assert "caf<0xE8>" in box.error("compute_read_file", path="d<0xFF>/caf\ufffd")["message"]


def test_names_that_differ_visibly_are_left_alone(box):
    names = ["café", "cafè", "cafe", "Cafe", "a<b>", "<U+002F>", "<0x00>", "<U+D800>", "<U+12"]
    for name in names:
        assert box.ok("compute_write_file", path=f"d/{name}", content=name)["created"]
    assert sorted(box.sh("ls d").split()) == sorted(names)
    assert "No such file" in box.error("compute_read_file", path="d/cafê")["message"]


def test_a_file_whose_name_is_a_spelling_is_not_mistaken_for_another(box):
    create(box, "a<U+00A0>b", "literal")
    assert not box.ok("compute_write_file", path="a<U+00A0>b", content="still")["created"]
    create(box, "a\u00a0b", "spelled")
    assert "Rename" in box.error("compute_write_file", path="a<U+00A0>b", content="")["message"]
