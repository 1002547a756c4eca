"""Calls that small models get wrong: null for an optional argument, and one failure over again."""

import json

from loop.chat_server import answer, shell, use

TOOLS = """
    from dataclasses import dataclass

    @dataclass
    class Page:
        size: int = 10

    def show(big: int, n: int = 3, maybe: int | None = 4, pages: list[Page] | None = None):
        return [big, n, maybe, [page.size for page in pages or []]]

    def untyped(value, n=3):
        return [value, n]
"""


def test_null_means_the_default_unless_the_type_accepts_none(sandbox):
    box = sandbox(harness={"tools/t.py": TOOLS})
    shown = box.ok("t__show", big=10**30, n=None, maybe=None, pages=[{"size": None}, {"size": 1}])
    assert shown == [10**30, 3, None, [10, 1]]
    assert box.ok("t__untyped", value=None, n=None) == [None, 3]
    assert '"big" must be integer' in box.error("t__show", big=None, n=None)["message"]
    assert '"m" is unknown' in box.error("t__show", big=1, m=None)["message"]
    assert (
        box.ok("compute_exec", command="id -un", user=None, background=None)["stdout"] == "user\n"
    )
    assert box.ok("memory_list_chats", limit=None) == box.ok("memory_list_chats")


def repeats(chat):
    return ["in the same way" in result for result in chat.server.results()]


def test_a_repeated_failure_is_pointed_out_and_stays_in_the_history(chat):
    failing = [
        ("compute_read_file", {"path": "missing"}),
        ("compute_exec", {"command": "echo no; exit 3"}),
        ("compute_python", {"code": "import missing"}),
        ("nonesuch", {}),
    ]
    end = chat.run(use(*failing), use(*failing), use(failing[1]), answer("ok"))
    results = chat.server.results()
    assert repeats(chat) == [False] * 4 + [True] * 5 and "3 times" in results[-1]
    assert json.loads(results[-1].partition("\n")[0])["exit_code"] == 3
    chat.run(answer("ok"), flags=("--chat", end["chat"]))
    assert chat.server.results() == results


def test_successes_and_failures_that_differ_are_no_repeats(chat):
    changing, flipping = "echo x >> f; cat f; false", "rm g 2>/dev/null || ! touch g"
    chat.run(shell("true", "true", changing, changing, *[flipping] * 3), answer("ok"))
    assert repeats(chat) == [False] * 7
