import json

import pytest
from imports import EXAMPLES, Imported
from node import write_tree


def test_the_example(tmp_path):
    made = Imported(tmp_path, EXAMPLES / "openprogram")
    assert made.default == "main"
    assert made["main"] == {
        "system_prompt": "You help with everyday programming.",
        "description": "Assistant",
        "provider": "anthropic",
        "model": "claude-sonnet-4-6",
        "tools": ["system:compute", "system:search", "system:memory"],
        "reasoning": "high",
        "max_iterations": 50,
    }
    assert made["reviewer"]["reasoning"] == "medium"
    writers = {"compute_exec", "compute_python", "compute_write_file", "compute_edit"}
    assert writers < set(made["reviewer"]["exclude_tools"])
    assert made.left_out() == {"mcp.allowed": 9, "session_idle_minutes": 10}


def test_one_file(tmp_path):
    made = Imported(tmp_path, EXAMPLES / "openprogram/agents/reviewer/agent.json")
    assert list(made.agents) == ["reviewer"]


def test_the_index_names_the_default_and_patterns_choose_skills(tmp_path):
    skills = {"allowed": ["git-*", "gone"], "disabled": ["*-old"]}
    files = {
        "agents.json": '{"default_id": "b"}',
        "agents/a/agent.json": json.dumps({"id": "a", "default": True}),
        "agents/b/agent.json": json.dumps({"id": "b", "skills": skills, "tools": ["read", "grep"]}),
        **{f"skills/{name}/SKILL.md": "Text." for name in ("git-new", "git-old", "other")},
    }
    made = Imported(tmp_path, files)
    assert made.default == "b" and made["b"]["skills"] == ["git-new"]
    assert made["b"]["tools"] == ["system:compute#compute_read_file,compute_grep"]
    assert set(made.left_out()) == {"default", "skills.allowed[1]"}


def agent(folder, files=None, **spec):
    files = {"agents/a/agent.json": json.dumps({"id": "a", **spec}), **(files or {})}
    return Imported(folder, files)


def offered(made):
    """The tools that are named one by one, without their prefix, or else the package."""
    names = set()
    for source in made["a"].get("tools", []):
        package, _, chosen = source.partition("#")
        names |= {name.removeprefix("compute_") for name in (chosen or package).split(",")}
    return names


USUAL = {"exec", "read_file", "write_file", "edit", "glob", "grep", "download", "system:memory"}
SAFE = {"read_file", "view", "glob", "grep", "system:search"}


@pytest.mark.parametrize(
    "tools, expected",
    [
        ({"toolset": "safe"}, SAFE),
        ({"toolset": "safe", "mode": "automatic"}, SAFE),
        ({"toolset": "safe", "disabled": ["web_*", "g*"]}, {"read_file", "view"}),
        ({"toolset": "safe", "allowed": ["bash", "re*"]}, {"read_file"}),
        ({"toolset": "coding"}, USUAL | {"python", "job", "shell"}),
        ({"toolset": "coding", "disabled": ["execute_*"]}, USUAL | {"job", "shell"}),
        ({"enabled": True}, USUAL),
        (
            {"enabled": True, "web_search": True, "disabled": ["bash"]},
            USUAL - {"exec"} | {"search"},
        ),
        ({"enabled": ["read", "bash"], "allowed": ["read", "write"]}, {"read_file"}),
        ({"mode": "selected", "allowed": ["grep", "web_fetch"]}, {"grep", "fetch"}),
        ({"preset": "FULL"}, {"system:compute", "system:search", "system:memory"}),
    ],
)
def test_a_limit_on_tools_is_carried_over(tmp_path, tools, expected):
    assert offered(agent(tmp_path, tools=tools)) == expected


@pytest.mark.parametrize(
    "tools, reported",
    [
        ({"toolset": "mine"}, "tools.toolset"),
        ({"mode": "selected", "preset": "mine"}, "tools.preset"),
        ({"mode": "careful", "allowed": ["bash"]}, "tools.mode"),
        ({"deny": ["bash"]}, "tools.deny"),
        ({"mode": "none"}, None),
        ({"enabled": False}, None),
        ({"enabled": []}, None),
        ({"disabled": ["*"]}, None),
    ],
)
def test_a_limit_that_is_total_or_unknown_leaves_no_tool_even_for_skills(tmp_path, tools, reported):
    made = agent(tmp_path, {"skills/s/SKILL.md": "Text."}, tools=tools)
    assert "tools" not in made["a"] and "skills" not in made["a"]
    assert "has no tools" in made.said(reported) if reported else made.left_out() == {}


def test_patterns_exclude_from_all_tools(tmp_path):
    tools = {"disabled": ["execute_*", "memory_u*", "rea?", "x*"], "web_search": False}
    made = agent(tmp_path, tools=tools)
    assert set(made["a"]["exclude_tools"]) == {
        *("compute_python", "compute_read_file", "compute_view"),
        *("memory_save", "memory_forget", "search"),
    }
    assert set(made.left_out()) == {"tools.disabled[3]"}


@pytest.mark.parametrize("source", ["src", "src/agents/a"])
def test_the_limits_of_the_whole_installation_apply(tmp_path, source):
    config = {"tools": {"disabled": ["bash"]}, "memory": {"backend": "none"}, "api_key": "hush"}
    spec = {"id": "a", "tools": {"enabled": True}}
    files = {"config.json": json.dumps(config), "agents/a/agent.json": json.dumps(spec)}
    write_tree(tmp_path / "src", files)
    made = Imported(tmp_path, source)
    assert offered(made) == USUAL - {"exec", "system:memory"}
    assert not any(b"hush" in content for content in made.files().values())


def test_nested_skills_are_chosen_by_their_paths_and_categories(tmp_path):
    names = ("lab/survey", "lab/deep/survey", "lab/old", "home/survey")
    files = {f"skills/{name}/SKILL.md": f"Do {name}." for name in names}
    files["skills/lab/survey/run.sh"] = "true"
    for category in ("safe", "risky"):
        files[f"skills/lab/{category}/SKILL.md"] = f"---\ncategory: {category}\n---\nText."
    skills = {"allowed": ["lab/*"], "disabled": ["old"], "categories": ["saf*"]}
    made = agent(tmp_path, files, skills=skills)
    assert made["a"]["skills"] == ["lab-deep-survey", "lab-safe", "lab-survey"]
    assert made.files()["skills/lab-deep-survey/SKILL.md"].endswith(b"Do lab/deep/survey.")
    assert made.files()["skills/lab-survey/run.sh"] == b"true" and made.left_out() == {}


def test_the_workspaces_prompt_files_follow_the_prompt(tmp_path):
    workspace = tmp_path / "src/agents/a/workspace"
    workspace.mkdir(parents=True)
    (workspace / "AGENTS.md").write_bytes("\ufeffRègles.\r\nMore.\r\n".encode())
    (workspace / "USER.md").write_text("Ada.")
    (workspace / "notes.txt").write_text("Private.")
    (workspace / "SOUL.md").symlink_to("notes.txt")
    made = agent(tmp_path, system_prompt="Own.")
    assert made["a"]["system_prompt"] == "Own.\n\nRègles.\nMore.\n\nAda."
    assert {path.rpartition("/")[2] for path in made.left_out()} == {"SOUL.md", "notes.txt"}
