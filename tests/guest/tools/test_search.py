"""compute_grep and compute_glob."""

import pytest
from node import Node

TREE = r"""
    mkdir -p p/{src/deep,.github,.git,build} plain/sub
    cd p
    for f in top.py src/a.py src/a.c src/deep/b.py src/made.py .github/ci.yml .git/config \
             build/out.py; do echo needle > $f; done
    printf 'build/\n/src/made.py\n' > .gitignore
    printf 'needle\0' > blob.bin
    cd ../plain
    echo '*.log' > .gitignore; echo needle | tee sub/kept.txt > sub/dropped.log
"""


@pytest.fixture(scope="module")
def box(node):
    made = node.sandbox()
    made.sh(TREE)
    return made


def grep(box, pattern="needle", **arguments):
    matches = box.ok("compute_grep", pattern=pattern, **arguments)["matches"]
    return [match["path"] for match in matches]


def test_a_type_and_a_glob_both_narrow_the_search(box):
    assert grep(box, path="p", type="c") == ["p/src/a.c"]
    assert grep(box, path="p", type="py", glob="a.*") == ["p/src/a.py"]
    error = box.error("compute_grep", pattern="needle", path="p", type="--pre=x")
    assert error["kind"] == "invalid_arguments" and 'no file type "--pre=x"' in error["message"]


def test_files_and_counts_come_in_place_of_lines(box):
    box.sh(r"mkdir tally; cd tally; printf 'x x\r\ny\r\nx\r\n' > $'a\n1'; echo x > b; echo y > c")

    def found(mode, path="tally", **more):
        return box.ok("compute_grep", pattern="x$", path=path, output_mode=mode, **more)

    assert found("files_with_matches") == {"paths": ["tally/a\n1", "tally/b"], "truncated": False}
    assert found("count")["counts"] == [
        {"path": "tally/a\n1", "count": 2},
        {"path": "tally/b", "count": 1},
    ]
    assert found("count", "tally/c")["counts"] == []
    assert found("files_with_matches", glob="b")["paths"] == ["tally/b"]
    cut = found("files_with_matches", limit=1)
    assert (cut["paths"], cut["truncated"]) == (["tally/a\n1"], True)
    assert [match["line"] for match in found("content")["matches"]] == [1, 3, 1]


def test_hidden_files_are_searched_but_not_ignored_or_binary_ones(box):
    sources = ["p/src/a.c", "p/src/a.py", "p/src/deep/b.py"]
    assert grep(box, path="p") == ["p/.github/ci.yml", *sources, "p/top.py"]
    assert grep(box, path="./p/src/") == sources
    assert grep(box, path="plain") == grep(box, path="plain", glob="*") == ["plain/sub/kept.txt"]
    assert grep(box, path="plain", glob="*.log", include_ignored=True) == ["plain/sub/dropped.log"]
    assert grep(box, path="p/build") == ["p/build/out.py"]
    assert grep(box, "NEEDLE", path="~/p/top.py", ignore_case=True) == ["~/p/top.py"]
    assert "binary" in box.ok("compute_grep", pattern="needle", path="p/blob.bin")["message"]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", "src/a.py src/deep/b.py top.py"),
        ("**/*.py", "src/a.py src/deep/b.py top.py"),
        ("./*.py", "top.py"),
        ("src/*.{c,py}", "src/a.c src/a.py"),
        ("src/**", "src/a.c src/a.py src/deep/b.py"),
        ("**/deep/?.[op]y", "src/deep/b.py"),
        ("!{src,.*}", "blob.bin top.py"),
        ("build/*", "build/out.py"),
        ("absent/*", ""),
    ],
)
def test_a_glob_reads_as_in_gitignore(box, pattern, found):
    paths = box.ok("compute_glob", pattern=pattern, path="p")["paths"]
    assert paths == [f"p/{path}" for path in found.split()]


def test_a_search_of_home_leaves_out_the_projection(box):
    assert box.ok("compute_glob", pattern="{top,compute_exec}.py")["paths"] == ["p/top.py"]
    assert box.ok("compute_glob", pattern="~/tools/*/*_exec.py")["paths"] == [
        "~/tools/compute/compute_exec.py"
    ]


