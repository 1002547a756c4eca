"""What compute_edit does when old_string is not in the file exactly."""

import pytest
from guest.tools.test_files import get, put

INDENTED, TRIMMED, ANCHORED = "normalized_indentation", "trimmed_lines", "block_anchors"
APPLIED = {
    "another depth": (
        "class A:\n    def f(self):\n        return 1\n",
        "def f(self):\n    return 1",
        "def f(self):\n    if self:\n        return 2\n\n    return 1",
        "class A:\n    def f(self):\n        if self:\n            return 2\n\n        return 1\n",
        INDENTED,
    ),
    "spaces for tabs": (
        "func f() {\n\tif a {\n\t\tb()\n\t}\n}\n",
        "  if a {\n    b()\n  }\n",
        "  if a {\n    for {\n      b()\n    }\n  }\n",
        "func f() {\n\tif a {\n\t\tfor {\n\t\t\tb()\n\t\t}\n\t}\n}\n",
        INDENTED,
    ),
    "tabs for spaces": (
        "a:\n  b:\n    c: 1\n",
        "\tb:\n\t\tc: 1",
        "\tb:\n\t\tc:\n\t\t\t- 1",
        "a:\n  b:\n    c:\n      - 1\n",
        INDENTED,
    ),
    "another step": (
        "if a:\n    b\n",
        "if a:\n  b",
        "if a:\n  if c:\n    b",
        "if a:\n    if c:\n        b\n",
        INDENTED,
    ),
    "a line further out": (
        "\t\tone\n\t\ttwo\n",
        "    one\n    two\n",
        "    one\ntwo\n",
        "\t\tone\n\ttwo\n",
        INDENTED,
    ),
    "white space at line ends": (
        "one  \ntwo\t\n \nthree\n",
        "one\ntwo\n\nthree",
        "one\n2\n\nthree",
        "one  \n2\n \nthree\n",
        TRIMMED,
    ),
    "no indentation at all": (
        "if a:\n    if b:\n        c = 1\n",
        "if a:\nif b:\nc = 1",
        "if a:\nif b:\nc = 2",
        "if a:\n    if b:\n        c = 2\n",
        TRIMMED,
    ),
    "a mark, mixed line ends and no last one": (
        "\ufeff  año\r\n  b\n  c\r\n  d",
        "año\nb\nc\nd\n",
        "día\nb\nc\nd\ne\n",
        "\ufeff  día\r\n  b\n  c\r\n  d\r\n  e",
        INDENTED,
    ),
    "CRLF for LF": ("a\nb\nc\n", "a\r\nb\r\n", "a\r\nx\r\ny\r\n", "a\nx\ny\nc\n", TRIMMED),
    "a first line quoted from its first word": (
        "def f():\n    if a: \n        x()\n",
        "if a:\n        x()",
        "if a:\n        x()\n    z()",
        "def f():\n    if a: \n        x()\n    z()\n",
        TRIMMED,
    ),
    "one depth, and the file's own step": (
        "def f():\n    if a:\n        x()\n",
        "            x()\n",
        "            x()\n        y()\n",
        "def f():\n    if a:\n        x()\n    y()\n",
        INDENTED,
    ),
    "a deletion with its blank line": ("a\n\tb\n\nc\n", "  b\n\n", "", "a\nc\n", INDENTED),
    "a deletion": ("a\n\tb\n\tc\nd\n", "  b\n  c\n", "", "a\nd\n", INDENTED),
    "a misremembered line that the edit leaves alone": (
        "def area(r):\n    # The area of a circle.\n    return 3 * r * r\n",
        "def area(r):\n    # The area of the circle\n    return 3 * r * r\n",
        "def area(r):\n    # The area of the circle\n    return pi * r * r\n",
        "def area(r):\n    # The area of a circle.\n    return pi * r * r\n",
        ANCHORED,
    ),
    "a misremembered line that the edit replaces": (
        "begin\n\tlog('it is ready')\nend\n",
        'begin\n    log("it is ready")\nend',
        'begin\n    log("done")\nend',
        'begin\n\tlog("done")\nend\n',
        ANCHORED,
    ),
}
NOT_FOUND = "old_string not found in content"
REFUSED = {
    "two places": ("\ta\n\tb\n\t\ta\n\t\tb\n", "a\nb", "c", "Found 2 matches"),
    "two blocks": ("{\nf(one, 1)\n}\n{\nf(one, 2)\n}\n", "{\nf(one, 3)\n}", "", "Found 2 matches"),
    "an unlike middle": ("try {\n  save(a);\n}\n", "try {\n  drop(a);\n}", "", NOT_FOUND),
    "a line that was not quoted": ("a\nkeep\nmid\nz\n", "a\nmid\nz", "a\nz", NOT_FOUND),
    "a part of a line": ("\tx = f(a)\n\ty\n", "f(a)\n  y", "g", NOT_FOUND),
    "a new line of unclear depth": ("if a:\n    b\n", "if a:\nb", "if a:\nb\nc", NOT_FOUND),
    "a depth left of the margin": ("a\nb\n", "  a\n  b", "  a\nb", NOT_FOUND),
    "one depth, and another step": (
        "def f():\n  if a:\n    x()\n",
        "        x()\n",
        "        x()\n    y()\n",
        NOT_FOUND,
    ),
    "a changed line that says more than was quoted": (
        "a\ncharge(amount, retries=3, dry=True)\nz\n",
        "a\ncharge(amount, retries=3)\nz",
        "a\ncharge(amount, retries=5)\nz",
        NOT_FOUND,
    ),
    "the deletion of a similar neighbour": ("{\nalice1\n}\n", "{\nalice2\n}\n", "", NOT_FOUND),
    "only white space": ("a\n\nb\n", " \n", "x", NOT_FOUND),
    "an edit made twice": ("a\nn = 22\nz\n", "a\nn = 21\nz", "a\nn = 22\nz", "new_string already"),
}


