"""agent() in programs/<program>/main.py."""

import pytest

IMPORT = "from pathlib import Path\nfrom splox import agent\n"


def declare(host, source, program="splox"):
    host.edit({f"programs/{program}/main.py": IMPORT + source})


def ask(host, program="", name=""):
    return host.value("agent", program=program, name=name)["spec"]


def refusal(host, program="", name=""):
    return host.request("agent", program=program, name=name)["error"]["message"]


def test_the_last_agent_answers_with_its_whole_spec(host):
    settings = {
        "reasoning": "max",
        "max_output_tokens": 48000,
        "temperature": 0,
        "top_p": 0.5,
        "top_k": 40,
        "seed": 1,
        "stop": ["END"],
        "cache_control": "5m",
        "modalities": ["text", "image"],
        "voice_llm_model": "v",
        "voice_llm_endpoint_id": "7b0c1f5e-0000-4000-8000-000000000001",
        "tool_choice": "auto",
        "description": "Leads.",
        "context_memory": {"max_messages": 1},
        "additional_realtime_config": {"b": 2},
        "max_iterations": 7,
    }
    declare(
        host,
        "helper = agent('Helper', text_llm_endpoint_id='id', model=None)\n"
        "agent('Lead', system_prompt=lambda: 'Hi.', model='m', provider='p', tools=('notes',),"
        f" skills=['system:memory'], agents=[helper], **{settings})",
    )
    assert ask(host) == {
        "name": "Lead",
        "tools": ["notes"],
        "skills": ["system:memory"],
        "agents": ["Helper"],
        "config": {
            "system_prompt": "Hi.",
            "text_llm_model": "m",
            "text_llm_provider": "p",
            **settings,
        },
    }
    defaults = {"system_prompt": "", "max_iterations": 10}
    assert ask(host, name="Helper")["config"] == {**defaults, "text_llm_endpoint_id": "id"}


@pytest.mark.parametrize(
    "call, words",
    [
        ("agent('A', reasonning='max')", ["TypeError", "Did you mean reasoning?"]),
        ("agent('A', reasoning='maximum')", ["ValueError", "off, minimal, low, medium, high, max"]),
        ("agent('A', cache_control='2m')", ["ValueError", "5m, 1h"]),
        ("agent('A', tools='system:compute')", ["TypeError", "a list of strings"]),
        ("agent('A', agents=['B'])", ["TypeError", "not of names"]),
        ("agent('A', max_iterations=0)", ["ValueError", "from 1 up"]),
        ("agent('A', max_iterations=True)", ["TypeError", "whole number"]),
        ("agent('A', temperature=float('nan'))", ["ValueError", "temperature"]),
        ("agent('A', system_prompt=Path('p.md'))", ["TypeError", "returns text"]),
        ("agent(' ')", ["ValueError", "not empty"]),
        ("agent('A'); agent('A')", ["ValueError", "declared twice"]),
        ("agent('A', system_prompt=lambda: open('gone.md').read())", ["gone.md"]),
    ],
)
def test_a_mistake_is_reported_at_its_line(host, call, words):
    declare(host, call)
    message = refusal(host)
    assert all(word in message for word in [*words, 'main.py", line 3']), message
    assert "declarations.py" not in message


def test_a_prompt_function_must_return_text(host):
    declare(host, "agent('A', system_prompt=lambda: None)")
    assert "must return text" in refusal(host)


def test_the_program_is_run_afresh_for_every_question(host):
    declare(host, "agent('A', system_prompt=Path(__file__).with_name('p.md').read_text('utf-8'))")
    for saved, prompt in ((b"old", "old"), ("\ufeffnew é\r\n".encode(), "new é\n")):
        host.edit({"programs/splox/p.md": saved})
        assert ask(host)["config"]["system_prompt"] == prompt


@pytest.mark.parametrize(
    "file, statement",
    [("team.py", "import team"), ("team.py", "from . import team"), ("a/team.py", "import a.team")],
)
def test_each_program_imports_its_own_siblings(host, file, statement):
    for program in ("one", "v1.2"):
        declare(host, statement, program)
        host.edit({f"programs/{program}/{file}": f"{IMPORT}agent('of {program}')"})
    names = [ask(host, program)["name"] for program in ("one", "v1.2", "one")]
    assert names == ["of one", "of v1.2", "of one"]


def test_asking_leaves_the_state_that_tools_share_with_the_program(host):
    host.edit({"shared.py": f"{IMPORT}seen = []\nhelper = agent('Helper')"})
    host.edit(
        {"tools/t.py": "def f():\n  import shared\n  shared.seen += [1]\n  return shared.seen"}
    )
    declare(host, "import shared\nagent('Lead', agents=[shared.helper])")
    assert host.ok("t__f") == [1]
    assert ask(host, name="Helper")["name"] == "Helper"
    assert host.ok("t__f") == [1, 1]


def test_a_missing_program_or_agent_is_named_with_the_choices(host):
    assert "harness init" in refusal(host)
    declare(host, "", "only")
    assert "programs/only/main.py declares no agent" in refusal(host)
    declare(host, "agent('A')", "only")
    assert host.value("agent", program="", name="")["program"] == "only"
    assert 'no agent "B". Name one of: A' in refusal(host, name="B")
    declare(host, "agent('B')", "second")
    assert "only, second" in refusal(host)
    assert "only, second" in refusal(host, "../tools")
    declare(host, "agent('C')")
    assert ask(host)["name"] == "C"
