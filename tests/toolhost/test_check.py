"""harness check."""

import json
import re
import textwrap

import pytest
from node import write_tree

# Each mistake is marked on its line with words of its report.
BROKEN = {
    "programs/splox/main.py": """
        from splox import agent
        ok = dict(model="m", provider="openai")
        agent("A", provider="openai")  # error: names no model
        agent("A", **ok)  # error: declared twice
        agent("B", model="m")  # error: neither provider
        c = agent(
            "Compute Exec",
            model="m",
            provider="openai",
            text_llm_endpoint_id="e",  # error: names both
            reasonning="max",  # error: Did you mean reasoning?
            cache_control="2h",  # error: one of 5m, 1h
            system_prompt=lambda: open("gone.md").read(),  # error: FileNotFoundError
            tools=["system:compute#compute_grab"],  # error: no tool "compute_grab"
            skills=["system:memory", "absent"],  # error: no skill "absent"
            context_memory={"strategy": "forget"},  # error: summary, window, off
        )
        agent("D", **ok, tools=["nowhere"])  # error: no such source
        agent("E", **ok, tools=["system:compute"], agents=[c])  # error: both called "compute_exec"
        agent("F", **ok, agents=[agent("x y", **ok), agent("X-Y", **ok)])  # error: the tool "x_y"
        agent("G", **ok, agents=[agent("助手", **ok)])  # error: ASCII letter
        agent("H", **ok, context_memory={"keep_tokens": 9})  # error: now trim_target_percent
        agent("I", **ok, context_memory={"size": 1})  # error: any of context_tokens
        agent("K", **ok, exclude_tools=["compute_share_port"])  # error: now compute_preview
        import team
        1 / 0  # error: ZeroDivisionError
    """,
    "programs/splox/team.py": """
        from splox import agent
        agent("J", model="m", provider="elsewhere")  # warning: [providers.elsewhere]
    """,
    "programs/script/main.py": "\ndef handle(): pass  # error: handle(msg)",
    "programs/splox/hooks/guard.py": """
        def on_input(t, message): pass  # error: on_input(t, msg)
        def on_output(t, ans):
            return t.run  # error: now t.run_id
    """,
    "programs/splox/hooks/retry.py": "# error: is not a hook",
    "lib/late.py": """
        def later():
            from splox import find_agent  # error: find_agent is gone
            from tools.compute import compute_share_port  # error: now compute_preview
            compute_read_file("f", 10, 5)  # error: num_lines= or max_kb=
            compute_edit("f", old="a", new_string="b")  # error: now old_string
    """,
    "tools/syntax.py": "\ndef f(:  # error: SyntaxError",
    "tools/kept.py": "class Kept:\n def get(self): pass\ndef put(): pass  # warning: no tool",
    "tools/marked.py": "from splox.toolkit import tool  # warning: no effect on a method\n"
    "class Crm:\n @tool\n def get(self): pass",
    "evals/stray.yaml": "scenarios: []  # error: Move it to evals/cases/",
    "evals/data.yaml": "cities: []",
    "tools/two.py": "class A: pass  # error: classes A and B\nclass B: pass",
    "tools/imports.py": "\n\nimport not_installed  # error: not_installed",
    "hooks/tools.py": """
        def _helper(): pass
        def befor(t, call): _helper()  # error: befor is not a hook of tools.py
        def after(t, call, result): pass  # error: after(t, result)
    """,
    "hooks/stop.py": "\nraise SystemExit  # error: SystemExit",
    "hooks/model.py": "# warning: choose(t)",
    "hooks/contxt.py": "# error: is not a hook",
    "hooks/_helper.py": "",
    "skills/bare/SKILL.md": "# error: must start with",
    "skills/odd/SKILL.md": "---\nname: other # warning: name: odd\ndescription: x\n---",
}


@pytest.fixture
def check(node, tmp_path):
    def run(files, *flags):
        write_tree(tmp_path, files)
        return node.cli("harness", "check", tmp_path, *flags, check=False)

    return run


def test_every_problem_is_reported_at_its_file_and_line(check):
    done = check(BROKEN, "--json")
    expected = [
        (file, number, *mark.groups())
        for file, text in sorted(BROKEN.items())
        for number, line in enumerate(textwrap.dedent(text).split("\n"), 1)
        if (mark := re.search(r"# (error|warning): (.*)", line))
    ]
    problems = json.loads(done.stdout)["problems"]
    assert [(p["file"], p["line"], p["severity"]) for p in problems] == [e[:3] for e in expected]
    for problem, (*_, words) in zip(problems, expected, strict=True):
        assert words in problem["message"]
    assert done.returncode == 1


def test_what_only_this_node_lacks_is_a_warning(check, tmp_path):
    server = "7b0c1f5e-0000-4000-8000-00000000000b"
    main = f"from splox import agent\nagent('A', model='m', provider='ours',\n tools=['{server}'])"
    done = check({"programs/splox/main.py": main})
    place = f"{tmp_path}/programs/splox/main.py"
    assert done.returncode == 0 and done.stdout.decode().splitlines() == [
        f"{place}:2: warning: agent('A'): This node's config has no [providers.ours].",
        f"{place}:3: warning: agent('A'): This node's config has no [mcp.{server}].",
        "0 errors, 2 warnings",
    ]


def test_a_file_that_ends_the_host_hides_no_other_problem(check):
    done = check({"tools/a.py": "import os; os._exit(1)", "tools/b.py": "1 / 0"}, "--json")
    files = [problem["file"] for problem in json.loads(done.stdout)["problems"]]
    assert files == ["programs/splox/main.py", "tools/a.py", "tools/b.py"]


def test_the_starter_has_no_error(check, node, tmp_path):
    node.cli("harness", "init", tmp_path)
    assert json.loads(check({}, "--json").stdout)["ok"]
