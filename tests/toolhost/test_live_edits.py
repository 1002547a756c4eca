"""An edit is live on the next call, and costs only the state of what it touches."""

import os
import py_compile
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from host import open_files
from node import eventually

COUNTER = "calls = []\ndef count():\n    calls.append(1)\n    return len(calls)\n"


def returning(value):
    return f"def f(): return {value!r}\n"


@pytest.fixture(params=["inotify", "no inotify"])
def host(request, machine, start_host):
    if request.param == "no inotify":
        (machine.runtime / "python/usercustomize.py").write_text(
            "import sys; sys.modules['_ctypes'] = None"
        )
    running = start_host()
    running.value("scan")
    links = open_files(running.process.pid)
    assert ("anon_inode:inotify" in links) == (request.param == "inotify")
    return running


def test_an_edit_of_the_same_size_and_time_is_live_despite_bytecode(host):
    host.edit({"tools/t.py": returning("A")})
    file = host.harness / "tools/t.py"
    py_compile.compile(file, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    assert host.ok("t__f") == "A"
    times = file.stat()
    file.write_text(returning("B"))
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert host.ok("t__f") == "B"


def test_saving_by_rename_is_live_every_time(host):
    for value in range(3):
        host.edit({"tools/.t.swp": returning(value)})
        (host.harness / "tools/.t.swp").rename(host.harness / "tools/t.py")
        assert host.ok("t__f") == value


def test_state_and_version_outlast_changes_that_change_no_source(host):
    host.edit({"tools/t.py": COUNTER})
    version = host.value("scan")["version"]
    assert host.ok("t__count") == 1
    host.edit(
        {"tools/t.py": COUNTER, "tools/data.json": "{}", "README.md": "", "lib/unused.py": ""}
    )
    assert host.ok("t__count") == 2
    assert host.value("scan")["version"] == version


def test_a_request_for_an_old_version_does_nothing(host):
    host.edit({"tools/t.py": COUNTER})
    call = {"file": "t", "function": "count", "args": {}}
    version = host.value("scan")["version"]
    assert host.value("call", version=version, **call) == 1
    for change in ({"tools/new.py": ""}, {"tools/a/b.py": ""}, {"hooks/tools.py": ""}):
        host.edit(change)
        assert host.request("call", version=version, **call) == {"stale": True}
        version = host.value("scan")["version"]
    assert host.value("call", version=version, **call) == 2


@pytest.mark.parametrize(
    "helper, statement",
    [
        ("tools/_db.py", "from ._db import f as g"),
        ("tools/_db.py", "from . import _db; g = _db.f"),
        ("tools/_pkg/__init__.py", "from ._pkg import f as g"),
        ("tools/other.py", "from .other import f as g"),
        ("top.py", "from top import f as g"),
        ("lib/x.py", "import lib.x; g = lib.x.f"),
        ("lib/x.py", "from lib import x; g = x.f"),
        ("lib/x.py", "from ..lib.x import f as g"),
        ("lib/x.py", "import importlib; g = importlib.import_module('lib.x').f"),
        ("lib/x.py", "def g():\n    from lib.x import f\n    return f()"),
        ("lib/x.py", "import sys; sys.path.insert(0, 'harness/lib'); from x import f as g"),
    ],
)
def test_an_edit_reloads_its_importers_and_nothing_else(host, helper, statement):
    tool = f"{statement}\ndef f(): return g()"
    host.edit({helper: returning(1), "tools/t.py": tool, "tools/bystander.py": COUNTER})
    assert (host.ok("t__f"), host.ok("bystander__count")) == (1, 1)
    host.edit({helper: returning(2)})
    assert (host.ok("t__f"), host.ok("bystander__count")) == (2, 2)


def test_an_edit_reaches_through_a_chain_of_imports(host):
    host.edit({"lib/__init__.py": "from .a import f", "lib/a.py": "from lib.b import f"})
    host.edit({"lib/b.py": returning(1), "tools/t.py": "import lib\ndef f(): return lib.f()"})
    assert host.ok("t__f") == 1
    host.edit({"lib/b.py": returning(2)})
    assert host.ok("t__f") == 2


def test_a_shared_module_keeps_its_state_when_an_importer_is_edited(host):
    tool = "from . import _db\ndef f(): return _db.count()"
    host.edit({"tools/_db.py": COUNTER, "tools/t.py": tool})
    assert host.ok("t__f") == 1
    host.edit({"tools/t.py": tool + " * 10"})
    assert host.ok("t__f") == 20


def test_a_module_that_appears_later_is_picked_up(host):
    tool = (
        "try:\n    from lib.x import f as g\nexcept ImportError:\n    g = str\ndef f(): return g()"
    )
    host.edit({"tools/t.py": tool})
    assert host.ok("t__f") == ""
    host.edit({"lib/x.py": returning("here")})
    assert host.ok("t__f") == "here"


def test_breaking_repairing_and_deleting_a_file_are_all_live(host):
    host.edit({"tools/t.py": returning(1)})
    assert host.ok("t__f") == 1
    host.edit({"tools/t.py": "def ("})
    assert "SyntaxError" in host.error("t__f")["message"]
    version = host.value("scan")["version"]
    host.edit({"tools/t.py": returning(2)})
    assert host.value("scan")["version"] != version
    assert host.ok("t__f") == 2
    (host.harness / "tools/t.py").unlink()
    assert host.error("t__f")["kind"] == "unknown_tool"


@pytest.mark.parametrize("folder", ["tools/a", "tools", "."])
def test_a_folder_swapped_by_rename_is_live_and_stays_watched(host, folder):
    host.edit({"tools/a/b.py": returning(1)})
    assert host.ok("a__b__f") == 1
    (host.harness / folder).rename(host.machine.home / "old")
    for value in (2, 3):
        host.edit({"tools/a/b.py": returning(value)})
        assert host.ok("a__b__f") == value


def test_edits_through_links_are_live(host):
    home = host.machine.home
    for release in ("v1", "v2"):
        (home / release).mkdir()
        (home / release / "t.py").write_text(returning(release))
    (home / "current").symlink_to("v1")
    (host.harness / "tools").mkdir()
    (host.harness / "tools/t.py").symlink_to("../../current/t.py")
    assert host.ok("t__f") == "v1"
    (home / "current").unlink()
    (home / "current").symlink_to(home / "v2")
    assert host.ok("t__f") == "v2"
    os.link(home / "v2/t.py", home / "hard")
    assert host.ok("t__f") == "v2"
    (home / "hard").write_text(returning("v3"))
    assert host.ok("t__f") == "v3"


def test_an_edit_lost_in_an_overflow_of_events_is_live(host):
    host.edit({"tools/t.py": returning(1), "a": ""})
    assert host.ok("t__f") == 1
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 4 + 1):
        os.rename(host.harness / "a", host.harness / "b")
        os.rename(host.harness / "b", host.harness / "a")
    host.edit({"tools/t.py": returning(2)})
    assert host.ok("t__f") == 2


