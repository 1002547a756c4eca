"""What an agent is told of its skills."""

import re

import pytest
from loop.chat_server import answer

OWN = "skills/deploy/SKILL.md"


def listed(chat):
    chat.run(answer("ok"))
    prompt = chat.server.requests[0]["messages"][0]["content"]
    assert prompt.startswith("Be brief.\n\n") and "BODY" not in prompt
    return re.findall(r"^- (\S+) \((\S+)\): (.*)$", prompt, re.MULTILINE)


def test_front_matter_is_read_as_people_write_it(chat):
    spellings = [
        "Ship it: l'été.",
        "Ship it: l'été. # A remark",
        '"Ship it:\\nl\'\\u00e9té."',
        "'Ship it:\n  l''été.'",
        ">-\n  Ship it:\n\n  l'été.",
        "|\n  Ship it:\n  l'été.",
        "\n  Ship it:\n  l'été.",
    ]
    files = {}
    for number, spelling in enumerate(spellings):
        text = f"---\nname: s{number}\ndescription: {spelling}\nmeta:\n  description: no\n---\nBODY"
        files[f"skills/s{number}/SKILL.md"] = text.replace("\n", "\r\n").encode("utf-8-sig")
    names = [f"s{number}" for number in range(len(files))]
    chat.declare(files, system_prompt="Be brief.", skills=names)
    assert listed(chat) == [
        (name, f"/home/user/skills/{name}/SKILL.md", "Ship it: l'été.") for name in names
    ]


def test_only_those_named_are_listed_and_the_nodes_are_in_every_sandbox(chat, sandbox):
    names = ["system:memory", "system:agent-browser"]
    chat.declare({OWN: "broken"}, system_prompt="Be brief.", skills=names)
    skills, bare = listed(chat), sandbox()
    assert [name for name, _, _ in skills] == ["memory", "agent-browser"]
    for name, path, description in skills:
        text = chat.box.sh(f"cat {path}")
        assert text == bare.sh(f"cat /run/splox/skills/{name}/SKILL.md")
        assert f"name: {name}" in text and description in " ".join(text.split())


def test_an_own_skill_takes_its_name_from_the_nodes(chat):
    own = {"skills/memory/SKILL.md": "---\nname: memory\ndescription: Ours.\n---"}
    chat.declare(own, system_prompt="Be brief.", skills=["memory", "system:memory"])
    ours, nodes = listed(chat)
    assert ours == ("memory", "/home/user/skills/memory/SKILL.md", "Ours.")
    assert nodes[:2] == ("platform-memory", "/home/user/skills/platform-memory/SKILL.md")
    assert nodes[2].startswith("Recall")
    hook = (
        "def build(t): return {'system': ' '.join(s['name'] + s['description'] for s in t.skills)}"
    )
    chat.box.edit({"hooks/context.py": hook})
    chat.run(answer("ok"))
    assert chat.server.requests[0]["messages"][0]["content"].startswith(
        "memoryOurs. platform-memory"
    )


@pytest.mark.parametrize(
    "name, text, words",
    [
        ("../deploy", "", 'no skill "../deploy"'),
        ("system:deploy", "", "one of: deploy, system:agent-browser"),
        ("deploy", "# Deploy", "SKILL.md:1: It must start with"),
        ("deploy", "---\nname: deploy\ndescription:\n---", "SKILL.md:3: It needs a description"),
    ],
)
def test_a_missing_or_malformed_skill_fails_the_run_before_any_request(chat, name, text, words):
    chat.declare({OWN: text}, skills=[name])
    assert words in chat.failure() and not chat.server.requests
