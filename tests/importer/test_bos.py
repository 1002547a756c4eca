import pytest
from imports import EXAMPLES, Imported

ALL = ["system:compute", "system:search", "system:memory"]
SKILL = "---\ndescription: d\n---\nDo {}.\n"


def project(folder, config, files=None, **options):
    files = {"config.toml": config, **(files or {})}
    return Imported(folder, {f".bos/{name}": text for name, text in files.items()}, **options)


@pytest.mark.parametrize("source", ["bos", "bos/.bos", "bos/.bos/config.toml"])
def test_the_example(tmp_path, source):
    made = Imported(tmp_path, EXAMPLES / source)
    assert made.default == "main" and made.sub_agents("main") == ["researcher", "writer"]
    assert made["main"] == {
        "system_prompt": "You lead a documentation team. Delegate, then check the result.",
        "provider": "openai",
        "model": "gpt-6.2-sol",
        "tools": ALL,
        "exclude_tools": ["compute_write_file"],
        "tool_notes": {"compute_grep": "Search before you read a whole file."},
        "skills": ["house-style"],
        "max_iterations": 80,
        "context_memory": {"context_tokens": 60000},
    }
    assert made["writer"] == {
        "system_prompt": "You write manuals. Use only the facts that you are given.",
        "description": "Turns findings into a page.",
        "provider": "anthropic",
        "model": "claude-sonnet-4-6",
        "tools": ["system:compute#compute_read_file,compute_write_file"],
        "skills": ["house-style"],
        "reasoning": "low",
        "max_iterations": 30,
        "context_memory": {"context_tokens": 60000},
    }
    assert made["researcher"]["tools"][1] == "system:search#search"
    assert made.actors == {
        "main": {"agent": "main", "display_name": "Lead", "max_restarts": 3},
        "quick": {
            "agent": "researcher",
            "restart_on_error": False,
            "provider": "groq",
            "model": "llama-3.3-70b-versatile",
            "max_iterations": 10,
        },
    }
    assert made.left_out() == {"agent.defaults.tool_noise_filter": 7}


def test_tables_merge_and_lists_replace_along_the_chain(tmp_path):
    made = project(
        tmp_path,
        """
        [agent.defaults]
        model = "openrouter/anthropic/claude"
        tools = { disabled = ["Bash"], usages = { ReadFile = "r" } }
        [agents.main]
        _parent = "middle"
        tools.usages.EditFile = "e"
        [agents.middle]
        _parent = "top"
        tools.disabled = ["WebFetch"]
        [agents.top]
        _parent = "BOS"
        system_prompt = "Top."
        """,
    )
    main = made["main"]
    assert (main["provider"], main["model"]) == ("openrouter", "anthropic/claude")
    assert main["system_prompt"] == "Top." and main["exclude_tools"] == ["fetch"]
    assert main["tool_notes"] == {"compute_read_file": "r", "compute_edit": "e"}
    assert {"compute_exec", "compute_shell"} < set(made["top"]["exclude_tools"])
    assert "built-in" in made.said("agents.top._parent") and made.left_out() == {}


def test_a_later_file_replaces_an_agent_whole(tmp_path):
    files = {"agents/a.toml": 'name = "x"\nmax_iterations = 2', "agents/x.md": "Last."}
    made = project(tmp_path, "[agents.x]\nmax_tokens = 5", files)
    assert (made["x"]["system_prompt"], made["x"]["max_iterations"]) == ("Last.", 80)
    assert made["x"]["context_memory"] == {"context_tokens": 131072}
    assert {"agents.x", "src/.bos/agents/a.toml", "max_iterations"} <= set(made.left_out())


@pytest.mark.parametrize("text", ["---\nmodel: [a\n---\nBody.", "---\nmodel: a\nBody."])
def test_invalid_front_matter_makes_the_whole_file_the_prompt(tmp_path, text):
    made = project(tmp_path, "", {"agents/a.md": text})
    assert made["a"]["system_prompt"] == text and made.left_out() == {"front matter": 1}
    assert "--provider and --model" in made.said(None)


@pytest.mark.parametrize("first", range(4))
def test_the_model_falls_back_in_order(tmp_path, first):
    sources = [
        {".env": "KEY=k\nexport BOS_MODEL='openai/m0'\n"},
        '[platform.envs]\nBOS_MODEL = "openai/m1"\n',
        {"BOS_MODEL": "openai/m2"},
        '[exts.ep_provider.litellm]\nmodel = "openai/m3"\n',
    ]
    files, envs, env, provider = [s if i >= first else type(s)() for i, s in enumerate(sources)]
    config = f'[platform]\nenvfile = ".env"\n[agents.a]\n{envs}{provider}'
    assert project(tmp_path, config, files, env=env)["a"]["model"] == f"m{first}"


def test_an_actor_overrides_only_what_differs(tmp_path):
    made = project(
        tmp_path,
        """
        [agents.main]
        tools.disabled = ["EditFile"]
        [agents.helper]
        [runtime.actors.free]
        agent = "main"
        agent_cfg = { system_prompt = "Free.", tools.disabled = [] }
        [runtime.actors._boss]
        agent = "main"
        agent_cfg.plugin-bindings.SubagentPlugin.enabled = ["helper"]
        """,
    )
    assert made.actors == {
        "free": {"agent": "main", "exclude_tools": [], "system_prompt": "Free."},
        "boss": {"agent": "main-for-boss"},
    }
    assert (made.sub_agents("main"), made.sub_agents("main-for-boss")) == ([], ["helper"])


