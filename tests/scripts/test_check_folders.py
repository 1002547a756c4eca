import runpy

import pytest
from node import ROOT, write_tree

violations = runpy.run_path(ROOT / "scripts/check_folders.py")["violations"]


@pytest.mark.parametrize(
    "file, text",
    [
        ("loop/a.cc", '#include <vector>\n#include "base/log.h"\n#include "loop/sub/b.h"'),
        ("cli/a.cc", '#include "jail/protocol/layout.h"'),
        ("bench/a.cc", '#include "cli/b.h"\n#include "jail/protocol/c.h"\nRun("DELETE FROM t");'),
        ("guest/a.h", '// Its purpose.\n#include "jail/b.h"'),
        ("supervisor/runs/sub/a.cc", '#include "supervisor/store/b.h"\n#include "images/c.h"'),
        ("supervisor/runs/a.cc", 'rpc::Node::Client a;  // Node\nNodeEvent b("Node");'),
        ("supervisor/api/a.cc", "void Serve(Node& node);"),
        ("supervisor/store/a.cc", 'Run("SELECT 1");'),
        ("gateway/a.cc", 'Matches("DELETE /files/*");  // Not "SELECT 1".'),
    ],
)
def test_what_keeps_to_the_layers_passes(tmp_path, file, text):
    write_tree(tmp_path, {file: text})
    assert list(violations(tmp_path)) == []


@pytest.mark.parametrize(
    "file, text, line, words",
    [
        ("base/a.cc", '\n\n#include "rpc/b.h"', 3, "may not include rpc/b.h"),
        ("jail/a.cc", "#include <guest/b.h>", 1, "may not include"),
        ("jail/a.cc", '#include "jail/../loop/b.h"', 1, "may not include"),
        ("cli/a.cc", '#include "jail/host/b.h"', 1, "may not include"),
        ("supervisor/main/a.cc", '#include "guest/b.h"', 1, "may not include"),
        ("supervisor/store/a.cc", '#include "supervisor/runs/b.h"', 1, "may not include"),
        ("supervisor/a.cc", "", 1, "move it"),
        ("supervisor/misc/a.cc", "", 1, "move it"),
        ("supervisor/runs/a.h", "// Its purpose.\nstruct Node;", 2, "the class Node"),
        ("supervisor/runs/a.cc", 'char c = \'"\'; Node& node = Find("a");', 1, "the class Node"),
        ("supervisor/runs/a.cc", 'Run(\n"INSERT OR IGNORE INTO t VALUES (1)");', 2, "SQL"),
        ("cli/a.cc", 'Run(R"sql(\n  SELECT "a" FROM t)sql");', 1, "SQL"),
        ("rpc/a.h", "#pragma once\n// Too late.", 1, "open the header with a comment"),
    ],
)
def test_a_violation_is_named_with_its_line(tmp_path, file, text, line, words):
    write_tree(tmp_path, {file: text})
    [found] = violations(tmp_path)
    assert found.startswith(f"{file}:{line}: ") and words in found
