"""The files of tools/ import each other by their plain names."""

import pytest


@pytest.mark.parametrize(
    "helper, statement",
    [
        ("_rate.py", "from _rate import RATE"),
        ("_rate.py", "import _rate; RATE = _rate.RATE"),
        ("rate.py", "from rate import RATE"),
        ("_lib/rate.py", "from _lib.rate import RATE"),
        ("_lib/rate.py", "from _lib import rate; RATE = rate.RATE"),
    ],
)
def test_an_edit_of_a_helper_is_live(host, helper, statement):
    host.edit({"tools/t.py": f"{statement}\ndef f(): return RATE"})
    assert "No module named" in host.error("t__f")["message"]
    for rate in 1, 2, 3:
        host.edit({f"tools/{helper}": f"RATE = {rate}"})
        assert host.ok("t__f") == rate
    (host.harness / "tools" / helper).unlink()
    assert host.error("t__f")["kind"] == "failed"


def test_every_spelling_gives_the_same_module(host):
    host.edit(
        {
            "tools/seen.py": "items = []\ndef count(): return len(items)",
            "tools/a.py": "import seen\ndef add(): seen.items.append(1)",
            "tools/deep/b.py": "from ..seen import items\ndef add(): items.append(1)",
        }
    )
    host.ok("a__add")
    host.ok("deep__b__add")
    assert host.ok("seen__count") == 2


def test_helpers_may_import_each_other_in_a_circle(host):
    host.edit(
        {
            "tools/_a.py": "import _b\nNAME = 'a'",
            "tools/_b.py": "import _a\ndef other(): return _a.NAME",
            "tools/t.py": "import _a\ndef f(): return _a._b.other(), _a.__spec__.name",
        }
    )
    assert host.ok("t__f") == ["a", "_harness.tools._a"]


def test_a_tool_named_like_a_library_hides_none_and_is_found_by_none(host):
    library = "try: import speedup\nexcept ImportError: speedup = None"
    (host.machine.runtime / "python/library.py").write_text(library)
    mail = "import email.utils, library\ndef f(): return email.utils.quote('a'), library.speedup"
    host.edit({"tools/email.py": mail, "tools/speedup.py": "1 / 0"})
    host.edit({"tools/no_such_bot.py": "import no_such_bot"})
    assert host.ok("email__f") == ["a", None]
    assert "No module named 'no_such_bot'" in host.error("no_such_bot__f")["message"]
