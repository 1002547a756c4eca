"""~/tools, as any Python process imports it."""

import json

import pytest
from node import write_tree

CALL = "from tools.compute import compute_exec; print(compute_exec('hi'))"


@pytest.fixture
def requests(machine):
    seen = []

    def answer(request):
        seen.append(request)
        return {
            "no": {"ok": False, "error": {"kind": "denied", "message": "not that"}},
            "hang up": None,
        }.get(request["args"]["command"], {"ok": True, "result": "answered"})

    machine.serve_tools(answer)
    return seen


def test_a_call_forwards_its_arguments_and_the_runs_token(machine, requests):
    code = "import pathlib, tools.compute as c; c.compute_exec('é', cwd=pathlib.Path('/tmp'))"
    machine.python("-c", code)
    args = {"command": "é", "cwd": "/tmp", "user": "user", "background": False}
    args |= {"target": "", "restart": False}
    assert requests == [{"token": "the-token", "tool": "compute_exec", "args": args}]


@pytest.mark.parametrize(
    "command, words",
    [
        ("'no'", "denied not that"),
        ("'hang up'", "crashed the node hung up"),
        ("object()", "invalid_arguments cannot send"),
    ],
)
def test_a_call_without_a_result_raises(machine, requests, command, words):
    code = (
        "import splox; from tools.compute import compute_exec\n"
        f"try: compute_exec({command})\n"
        "except splox.ToolError as error: print(error.kind, error.message)"
    )
    assert machine.python("-c", code).startswith(words)


@pytest.mark.parametrize("cwd", ["/", ".", "harness", "harness/tools"])
@pytest.mark.parametrize("init", [{}, {"tools/__init__.py": "1 / 0"}])
def test_the_harness_never_hides_the_projection(machine, requests, cwd, init):
    machine.edit({"tools/compute.py": "1 / 0", **init})
    assert machine.python("-c", CALL, cwd=cwd) == "answered\n"


def test_own_tools_can_be_imported_for_their_unit_tests(machine):
    machine.edit({"tools/notes.py": "from ._db import x", "tools/_db.py": "x = 1"})
    assert machine.python("-c", "from tools.notes import x; print(x)", cwd="harness") == "1\n"


@pytest.mark.parametrize(
    "files, statement",
    [
        ({"tools/__init__.py": "x = 1"}, "from tools import x"),
        ({"tools/lint.py": "x = 1"}, "from tools.lint import x"),
        ({"tools.py": "x = 1"}, "from tools import x"),
    ],
)
def test_a_projects_own_tools_works_beside_the_projection(machine, requests, files, statement):
    write_tree(machine.home / "project", files)
    for code in (f"{statement}; {CALL}; print(x)", f"{CALL}; {statement}; print(x)"):
        assert machine.python("-c", code, cwd="project") == "answered\n1\n"


def test_a_projects_tools_module_still_runs_as_a_program(machine):
    write_tree(machine.home / "project", {"tools.py": "print(__name__)"})
    assert machine.python("-m", "tools", cwd="project") == "__main__\n"


def test_the_systems_sitecustomize_still_runs_and_nothing_else_loads(machine):
    write_tree(machine.home / "system", {"sitecustomize.py": "print('ran')"})
    path = [machine.env["PYTHONPATH"], str(machine.home / "system")]
    code = "import sys; print(sys.path[1:3], [name for name in sys.modules if 'splox' in name])"
    output = machine.python("-c", code, env={"PYTHONPATH": ":".join(path)})
    assert output == f"ran\n{path} ['splox_site']\n"


def test_the_listings_derive_from_the_tool_files(machine):
    package, *_ = json.loads((machine.runtime / "packages.json").read_text())
    assert (package["key"], package["name"]) == ("compute", "Compute")
    folder = machine.runtime / "tools/compute"
    tools = {tool["name"]: tool["input_schema"] for tool in package["tools"]}
    assert set(tools) == {file.stem for file in folder.glob("[!_]*.py")}
    assert all(f"- `{name}`: " in (folder / "INDEX.md").read_text() for name in tools)
    parameters = tools["compute_exec"]["properties"]
    assert all(parameter["description"] for parameter in parameters.values())
    wait = tools["compute_shell"]["properties"]["timeout"]
    assert (wait["exclusiveMinimum"], wait["maximum"]) == (0, 86400)
    assert parameters["user"]["enum"] == ["user", "root"]