@pytest.mark.parametrize("case", APPLIED)
def test_a_unique_near_match_is_edited_in_the_files_own_style_and_says_so(box, case):
    before, old, new, after, match = APPLIED[case]
    put(box, "edited", before.encode())
    put(box, "patched", before.encode())
    result = box.ok("compute_edit", path="edited", old_string=old, new_string=new)
    assert get(box, "edited").decode() == after
    assert (result["match"], result["replacements"]) == (match, 1)
    assert "not in the file exactly" in result["message"]
    box.sh("sed 's/^\\([-+]\\{3\\}\\) edited/\\1 patched/' | git apply -p0", stdin=result["diff"])
    assert get(box, "patched").decode() == after


@pytest.mark.parametrize("case", REFUSED)
def test_a_doubtful_match_changes_nothing_even_with_replace_all(box, case):
    text, old, new, said = REFUSED[case]
    put(box, "kept", text.encode())
    error = box.error("compute_edit", path="kept", old_string=old, new_string=new, replace_all=True)
    assert said in error["message"]
    assert get(box, "kept").decode() == text


def test_an_exact_match_wins_over_near_ones_and_needs_no_note(box):
    put(box, "both", b"\ta\n\tb\na\nb\n")
    result = box.ok("compute_edit", path="both", old_string="a\nb", new_string="c")
    assert set(result) == {"replacements", "diff"} and get(box, "both") == b"\ta\n\tb\nc\n"


def test_bytes_that_were_shown_as_stand_ins_are_never_overwritten(box):
    text = b"[names]\nfirst = Ren\xe9e Dupont\nend\n"
    put(box, "latin", text)
    old = text.decode(errors="replace")
    error = box.error("compute_edit", path="latin", old_string=old, new_string=old.upper())
    assert "not UTF-8" in error["message"] and get(box, "latin") == text


def test_a_repetitive_file_is_given_up_on(box):
    box.sh("yes ' the same line again' | head -n 200000 > same")
    old = "the same line again\n" * 1999 + "but not this one"
    assert (
        NOT_FOUND
        in box.error("compute_edit", path="same", old_string=old, new_string="")["message"]
    )
