"""What a YAML case may say, and how its mistakes are reported."""

import re

import pytest

HEAD = "scenarios:\n  - id: s\n    user: hi\n    expect:\n"
PLAIN = HEAD + "      - no_error: true\n"
GRADERS = {
    "evals/graders/tone.py": "from os.path import join\nasync def polite(t, c, r):\n  local = 1",
    "evals/graders/torn.py": "def f(:",
}

# Each mistake is marked on its line with words of its report.
BROKEN = """\
suite: mine  # `suite` is refused, because it names a throw-away harness
agent: {name: A}  # `agent` is refused, because it declares an agent
tool: x  # `tool` is refused, because it declares a tool
harness_id: h  # `harness_id` is refused, because it names another harness
machine_id: m  # `machine_id` is refused, because it names a computer
files: {}  # `files` is refused, because it fills
defaults:
  trials: 0  # from 1 to 100
  timeout: soon  # such as 300s
  trails: 2  # Did you mean `trials`?
scenarios:
  - id: a
    agent: B  # `agent` is refused
    user:
      - Answer this: why  # Quote text
    trials: 2.5  # whole number
    timeout: 0s  # takes a time
    expect:
      - final_answer_contain: x  # Did you mean `final_answer_contains`?
      - final_answer_contains:  # is empty
      - final_answer_not_contains: [a, b]  # takes text
      - final_answer_max_chars: -1  # whole number
      - no_error: false  # only takes true
      - no_error  # list of at least one assertion
      - tool_called: shell  # is a mapping of name, args
      - tool_called: {name: a, args: b}  # `args` takes a mapping
      - tool_not_called: {name: a, args: {}}  # has no key `args`
      - tool_not_called: {name: shell.run}  # No tool can be called `shell.run`
      - tool_not_called: {name: email_list}  # is now email_inbox
      - tool_order: {first: a}  # needs `then`
      - min_tool_calls: {name: a, count: many}  # whole number
      - hook_called: {name: tool.before}  # Did you mean `tools.before`?
      - hook_called: {name: tools.before, decision: refuse}  # is not a decision
      - grader: {name: tone.polite, pass_below: .nan}  # takes a number
      - grader: {name: tone.join}
      - grader: {name: tone.rude}  # does not define rude
      - grader: {name: tone.local}  # does not define local
      - grader: {name: absent.f}  # needs evals/graders/absent.py
      - grader: {name: torn.f}  # not valid Python
      - grader: {name: tone.polite.too}  # with one dot
      - grader: {name: tone}  # with one dot
  - {id: a, user: hi, expect: [no_error: true]}  # has the id `a` too
  - {user: hi, expect: [no_error: true]}  # needs `id`
  - {id: b, expect: [no_error: true]}  # needs `user`
  - {id: c, user: [], expect: [no_error: true]}  # takes a message
  - {id: d, user: hi, expect: []}  # at least one assertion
"""
BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
UNREADABLE = {
    "twice": (PLAIN + "    user: again\n", 6, "`user` is given twice, here and on line 3"),
    "syntax": (HEAD + "      - final_answer_contains: Total: 4\n", 5, "not valid YAML"),
    "two": (PLAIN + "---\n" + PLAIN, 6, "single document"),
    "empty": ("# Nothing yet.\n", 1, "needs `scenarios`"),
    "list": ("- id: s\n", 1, "A case is a mapping"),
    "tag": (PLAIN.replace("hi", "!urgent reply"), 3, "the tag !urgent"),
    "code": ("\nscenarios: !!python/object/apply:os.getpid []", 2, "the tag !!python/object"),
    "bomb": (BOMB, 1, "With its aliases written out"),
    "long-alias": (f"a: &a {'x' * 50000}\nb: [{'*a, ' * 100}]", 1, "With its aliases written out"),
    "loop": ("scenarios: &a [*a]", 1, "an alias holds itself"),
    "deep": ("[" * 5000, 1, "nested more than"),
    "large": ("#" * (2**20 + 1), 1, "at most 1 MiB"),
    "latin": (PLAIN.replace("hi", "é").encode("latin-1"), 3, "not UTF-8"),
    "control": ("# ééééééééé\n\x1b", 2, "U+001B"),
}


def problems(host, file):
    found = host.value("check", file=file)["problems"]
    assert all(problem["file"] == file for problem in found)
    return [(problem["line"], problem["message"]) for problem in found]


