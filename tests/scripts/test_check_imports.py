import runpy

import pytest
from node import ROOT, write_tree

find_cycle = runpy.run_path(ROOT / "scripts/check_imports.py")["find_cycle"]

WITHOUT_CYCLE = {
    "p/__init__.py": "from .a import f",
    "p/a.py": "import os\nfrom . import b",
    "p/b.py": "from .sub.c import g",
    "p/sub/c.py": "",
}


@pytest.mark.parametrize(
    "text, cycle",
    [
        ("import json", []),
        ("import p.b", ["p.b", "p.sub.c"]),
        ("def g():\n from .. import a", ["p.a", "p.b", "p.sub.c"]),
        ("if TYPE_CHECKING:\n from p import f", ["p", "p.a", "p.b", "p.sub.c"]),
    ],
)
def test_a_cycle_is_found_wherever_its_imports_stand(tmp_path, text, cycle):
    write_tree(tmp_path / "toolhost/python", {**WITHOUT_CYCLE, "p/sub/c.py": text})
    assert sorted(find_cycle(tmp_path)[1:]) == cycle
