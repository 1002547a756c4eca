import subprocess

import pytest
from node import ROOT

PRELUDE = """
#include "base/task.h"
struct Pair { int a, b; };
kj::Promise<bool> Ask(Pair = Pair());
template <typename Work> kj::Promise<void> Do(Work) { return nullptr; }
"""


@pytest.mark.parametrize(
    "body, refused",
    [
        ("auto work = Do([b] {}); co_await work;", False),
        ("co_await Ask(Pair{1, 2});", True),
        ("co_await Do([b] {});", True),
        ("co_await (b ? Ask() : Ask());", True),
        ("if (b && co_await Ask()) co_return;", True),
    ],
)
def test_what_gcc_12_miscompiles_is_found(tmp_path, body, refused):
    source = tmp_path / "case.cc"
    source.write_text(f"{PRELUDE}splox::Task<void> F(bool b) {{ {body} }}\n")
    check = [ROOT / "scripts/check-co-await", source, "--", "-std=c++20", f"-I{ROOT}"]
    done = subprocess.run(check, capture_output=True, text=True)
    assert "error:" not in done.stdout
    assert done.returncode == refused
