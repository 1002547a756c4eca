"""~/skills, and the rules for a skill's front matter."""

import json
import re

import pytest
from node import ROOT, write_tree

NODES = sorted(path.name for path in (ROOT / "toolhost/skills").iterdir())
VALIDATE = "skills/skill-authoring/scripts/validate.py"


def skill(name, description="Does it."):
    return {f"skills/{name}/SKILL.md": f"---\nname: {name}\ndescription: {description}\n---\n"}


def index(box, file="INDEX.md"):
    return dict(re.findall(r"^- `(.*)`: (.*)$", box.sh(f"cat skills/{file}"), re.MULTILINE))


def test_the_first_command_of_a_sandbox_finds_the_library(node, tmp_path):
    write_tree(tmp_path, skill("deploy"))
    listed = node.cli("exec", "--harness", tmp_path, "--", "ls", "skills").stdout.decode().split()
    assert listed == sorted(["INDEX.md", "deploy", *NODES])
    assert node.cli("exec", "--", "ls", "skills", check=False).returncode != 0


def test_the_library_follows_the_harness(sandbox):
    box = sandbox(harness={})
    nodes = index(box)
    assert list(nodes) == NODES
    box.edit({**skill("memory", "Ours."), "skills/odd/SKILL.md": "", "skills/memory/a/b.md": "b"})
    found = index(box)
    assert "mistake on line 1" in found.pop("odd")
    assert found == {**nodes, "memory": "Ours.", "platform-memory": nodes["memory"]}
    assert "memory_search" in box.sh("cat skills/platform-memory/SKILL.md")
    assert box.sh("cat skills/memory/a/b.md") == "b"
    box.edit(skill("memory", "Mine."))
    assert index(box)["memory"] == "Mine."
    (box.harness / "skills").rename(box.harness / "gone")
    assert index(box) == nodes and box.sh("ls skills").split() == ["INDEX.md", *NODES]
    box.sh("rm -r skills")
    assert index(box) == nodes


def test_a_copy_of_an_entry_becomes_a_skill_of_its_own(sandbox):
    box = sandbox(harness=skill("deploy"))
    box.sh("cp -r skills/deploy skills/mine")
    box.sh("sed -i 's/Does it/Mine/' skills/mine/SKILL.md")
    assert (index(box)["mine"], index(box)["deploy"]) == ("Mine.", "Does it.")


def test_bundled_scripts_run_however_they_were_saved(sandbox):
    script = "#!/usr/bin/env python3\nimport words\nprint(words.WORD, {})\n"
    files = {
        **skill("s"),
        "skills/s/scripts/say.py": script.format(1).replace("\n", "\r\n").encode("utf-8-sig"),
        "skills/s/scripts/words.py": "WORD = 'été'",
        "skills/s/top.sh": "#!/bin/sh\necho top",
    }
    box = sandbox(harness=files)
    assert box.sh("skills/s/scripts/say.py; skills/s/top.sh") == "été 1\ntop\n"
    box.edit({"skills/s/scripts/say.py": script.format(2), "skills/s/new.md": "new"})
    assert box.sh("skills/s/scripts/say.py; cat skills/s/new.md") == "été 2\nnew"
    assert box.sh("touch skills/s/lost || echo refused") == "refused\n"
    for step in "stop", "start":
        box.node.cli("sandbox", step, box.name)
    assert box.exec("skills/s/top.sh").stdout == b"top\n"


def test_what_the_user_keeps_there_stays_and_is_part_of_the_library(sandbox):
    box = sandbox(harness=skill("deploy", "The harness's."))
    box.sh("""
        rm -r skills; mkdir -p skills/deploy skills/memory; echo mine > skills/INDEX.md
        ln -s ~/harness/skills/deploy skills/alias; echo kept > skills/memory/notes
        printf -- '---\\ndescription: Mine.\\n---' > skills/deploy/SKILL.md
    """)
    found = index(box, "platform-INDEX.md")
    assert (found["deploy"], found["harness-deploy"]) == ("Mine.", "The harness's.")
    assert found["alias"] == "The harness's." and "platform-memory" in found
    assert box.sh("cat skills/INDEX.md skills/memory/notes") == "mine\nkept\n"


def test_a_folder_that_is_mounted_there_gets_no_links(sandbox, tmp_path):
    box = sandbox("--mount", f"{tmp_path}:~/skills:rw", harness=skill("deploy"))
    assert box.sh("ls -A skills") == "" and not list(tmp_path.iterdir())


# Front matter for the folder of that name, and words of its one problem.
RULES = {
    "fine": (
        "description: >\n  Two\n  lines.\nlicense: MIT\nallowed-tools: Read\ncompatibility: git\n"
        'metadata:\n  owner: ops\n  version: "1.0"\n  release: 1.2.3',
        None,
    ),
    "Upper_Case": ("description: x", "single hyphens"),
    "two--hyphens": ("description: x", "single hyphens"),
    "n" * 65: ("description: x", "may have 64"),
    "long": (f"description: {'é' * 1025}", "may have 1,024"),
    "lines": ("description: |\n  a\n  b", "one line"),
    "angle": ("description: Use <b>.", "< or >"),
    "cut": ("description: Fix issue #12 and more.", "ends the description at its #"),
    "needs": (f"description: x\ncompatibility: {'x' * 501}", "may have 500"),
    "list": ("description: x\nmetadata:\n  - a", "key: text"),
    "number": ("description: x\nmetadata:\n  version: 1.0", "in quotes"),
}


@pytest.fixture(scope="module")
def ruled(node):
    files = {f"skills/{n}/SKILL.md": f"---\nname: {n}\n{r[0]}\n---" for n, r in RULES.items()}
    return node.sandbox(harness=files)


def test_a_check_warns_of_each_rule_of_the_front_matter(node, ruled):
    report = node.cli("harness", "check", ruled.harness, "--json", check=False).stdout
    problems = [p for p in json.loads(report)["problems"] if p["file"].startswith("skills/")]
    broken = sorted((f"skills/{name}/SKILL.md", words) for name, (_, words) in RULES.items())
    broken = [(file, words) for file, words in broken if words]
    for problem, (file, words) in zip(problems, broken, strict=True):
        assert (problem["file"], problem["severity"]) == (file, "warning")
        assert words in problem["message"]


def test_the_validator_applies_the_same_rules_and_passes_the_nodes_skills(ruled):
    good = ruled.sh(f"PYTHONPATH= {VALIDATE} /run/splox/skills/*/ skills/fine/SKILL.md")
    assert good.count(": valid\n") == len(NODES) + 1
    done = ruled.exec("python3", VALIDATE, "skills/angle", "nowhere", check=False)
    assert done.returncode == 1 and done.stdout.decode().splitlines() == [
        "/home/user/skills/angle/SKILL.md:3: The description must not hold < or >.",
        "/home/user/nowhere/SKILL.md: A skill's folder needs this file.",
    ]
