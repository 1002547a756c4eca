"""Calling own tools: results, failures, output, threads and child processes."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

IMPORTS = """
import collections, dataclasses, datetime, decimal, enum, pathlib
class Colour(enum.Enum): RED = "red"
@dataclasses.dataclass
class Point:
    x: int
    colour: Colour
def _loop():
    items = []
    items.append(items)
    return items
"""


def test_scan_lists_public_files_and_imports_none(host):
    names = ["notes", "a/b", "_db", "_hidden/c", ".#notes", "my-tool"]
    host.edit({f"tools/{name}.py": "import os; os._exit(1)" for name in names})
    host.edit({"tools/data.json": "{}", "hooks/tools.py": "import os; os._exit(1)"})
    (host.harness / "tools/a/loop").symlink_to("..")
    assert host.value("scan")["files"] == ["a/b", "my-tool", "notes"]


def test_only_public_functions_defined_in_the_file_are_tools(host):
    source = """
        import functools
        from os.path import join
        from ._wrap import bare
        class Thing: pass
        def _private(): pass
        def plain(): pass
        async def later(): pass
        @functools.lru_cache
        def cached(n: int): return n
        @bare
        def wrapped(n): return n
    """
    wrap = "def bare(f): return lambda *args, **kwargs: f(*args, **kwargs)"
    host.edit({"tools/a/b.py": source, "tools/a/_wrap.py": wrap})
    names = [tool["name"] for tool in host.value("describe", file="a/b")]
    assert names == ["a__b__plain", "a__b__later", "a__b__cached", "a__b__wrapped"]
    assert (host.ok("a__b__cached", n=1), host.ok("a__b__wrapped", n=2)) == (1, 2)
    assert host.error("a__b___private")["kind"] == "unknown_tool"
    assert host.error("gone__f")["kind"] == "unknown_tool"


def test_a_file_and_a_folder_may_share_a_name(host):
    host.edit({"tools/a.py": "def f(): return 1", "tools/a/b.py": "def f(): return 2"})
    assert (host.ok("a__b__f"), host.ok("a__f")) == (2, 1)


def test_harness_files_named_like_the_standard_library_hide_nothing(host):
    tool = "import json\ndef f(): return json.dumps(1)"
    host.edit({"tools/json.py": tool, "json.py": "1/0", "requests.py": "who = 'harness'"})
    host.edit({"tools/t.py": "import hooks, sys\ndef f(): return hooks.__path__[0]"})
    host.edit({"hooks/x.py": ""})
    assert host.ok("json__f") == "1"
    assert host.ok("t__f") == str(host.harness / "hooks")


@pytest.mark.parametrize(
    "file, function",
    [("año", "f"), ("my tool", "f"), ("a.b", "f"), ("t", "añade"), ("t", "f" * 62)],
)
def test_a_name_that_providers_refuse_is_reported_with_the_fix(host, file, function):
    host.edit({f"tools/{file}.py": f"def {function}(): pass"})
    message = host.request("describe", file=file)["error"]["message"]
    assert f"tools/{file}.py" in message and "64 ASCII" in message and "Rename" in message


def test_results_become_json(host):
    cases = {
        "Point(1, Colour.RED)": {"x": 1, "colour": "red"},
        "{3, 1, 2}, (4,), range(2)": [[1, 2, 3], [4], [0, 1]],
        "(n * n for n in (2, 3))": [4, 9],
        "{Colour.RED: pathlib.Path('/a'), 2: b'text'}": {"red": "/a", "2": "text"},
        "[float('nan'), -float('inf'), 0.5]": ["NaN", "-Infinity", 0.5],
        r"'a\udcffb\x00é😀'": "a\ufffdb\x00é😀",
        "[10**30 + 1, -10**308]": [10**30 + 1, "-1" + "0" * 308],
        "datetime.date(2024, 2, 29), decimal.Decimal('1.10')": ["2024-02-29", "1.10"],
        "collections.Counter('aab')": {"a": 2, "b": 1},
        "None": None,
    }
    host.edit({"tools/t.py": IMPORTS + "def f(code): return eval(code)"})
    assert {code: host.ok("t__f", code=code) for code in cases} == cases


@pytest.mark.parametrize(
    "code, words",
    [
        ("[object()]", "type object"),
        ("_loop()", "contains itself"),
        (r"b'\xff'", "base64"),
        ("{(1, 2): 3}", "tuple cannot be a key"),
        ("'x' * (33 << 20)", "limit is 30 MiB"),
        ("(1 / n for n in (1, 0))", "ZeroDivisionError"),
    ],
)
def test_a_result_that_cannot_be_sent_is_a_clear_error(host, code, words):
    host.edit({"tools/t.py": IMPORTS + "def f(code): return eval(code)"})
    error = host.error("t__f", code=code)
    assert error["kind"] == "failed" and words in error["message"]
    assert host.ok("t__f", code="1") == 1


def test_large_arguments_and_results_pass_whole(host):
    host.edit({"tools/t.py": "def echo(text: str): return text"})
    text = "é1234567" * (1 << 20)
    assert host.ok("t__echo", text=text) == text


def test_a_traceback_shows_only_user_frames(host):
    source = """
        def f():
            try:
                from . import _broken
            except KeyError as error:
                raise ValueError("outer") from error
    """
    host.edit({"tools/t.py": source, "tools/_broken.py": "{}['inner']"})
    message = host.error("t__f")["message"]
    assert message.startswith("ValueError: outer\n")
    files = [line.split('"')[1] for line in message.splitlines() if line.startswith("  File")]
    assert [os.path.basename(file) for file in files] == ["t.py", "_broken.py", "t.py"]


def test_an_error_begins_with_its_type_and_message(host):
    host.edit({"tools/t.py": "class Closed(Exception): pass\ndef f(): raise Closed('try at 9')"})
    assert host.error("t__f")["message"].startswith("Closed: try at 9\n")


def test_a_huge_exception_is_cut(host):
    host.edit({"tools/t.py": "def f(): raise ValueError('x' * (40 << 20) + 'end')"})
    message = host.error("t__f")["message"]
    assert len(message) < 20_000 and message.endswith("end")


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize("raised", ["SystemExit(3)", "KeyboardInterrupt"])
def test_exiting_fails_the_call_and_keeps_the_state(host, kind, raised):
    source = (
        f"seen = []\n{kind} f(stop):\n  seen.append(1)\n  if stop: raise {raised}\n  return seen"
    )
    host.edit({"tools/t.py": source})
    error = host.error("t__f", stop=True)
    assert error["kind"] == "failed" and raised.partition("(")[0] in error["message"]
    assert host.ok("t__f", stop=False) == [1, 1]


@pytest.mark.parametrize(
    "source, words",
    [
        ("x = 1\ndef (", 'broken.py", line 2'),
        ("import sys; sys.exit(1)", "SystemExit"),
        ("import no_such_package", "no_such_package"),
        ("from tools.good import f", "Import a sibling by its name"),
    ],
)
def test_a_broken_file_is_explained_and_leaves_the_others_working(host, source, words):
    host.edit({"tools/broken.py": source, "tools/good.py": "def f(): return 1"})
    assert words in host.request("describe", file="broken")["error"]["message"]
    assert host.ok("good__f") == 1


def test_a_broken_init_file_is_logged_and_leaves_the_tools_working(host):
    host.edit({"tools/__init__.py": "1 / 0", "tools/good.py": "def f(): return 1"})
    assert host.ok("good__f") == 1
    assert "ZeroDivisionError" in host.log()


def test_files_saved_on_windows_work_like_clean_ones(host):
    source = (
        'def f(a: str):\n    """Añade.\n\n    Args:\n        a: Qué.\n    """\n    return "é"\n'
    )
    saved = b"\xef\xbb\xbf" + source.replace("\n", "\r\n").encode()
    host.edit({"tools/t.py": saved})
    [tool] = host.value("describe", file="t")
    assert tool["description"] == "Añade."
    assert tool["input_schema"]["properties"]["a"]["description"] == "Qué."
    assert host.ok("t__f", a="") == "é"


def test_output_is_in_the_log_before_the_reply(host):
    source = """
        import os
        def f():
            os.write(1, b"{half ")
            os.system("cat; ls /proc/self/fd | xargs")
            print("no newline é", end="")
            return 1
    """
    host.edit({"tools/t.py": source})
    assert host.ok("t__f") == 1
    assert host.log() == "{half 0 1 2 3\nno newline é"  # 3 is the folder that ls is reading.


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_forked_child_never_answers(host, kind):
    source = f"""
        import os, sys
        {kind} f(status):
            if child := os.fork():
                return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            return sys.exit(status) if status else "child"
    """
    host.edit({"tools/t.py": source})
    assert [host.ok("t__f", status=status) for status in (0, 7, 0)] == [0, 7, 0]


def test_a_forked_child_does_not_hide_the_hosts_death(host):
    source = """
        import os, time
        def f():
            if child := os.fork():
                print(child)
                os._exit(5)
            time.sleep(100)
    """
    host.edit({"tools/t.py": source})
    assert host.call("t__f") is None
    os.kill(int(host.log()), signal.SIGKILL)


def test_multiprocessing_works_in_a_tool(host):
    source = """
        import multiprocessing
        def _square(n): return n * n
        def f():
            with multiprocessing.get_context("fork").Pool(2) as pool:
                return pool.map(_square, [1, 2, 3])
    """
    host.edit({"tools/t.py": source})
    assert host.ok("t__f") == [1, 4, 9]


def test_calls_on_several_lanes_run_at_once(host):
    source = "import threading\n_all = threading.Barrier(8)\ndef meet(): return _all.wait(30)"
    host.edit({"tools/t.py": source})
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: host.ok("t__meet"), range(8))) == list(range(8))


def test_async_tools_share_a_loop_that_runs_between_calls(host):
    source = """
        import asyncio
        _tasks = []
        async def start(): _tasks.append(asyncio.ensure_future(asyncio.sleep(0.01, "done")))
        async def finish(): return await _tasks[0]
    """
    host.edit({"tools/t.py": source})
    host.ok("t__start")
    assert host.ok("t__finish") == "done"


def test_nested_calls_from_async_tools_do_not_deadlock(host):
    source = """
        from splox import node
        from tools.compute import compute_exec
        async def inner(): return compute_exec("echoed")["stdout"]
        def middle(): return node.call("t__inner")
        async def outer(): return node.call("t__middle")
    """
    host.edit({"tools/t.py": source, "hooks/tools.py": "async def before(t, call): pass"})
    host.route_nested_calls()
    assert host.ok("t__outer") == "echoed"


def test_the_host_exits_when_its_first_lane_closes(host):
    source = (
        "import threading, time\ndef f(): threading.Thread(target=time.sleep, args=[99]).start()"
    )
    host.edit({"tools/t.py": source})
    host.ok("t__f")
    host.first_lane.close()
    assert host.process.wait(30) == 0


def test_a_plain_tool_needs_no_heavy_module(host):
    source = 'import sys\ndef f(a: int, b: "list[str]" = ()):\n  "Doc."\n  return list(sys.modules)'
    host.edit({"tools/t.py": source, "hooks/tools.py": "def before(t, call): pass"})
    host.value("scan")
    host.value("describe", file="t")
    host.before()
    at_start = host.machine.python("-c", "import sys; print(*sys.modules)").split()
    heavy = {"asyncio", "ctypes", "enum", "inspect", "json", "re", "socket", "traceback", "typing"}
    assert heavy & set(host.ok("t__f", a=1)) <= set(at_start)