def scenarios(host, content, file="c.yaml"):
    host.edit({f"evals/cases/{file}": content})
    plan = host.value("eval.plan", name=f"cases/{file.rpartition('.')[0]}", timeout=600)
    assert "mistakes" not in plan, plan["mistakes"]
    return plan["case"]["scenarios"]


def test_every_mistake_is_reported_on_its_line(host):
    host.edit({"evals/cases/c.yaml": BROKEN, **GRADERS})
    lines = enumerate(BROKEN.splitlines(), 1)
    marked = [(number, mark[1]) for number, line in lines if (mark := re.search("# (.*)", line))]
    found = problems(host, "evals/cases/c.yaml")
    assert [line for line, _ in found] == [line for line, _ in marked], found
    for (_, message), (_, words) in zip(found, marked):
        assert words in message


def test_a_file_that_cannot_be_read_says_why(host):
    host.edit({f"evals/cases/{name}.yaml": text for name, (text, _, _) in UNREADABLE.items()})
    for name, (_, line, words) in UNREADABLE.items():
        [found] = problems(host, f"evals/cases/{name}.yaml")
        assert found[0] == line and words in found[1], (name, found)


def test_text_is_taken_as_it_is_written(host):
    words = ["no", "42", "1.10", "null", "010", "12:30", "2024-01-01", "true", "1e3", "0x1F"]
    expect = "".join(f"      - final_answer_contains: {word}\n" for word in words)
    [read] = scenarios(host, f"scenarios:\n  - id: 7\n    user: no\n    expect:\n{expect}")
    assert (read["id"], read["user"]) == ("7", ["no"])
    assert read["expect"] == [{"final_answer_contains": word} for word in words]


def test_arguments_have_the_types_of_json(host):
    args = "{a: no, b: 5, c: '5', d: true, e: 1.5, f: 007, g: [null, 12:30], on: {h: 2024-01-01}}"
    [read] = scenarios(host, f"{HEAD}      - tool_called: {{name: t, args: {args}}}")
    assert read["expect"][0]["tool_called"]["args"] == {
        **{"a": "no", "b": 5, "c": "5", "d": True, "e": 1.5, "f": "007"},
        **{"g": [None, "12:30"], "on": {"h": "2024-01-01"}},
    }


def test_a_scenario_overrides_the_defaults_and_may_use_aliases(host):
    case = """
        defaults: {trials: 3, timeout: 300s}
        scenarios:
          - &base {id: a, user: [one, two], expect: [no_error: true]}
          - {<<: *base, id: b, trials: 5, timeout: 1m30s}
          - {<<: *base, id: c, timeout: 250ms}
          - {<<: *base, id: d, timeout: 45}
    """
    assert [(s["id"], s["k"], s["timeout"], s["user"]) for s in scenarios(host, case)] == [
        (name, k, seconds, ["one", "two"])
        for name, k, seconds in (("a", 3, 300), ("b", 5, 90), ("c", 3, 0.25), ("d", 3, 45))
    ]
    assert [(s["k"], s["timeout"]) for s in scenarios(host, PLAIN)] == [(1, 600)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(host, encoding):
    text = PLAIN.replace("hi", "|\n      año\n      dos")
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert scenarios(host, saved, "año 1.yml")[0]["user"] == ["año\ndos\n"]


def test_only_cases_are_listed_and_all_files_are_checked(host):
    names = ["a.yaml", "sub/b.yml", "_draft.yaml", "twin.yaml", "twin.yml", "notes.txt"]
    files = {f"evals/cases/{name}": PLAIN for name in names}
    host.edit(
        {**files, **GRADERS, "evals/results/old.py": "def f(): 0", "evals/p.py": "def f(): 0"}
    )
    assert [(c["name"], c["case"], c["kind"]) for c in host.value("evals")] == [
        ("cases/a", "a", "yaml"),
        ("cases/sub/b", "sub/b", "yaml"),
        ("cases/twin", "twin", "yaml"),
        ("p::f", "p", "python"),
    ]
    assert {file for file in host.value("files") if file.startswith("evals/")} == {
        *(f"evals/cases/{name}" for name in names if name[0] not in "_n"),
        *GRADERS,
        "evals/p.py",
    }
    assert "of the same name" in problems(host, "evals/cases/twin.yml")[0][1]


def test_the_sandboxs_own_yaml_module_plays_no_part(host):
    host.edit(
        {"yaml.py": "raise SystemExit", "tools/t.py": "import sys\ndef f(): return [*sys.modules]"}
    )
    assert scenarios(host, PLAIN)[0]["id"] == "s"
    assert "yaml" not in host.ok("t__f")