def test_plugins(tmp_path):
    made = project(
        tmp_path,
        """
        [agent.defaults.plugin-bindings]
        SubagentPlugin.enabled = ["*"]
        SkillsPlugin = { preload = ["a"], exclude = ["c"] }
        [agents.main]
        system_prompt = "Hi."
        [agents.bare]
        plugins.enabled = ["PlanPlugin"]
        """,
        {f"skills/{name}/SKILL.md": SKILL.format(name) for name in "abc"},
    )
    assert made["main"]["system_prompt"] == "Hi.\n\nDo a." and made["main"]["skills"] == ["a", "b"]
    assert (made.sub_agents("main"), made.sub_agents("bare")) == (["bare"], [])
    assert made["bare"]["tools"] == ALL[:2] and "skills" not in made["bare"]
    assert set(made.left_out()) == {"agents.bare.plugins.enabled[0]", "src/.bos/skills/c"}


def test_what_belongs_to_the_runtime_of_bos_is_reported(tmp_path):
    made = project(
        tmp_path,
        """\
        [agents.main]
        tools.enabled = ["MyTool"]
        mood = "calm"
        [harness]
        chat_store = "JsonlChatStore"
        [exts.ep_tool.GrepSearch]
        extend_ignore = ["*.js"]
        [runtime]
        main_actor = "main"
        gateway.port = 0
        actors.main = {}
        [[runtime.channels]]
        type = "TelegramChannel"
        """,
        {"extensions/mine.py": ""},
    )
    assert made.left_out() == {
        "agents.main.tools.enabled[0]": 2,
        "agents.main.mood": 3,
        "harness.chat_store": 5,
        "exts.ep_tool.GrepSearch.extend_ignore": 7,
        "runtime.main_actor": 9,
        "runtime.gateway": 10,
        "runtime.channels[0]": 12,
        "src/.bos/extensions": None,
    }


@pytest.mark.parametrize("built_in, key", [("BOS", "main_actor"), ("_default", "default_actor")])
def test_the_main_actors_agent_is_the_default_with_the_actors_team(tmp_path, built_in, key):
    made = project(
        tmp_path,
        f"""
        [agents.poet]
        [agents.analyst]
        [runtime]
        {key} = "main"
        [runtime.actors.main]
        agent = "{built_in}"
        agent_cfg.plugin-bindings.SubagentPlugin.enabled = ["analyst"]
        [runtime.actors.bard]
        agent = "poet"
        """,
    )
    assert made.default == made.actors["main"]["agent"] == f"{built_in}-for-main"
    assert made.sub_agents(made.default) == ["analyst"]


def test_the_default_agent_has_the_main_actors_limits(tmp_path):
    made = project(
        tmp_path, '[agents.main]\n[runtime.actors.main]\nagent_cfg.tools.enabled = ["Bash"]'
    )
    assert made[made.default]["tools"] == ["system:compute#compute_exec"]


def test_an_older_config_allows_only_what_it_lists(tmp_path):
    config = """
        [platform.agent_defaults]
        model = "openai/m"
        skills = []
        exclude_subagents = []
        [[platform.agents]]
        name = "lead"
        tools = ["AskSubagent", "LoadSkill", "ReadFile"]
        skills = "*"
        exclude_skills = ["b"]
        subagents = ["scout", "bare"]
        system_prompt = { _default = "Lead.", memory = "Recall." }
        [[platform.agents]]
        name = "scout"
        tools = "*"
        exclude_tools = ["WebFetch"]
        [[platform.agents]]
        name = "bare"
        [harness.skills_loader]
        skill_dirs = ["mine"]
        [main]
        agent = "lead"
        actors.bob.agent = "scout"
        """
    files = {f"mine/{name}/SKILL.md": SKILL.format(name) for name in "ab"}
    files["agents/filed.md"] = "---\ntools: [Bash, Repl]\nexclude_tools: [Repl]\n---\nFiled."
    made = Imported(tmp_path, {"bos.toml": config, **files})
    assert made.default == "lead" and made.sub_agents("lead") == ["scout", "bare"]
    lead, scout = made["lead"], made["scout"]
    assert (lead["system_prompt"], lead["model"], lead["skills"]) == (
        "Lead.\n\nRecall.",
        "m",
        ["a"],
    )
    assert lead["tools"] == ["system:compute#compute_read_file"]
    assert (scout["tools"], scout["exclude_tools"]) == (ALL[:2], ["fetch"])
    assert "skills" not in scout and "tools" not in made["bare"]
    assert made["filed"]["tools"] == ["system:compute#compute_exec"]
    assert made.actors == {"bob": {"agent": "scout"}} and set(made.left_out()) == {"src/mine/b"}


@pytest.mark.parametrize(
    "limit",
    [
        'tools.disabled = ["*"]',
        'plugin-bindings = { SkillsPlugin.exclude = ["*"], SubagentPlugin.disabled = ["*"] }',
        "plugin-bindings = { SkillsPlugin.allow = [], SubagentPlugin.enabled = [] }",
    ],
)
def test_excluding_everything_leaves_no_skill_or_sub_agent(tmp_path, limit):
    defaults = 'SubagentPlugin.enabled = ["*"]\nSkillsPlugin.allow = ["*"]'
    config = f"[agent.defaults.plugin-bindings]\n{defaults}\n[agents.other]\n[agents.main]\n{limit}"
    made = project(tmp_path, config, {"skills/a/SKILL.md": SKILL.format("a")})
    assert "skills" not in made["main"] and made.sub_agents("main") == []
    assert made["other"]["skills"] == ["a"] and made.sub_agents("other") == ["main"]