def test_a_cut_result_is_the_first_in_order_and_says_so(box):
    box.sh("mkdir many; cd many; for n in $(seq 100 599); do seq 3 > $n; done")
    result = box.ok("compute_grep", pattern=".", path="many", limit=7)
    places = [(match["path"], match["line"]) for match in result["matches"]]
    assert places == [(f"many/{n}", line) for n in (100, 101, 102) for line in (1, 2, 3)][:7]
    assert result["truncated"] and "raise limit" in result["message"]
    assert not box.ok("compute_grep", pattern=".", path="many", limit=1500)["truncated"]
    assert box.ok("compute_grep", pattern=".", path="many/100", limit=2)["truncated"]
    listed = box.ok("compute_glob", pattern="*", path="many", limit=2)
    assert (listed["paths"], listed["truncated"]) == (["many/100", "many/101"], True)


def test_context_repeats_no_line(box):
    box.sh(r"seq 12 | sed 's/$/\r/' > crlf")
    matches = box.ok("compute_grep", pattern="^(2|5|11)$", path="crlf", context=2)["matches"]
    assert [(each["before"], each["text"], each["after"]) for each in matches] == [
        (["1"], "2", ["3", "4"]),
        ([], "5", ["6", "7"]),
        (["9", "10"], "11", ["12"]),
    ]


def test_a_long_line_is_shown_around_its_match(box):
    box.sh("(seq 300000; echo --flag=é; seq 300000) | tr -d '\\n' > long")
    [match] = box.ok("compute_grep", pattern="--flag", path="long")["matches"]
    assert "300000--flag=é123" in match["text"] and len(match["text"]) < 600
    assert grep(box, r"(\d+)+x", path="long") == []


def test_odd_names_and_late_binary_bytes_confuse_nothing(box):
    box.sh(r"""mkdir odd; cd odd
        for name in $'a\nb' $'caf\xe9' '-x:1:' 'año 1'; do printf 'needle \xff' > "./$name"; done
        (echo needle; seq 100000; printf '\0') > late""")
    names = ["odd/-x:1:", "odd/a\nb", "odd/año 1", "odd/caf<0xE9>", "odd/late"]
    assert (
        grep(box, path="odd") == box.ok("compute_glob", pattern="*", path="odd")["paths"] == names
    )


def test_bad_input_is_explained(box):
    box.sh("mkdir -p shut/in; chmod 0 shut/in; mkfifo shut/fifo")
    for pattern in ("f(", "a(?=b)", "a\nb"):
        error = box.error("compute_grep", pattern=pattern, path="p")
        assert error["kind"] == "invalid_arguments" and "--" not in error["message"]
    for path, why in [("shut/fifo", "regular"), ("/dev/zero", "regular"), ("gone", "No such")]:
        assert why in box.error("compute_grep", pattern="x", path=path)["message"]
    assert "could not be read" in box.ok("compute_grep", pattern="x", path="shut")["message"]
    assert "without its }" in box.error("compute_glob", pattern="*.{c,h")["message"]


def test_search_needs_nothing_of_the_image(sandbox):
    box = sandbox()
    box.sh("echo needle > hay")
    box.sh("rm /usr/bin/rg /usr/lib/*/{libpcre2-8,libgcc_s,libc}.so.* /usr/lib/*/ld-*", user="root")
    assert box.exec("true", check=False).returncode != 0
    assert grep(box) == box.ok("compute_glob", pattern="hay")["paths"] == ["hay"]


def test_the_copy_of_ripgrep_follows_the_host():
    with Node() as node:
        copy = node.state / "runtime/mounted/rg/rg"
        made = copy.stat().st_ctime_ns
        node.kill()
        node.start()
        assert copy.stat().st_ctime_ns == made
        node.kill()
        node.env["PATH"] = str(node.dir)
        (node.dir / "systemd-run").symlink_to("/usr/bin/systemd-run")  # For cgroup v2.
        node.start()
        box = node.sandbox()
        for tool in ("compute_grep", "compute_glob"):
            assert "lacks ripgrep" in box.error(tool, pattern="x")["message"]
        box.ok("compute_write_file", path="works", content="")
