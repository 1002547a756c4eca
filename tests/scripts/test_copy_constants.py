import ast
import runpy

import pytest
from node import ROOT, write_tree

script = runpy.run_path(ROOT / "scripts/copy_constants.py")


def test_python_has_the_values_that_cpp_defines():
    copied = (ROOT / script["MODULE"]).read_text(encoding="utf-8")
    assert copied == script["module_text"](), "run scripts/copy_constants.py"


def test_a_value_is_worked_out_and_must_have_one_definition(tmp_path):
    header = """
        constexpr int kA = 2 * 1'000, kB = 3 << 4;
        inline constexpr char kText[] = "a;b";
        constexpr int kTwice = 1;
    """
    write_tree(tmp_path, {"a.h": header, "sub/b.cc": "constexpr int kTwice = 1;"})
    values = [script["find_value"](tmp_path, name) for name in ("kA", "kB", "kText")]
    assert values == ["2000", "48", '"a;b"']
    for name in "kTwice", "kAbsent":
        with pytest.raises(SystemExit, match=f"defines {name} [02] times"):
            script["find_value"](tmp_path, name)


def test_a_table_of_variables_is_copied_whole_or_refused(tmp_path):
    source = """
        constexpr char kPath[] = "/a";
        const Variables kTable = {
            {"A", "1"}, {"URL", "http://b"},  // Not {"C", "2"}.
            {"PATH", kPath},
        };
        const Variables kJoined = {{"A", "1"}, {"PATH", PREFIX ":/bin"}};
    """
    write_tree(tmp_path, {"a.cc": source})
    table = ast.literal_eval(script["find_value"](tmp_path, "kTable"))
    assert table == {"A": "1", "URL": "http://b", "PATH": "/a"}
    with pytest.raises(SystemExit, match="cannot read .*PREFIX"):
        script["find_value"](tmp_path, "kJoined")
