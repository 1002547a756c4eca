import runpy

from node import ROOT, write_tree

violations = runpy.run_path(ROOT / "scripts/check_folders.py")["violations"]


def test_an_include_against_the_order_is_named_with_its_line(tmp_path):
    write_tree(
        tmp_path,
        {
            "loop/a.cc": '#include "base/log.h"\n#include <vector>\n#include "base/check.h"\n',
            "jail/b.h": '#include <base/log.h>\n#include "jail/../base/log.h"\n',
            "supervisor/c.cc": '#include "images/disks.h"\n',
        },
    )
    places = [line.split(": ")[0] for line in violations(tmp_path)]
    assert places == ["jail/b.h:1", "jail/b.h:2", "loop/a.cc:3"]
