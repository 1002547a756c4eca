import pytest
from imports import EXAMPLES, Imported


def agentfile(folder, text, *flags, **files):
    return Imported(folder, {"agentfile.yaml": text, **files}, *flags)


def test_the_example(tmp_path):
    made = Imported(tmp_path, EXAMPLES / "ninetrix")
    assert made.default == "editor" and made.sub_agents("editor") == ["researcher"]
    assert made["editor"] == {
        "system_prompt": "You are a news editor.\n\nGoal: Publish a short, correct digest\n\n"
        "Instructions:\nHave the researcher find the facts.\nSave the digest as digest.md.\n\n"
        "Constraints:\n- Name a source for every claim\n- Stay under 300 words",
        "provider": "anthropic",
        "model": "claude-sonnet-4-6",
        "tools": ["system:compute#compute_exec,compute_read_file,compute_write_file,compute_glob"],
        "max_output_tokens": 8192,
        "tool_timeout": 60,
        "context_memory": {"strategy": "window", "context_tokens": 50000},
        "max_iterations": 15,
        "thinking": {
            "prompt": "Decide what the reader needs to know first.",
            "max_output_tokens": 2048,
            "min_input_length": 50,
        },
    }
    researcher = made["researcher"]
    assert (researcher["provider"], researcher["temperature"]) == ("gemini", 0.4)
    assert researcher["tools"] == ["system:compute#compute_read_file", "system:search"]
    assert researcher["skills"] == ["citing"]
    assert made.actors == {
        "editor": {
            "agent": "editor",
            "triggers": [("schedule", "schedule", "0 9 * * 1-5", "Write today's digest.")],
        },
        "researcher": {"agent": "researcher", "triggers": [("webhook", "tips", None)]},
    }
    assert made.sandbox() == {"cpus": 1.0, "memory": "1Gi", "keep": "editor"}
    assert made.approvals()["editor"] == ["compute_exec"]
    assert made.left_out() == {
        "governance.max_budget_per_run": 5,
        "agents.researcher.tools[2]": 48,
        "environments.draft": 61,
    }
    assert "POST /hooks/researcher/tips" in made.said("triggers[1]")


def test_an_environment_merges_tables(tmp_path):
    made = Imported(tmp_path, EXAMPLES / "ninetrix", "--environment", "draft")
    assert (made["editor"]["model"], made["editor"]["tool_timeout"]) == ("claude-haiku-4-5", 60)
    assert "overridden" in made.said("agents.editor.runtime.model")


def test_every_key_that_is_not_carried_over_is_reported(tmp_path):
    made = agentfile(
        tmp_path,
        """\
        agents:
          a:
            metadata: {name: Other, colour: red}
            runtime: {temprature: 1, max_turns: 30}
            tools: [notify, ./mine.py, "hub://x@1", {name: b, source: "builtin://bash", wat: 1}]
            skills: ["hub://playbook", ./missing]
            packages: [jq]
            output_type: {type: object}
            transfer_timeout: 5
            routing: {mode: auto}
            execution: {mode: planned, max_steps: 4, verify_steps: true, thinking: {model: m}}
            governance: {rate_limit: 1_per_minute, human_approval: {notify_url: "http://x"}}
            triggers: [{type: channel}, {type: webhook, port: 1, cron: x}]
        governance: {budget_warning_usd: 1}
        volumes: {data: {host_path: /srv/my data, read_only: true}}
        empty: {}
        """,
    )
    lines = {
        3: "metadata.name metadata.colour",
        4: "runtime.temprature runtime.max_turns",
        5: "tools[0] tools[1] tools[2] tools[3].wat",
        6: "skills[0] skills[1]",
        7: "packages",
        8: "output_type",
        9: "transfer_timeout",
        10: "routing.mode",
        11: "execution.mode execution.verify_steps execution.thinking.model",
        12: "governance.rate_limit governance.human_approval.notify_url",
        13: "triggers[0] triggers[1].port triggers[1].cron",
    }
    expected = {f"agents.a.{key}": line for line, keys in lines.items() for key in keys.split()}
    assert made.left_out() == {**expected, "governance": 14, "volumes.data": 15, "empty": 16}
    assert 'Did you mean "temperature"?' in made.said("agents.a.runtime.temprature")
    assert "--mount '/srv/my data:/workspace'" in made.said("volumes.data")
    assert made["a"]["max_iterations"] == 4 and "thinking" not in made["a"]


def test_an_agents_own_block_replaces_the_roots_whole(tmp_path):
    made = agentfile(
        tmp_path,
        """
        execution: {max_steps: 3, thinking: true}
        governance: {human_approval: {actions: [shell, transfer_to_agent]}}
        agents:
          a: {tools: all, collaborators: [b]}
          b: {runtime: {max_turns: 7}, execution: {}, governance: {}}
        """,
    )
    assert (made["a"]["max_iterations"], made["b"]["max_iterations"]) == (3, 7)
    assert "thinking" in made["a"] and "thinking" not in made["b"]
    ways_to_run = [f"compute_{tool}" for tool in ("exec", "computer", "job", "python", "shell")]
    assert made.approvals() == {"a": [*ways_to_run, "b"]}