def test_an_edit_during_a_slow_import_is_live_and_holds_up_no_other_file(host):
    slow = "import os, time\nprint('importing')\nwhile not os.path.exists('go'): time.sleep(0.01)\n"
    host.edit({"tools/t.py": slow + returning(1), "tools/other.py": returning("other")})
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(host.ok, "t__f")
        eventually(host.log)
        host.edit({"tools/t.py": returning(2)})
        assert host.ok("other__f") == "other"
        (host.machine.home / "go").touch()
        assert first.result() == 2


def test_a_package_installed_for_the_user_after_the_start_is_found(host):
    host.edit({"tools/t.py": "import late\ndef f(): return late.f()"})
    assert "late" in host.error("t__f")["message"]
    folder = Path(host.machine.python("-c", "import site; print(site.USER_SITE, end='')"))
    folder.mkdir(parents=True)
    (folder / "late.py").write_text(returning(1))
    assert host.ok("t__f") == 1


def test_any_sequence_of_edits_gives_what_a_fresh_import_would(host):
    choose, values = random.Random(7), {"lib/a/x.py": 0, "tools/_y.py": 0, "z.py": 0}
    tool = "import lib.a.x, z\nfrom . import _y\ndef f(): return [lib.a.x.f(), _y.f(), z.f()]"
    for step in range(150):
        path = choose.choice(list(values))
        values[path] = step
        if step and choose.random() < 0.5:
            host.edit({path: returning(step)})
        else:
            shutil.rmtree(host.harness / choose.choice([".", "lib", "lib/a", "tools"]), True)
            host.edit({"tools/t.py": tool, **{p: returning(v) for p, v in values.items()}})
        if choose.random() < 0.7:
            assert host.ok("t__f") == list(values.values())