def test_cycles_are_kept_and_the_entry_agent_is_last(tmp_path):
    made = agentfile(
        tmp_path,
        """
        agents:
          a: {collaborators: [b]}
          b: {collaborators: [a, b]}
          c: {collaborators: [a]}
        """,
    )
    assert made.default == "a"
    assert [made.sub_agents(name) for name in "abc"] == [["b"], ["a", "b"], ["a"]]


def test_names_that_python_or_a_tool_cannot_have(tmp_path):
    names = ["class", "agent", "a-b", "a b", "search", "研究", "1st"]
    agents = "".join(f"  {name}: {{}}\n" for name in names)
    made = agentfile(tmp_path, f"agents:\n  prompt: {{collaborators: {names}}}\n{agents}")
    renamed = ["class", "agent", "a-b", "a b-agent", "search-agent", "研究-agent-2", "1st"]
    assert made.sub_agents("prompt") == renamed


def test_the_first_agent_that_has_a_resource_sets_it(tmp_path):
    made = agentfile(
        tmp_path,
        """\
        agents:
          a: {runtime: {resources: {memory: 2Gi, base_image: "python:3.12-slim"}}}
          b: {runtime: {resources: {memory: 1Gi, storage: 5Gi, cpu: 0.5}}}
        """,
    )
    expected = {"memory": "2Gi", "image": "python:3.12-slim", "disk": "5Gi", "cpus": 0.5}
    assert made.sandbox() == expected
    assert made.left_out() == {"agents.b.runtime.resources.memory": 3}
    assert made.report["next"][0] == "splox-node image pull python:3.12-slim"


@pytest.mark.parametrize(
    "provider, advice",
    [("bedrock", "[providers.bedrock]"), ("azure", "deployment"), ("groq", None)],
)
def test_a_provider_that_needs_config_is_noted(tmp_path, provider, advice):
    made = agentfile(tmp_path, f"agents: {{a: {{runtime: {{provider: {provider}}}}}}}")
    said = made.said("agents.a.runtime.provider")
    assert made["a"]["provider"] == provider and (advice in said if advice else not said)


def test_anchors_and_merge_keys(tmp_path):
    made = agentfile(
        tmp_path,
        """\
        agents:
          a:
            runtime: &shared {model: one, max_tokens: 5}
          b:
            runtime: {model: two, <<: *shared}
            stray: *shared
        """,
    )
    assert (made["b"]["model"], made["b"]["max_output_tokens"]) == ("two", 5)
    assert made.left_out() == {"agents.b.stray": 6}


def test_escapes_as_pythons_dumper_writes_them(tmp_path):
    made = agentfile(tmp_path, r'agents: {a: {metadata: {description: "à\_\xe9\N😀\_."}}}')
    assert made["a"]["description"] == "à\xa0é\x85😀\xa0."


def test_a_skill_gets_the_description_that_it_needs(tmp_path):
    made = agentfile(tmp_path, "agents: {a: {skills: [tips.md]}}", **{"tips.md": "# Be: kind\n"})
    expected = b'---\nname: tips\ndescription: "Be: kind"\n---\n# Be: kind\n'
    assert made.files()["skills/tips/SKILL.md"] == expected


def test_the_cap_on_rounds_is_twenty_or_the_lower_of_those_given(tmp_path):
    made = agentfile(
        tmp_path,
        """
        agents:
          usual: {}
          steps: {execution: {max_steps: 40}}
          both: {runtime: {max_turns: 5}, execution: {max_steps: 40}}
        """,
    )
    assert [made[name]["max_iterations"] for name in ("usual", "steps", "both")] == [20, 40, 5]


def test_approval_of_file_tools_covers_those_that_ninetrix_lacks(tmp_path):
    approval = "governance: {human_approval: {actions: [write_file, read_file]}}"
    made = agentfile(tmp_path, f"{approval}\nagents: {{a: {{tools: all}}}}")
    tools = [f"compute_{name}" for name in ("write_file", "edit", "read_file", "view")]
    assert made.approvals() == {"a": tools}


@pytest.mark.parametrize("cron", ["@daily", "0 9 ? * Fri-sun"])
def test_a_schedule_that_the_node_takes_is_imported(tmp_path, cron):
    trigger = f"{{type: schedule, cron: '{cron}', message: Go.}}"
    made = agentfile(tmp_path, f"agents: {{a: {{triggers: [{trigger}]}}}}")
    assert made.actors["a"]["triggers"] == [("schedule", "schedule", cron, "Go.")]
