"""Bad input, files as people save them, and the destination."""

import json
import random
import resource
import shutil

import pytest
from imports import EXAMPLES, Imported, refusal, run_import
from node import write_tree

YAML, TOML, JSON = "agentfile.yaml", ".bos/config.toml", "agent.json"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
SECRET = "sk-hush0123456789"

BAD = [
    (YAML, "agents:\n  a:\n    tools: [bash\n  b: {}\n", 4, "not valid YAML"),
    (YAML, 'agents:\n  a:\n    metadata:\n      role: "open\n  b: {}\n', 4, "never closed"),
    (YAML, "agents:\n  a: {}\n  a: {}\n", 3, "duplicate of that on line 2"),
    (YAML, "agents:\n  a:\n    runtime:\n      temperature: hot\n", 4, "a number from 0 to 2"),
    (YAML, "agents:\n  a:\n    execution: {max_steps: 1.5}\n", 3, "whole number"),
    (YAML, "agents:\n  a:\n    tools: 5\n", 3, "must be a list, not a number"),
    (YAML, "agents:\n  a:\n    runtime: {resources: {memory: lots}}\n", 3, "a size"),
    (YAML, "agents:\n  lead:\n    collaborators:\n    - leed\n", 4, 'Did you mean "lead"?'),
    (YAML, "agents: {a: {}}\ntriggers:\n- {type: webhook, target_agent: b}", 3, 'no agent "b"'),
    (YAML, "agents: {a: {}}\ntriggers:\n- {type: schedule, cron: 0 25 * * *}", 3, "no hour"),
    (YAML, "agents: {a: {}}\ntriggers:\n- {type: schedule, cron: 5-1 * * * *}", 3, "backwards"),
    (YAML, "agents: {a: {}}\ntriggers:\n- {type: schedule, cron: 0 0 30 2 *}", 3, "never comes"),
    (YAML, "agents: {a: {}}\n---\nagents: {b: {}}\n", 3, "second document"),
    (YAML, "agents: &a\n  b: *a\n", 2, "what holds it"),
    (YAML, "agents: {a: {}}\n\x04more: 1\n", 2, "control character"),
    (YAML, "agents: !include other.yaml\n", 1, "tags"),
    (YAML, ",\n", 1, "not valid YAML"),
    (YAML, "agents:\n  a:\n\ttools: all\n", 3, "indented with a tab"),
    (YAML, "version:\xa01\nagents:\n", 2, "Line 1 has a no-break space"),
    (YAML, "", 1, "at least one agent"),
    (YAML, "- a\n", 1, "a table of keys"),
    (YAML, BOMB, 15, "aliases expanded"),
    (YAML, "a: " + "[" * 1000 + "]" * 1000, 1, "64 deep"),
    (YAML, "a: " + "[" * 3_000_000, 1, "brackets"),
    (YAML, "agents: {a: {}}".encode("utf-16"), 1, "UTF-16"),
    (YAML, "agents:\n  café: {}".encode("latin-1"), 2, "not UTF-8"),
    (YAML, "#" * (5 << 20), None, "larger than 4 MiB"),
    (TOML, f"[agents.a]\nkey = {SECRET}\n", 2, "not valid TOML"),
    (TOML, "[agents.a]\nmodel = 'a/b'\nmodel = 'a/b'\n", 3, "redefine"),
    (TOML, "[agents.a]\nsystem_prompt = 5\n", 2, "must be text, not a number"),
    (TOML, "[agents.a]\n_parent = 'b'\n", 2, 'no agent "b"'),
    (TOML, "[agents.a]\n_parent = 'b'\n[agents.b]\n_parent = 'a'\n", 4, "a -> b -> a"),
    (TOML, "[agents.a]\nplugin-bindings.SubagentPlugin.enabled = ['b']", 2, 'no agent "b"'),
    (TOML, "[agents.a]\n[runtime.actors.x]\nagent = 'b'\n", 3, 'no agent "b"'),
    (TOML, "default_agent = 'b'\n[agents.a]\n", 1, 'no agent "b"'),
    (TOML, "a." * 1_000_000 + "a = 1", 1, "dots"),
    (TOML, "a." * 19_000 + "a = 1", 1, "64 deep"),
    (TOML, "title = 'other'\n", 1, "defines no agent"),
    (JSON, f'{{\n"id": "a",\n"token": "{SECRET}\n}}', 3, "not valid JSON"),
    (JSON, '{\n"id": "a",\n"id": "b"}', 3, "duplicate"),
    (JSON, '{"id": "a",\n"default": 1\n}', 2, "true or false"),
    (JSON, '{"id": "a\\nb"}', 1, "one line"),
    (JSON, "[" * 1_000_000, 1, "64 deep"),
]


@pytest.mark.parametrize("file, text, line, cause", BAD, ids=[case[3] for case in BAD])
def test_bad_input_names_its_place_and_writes_nothing(tmp_path, file, text, line, cause):
    said = refusal(tmp_path, {file: text if isinstance(text, bytes) else text.encode()})
    assert said.startswith(f"splox-node: src/{file}:{f'{line}:' if line else ''} "), said
    assert cause in said and "hush" not in said


def test_a_fault_in_front_matter_has_the_line_of_its_file(tmp_path):
    files = {TOML: "", ".bos/agents/a.md": "---\nmodel: a/b\nsystem_prompt: x\n---\nBody."}
    assert "src/.bos/agents/a.md:3: system_prompt: " in refusal(tmp_path, files)


def test_a_source_that_fits_no_format_or_two(tmp_path):
    said = refusal(tmp_path, {"notes.txt": ""})
    assert all(name in said for name in (YAML, TOML, "agents/ID/agent.json"))
    assert ".yaml" in refusal(tmp_path, {}, "src/notes.txt")
    assert "No such file" in refusal(tmp_path, {}, "gone")
    assert "several sources" in refusal(tmp_path, {YAML: "agents: {a: {}}", TOML: ""})
    assert 'no environment "x"' in refusal(tmp_path, {}, f"src/{YAML}", "--environment", "x")


def test_the_destination_must_be_new_or_empty(tmp_path):
    write_tree(tmp_path, {"used/.mine": "kept", "file": ""})
    for taken in ("used", "file"):
        done = run_import(tmp_path, EXAMPLES / "bos", taken)
        assert done.returncode == 1 and b"not an empty directory" in done.stderr
    assert [path.name for path in (tmp_path / "used").iterdir()] == [".mine"]
    (tmp_path / "empty").mkdir()
    inode = (tmp_path / "empty").stat().st_ino
    for free in ("empty", "a/b/c/"):
        assert run_import(tmp_path, EXAMPLES / "bos", free).returncode == 0
        written = {path.name for path in (tmp_path / free).iterdir()}
        assert written == {"README.md", "programs", "skills"}
    assert (tmp_path / "empty").stat().st_ino == inode
    assert {path.name for path in tmp_path.iterdir()} == {"used", "file", "empty", "a"}


def test_a_write_that_fails_leaves_nothing(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    write_tree(tmp_path, {JSON: json.dumps({"id": "a", "system_prompt": "x" * 9000})})
    (tmp_path / "empty").mkdir()
    for directory in ("empty", "a/b"):
        done = run_import(tmp_path, JSON, directory, preexec_fn=limit)
        assert done.returncode == 1 and b"File too large" in done.stderr
    assert {path.name for path in tmp_path.rglob("*")} == {JSON, "empty"}


def test_the_report_is_printed_and_kept(tmp_path):
    printed = run_import(tmp_path, EXAMPLES / "bos", "my team").stdout.decode()
    line = "bos/.bos/config.toml:7: agent.defaults.tool_noise_filter: Tool results stay"
    assert line in printed and line in (tmp_path / "my team/README.md").read_text()
    assert "splox-node actor up 'my team'" in printed


@pytest.mark.parametrize("example", ["ninetrix", "bos", "openprogram"])
def test_a_bom_and_crlf_change_nothing(tmp_path, example):
    for copy in ("clean", "windows"):
        shutil.copytree(EXAMPLES / example, tmp_path / copy / "src")
    for path in (tmp_path / "windows").rglob("*"):
        if path.is_file():
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    clean, windows = (Imported(tmp_path / copy, {}) for copy in ("clean", "windows"))
    assert windows.files() == clean.files()


@pytest.mark.parametrize(
    "files",
    [
        {
            YAML: f"""
            mcp_gateway: {{url: u, token: {SECRET}}}
            agents:
              a:
                skills: [s]
                persistence: {{url: "postgres://u:{SECRET}@db"}}
                tools:
                - {{source: "openapi://https://x/?key={SECRET}", auth: {{token: {SECRET}}}}}
            """,
            "s/SKILL.md": "Text.",
            "s/.env": SECRET,
            "s/deep/server.pem": SECRET,
        },
        {
            TOML: f"""
            platform = {{ envfile = ".env", envs.KEY = "{SECRET}" }}
            exts.ep_provider.litellm.api_key = "{SECRET}"
            runtime.channels = [{{ settings.token = "{SECRET}" }}]
            agents.a.api_key = "{SECRET}"
            """,
            ".bos/.env": f"OPENAI_API_KEY={SECRET}",
        },
    ],
    ids=["ninetrix", "bos"],
)
def test_credentials_are_neither_copied_nor_printed(tmp_path, files):
    made = Imported(tmp_path, files)
    assert len(made.left_out()) == 5
    assert "hush" not in f"{made.report} {made.files()}"


def test_a_skill_keeps_its_scripts_but_not_its_links(tmp_path):
    files = {YAML: "agents: {a: {skills: [s]}}", "s/SKILL.md": "Text.", "s/bin/go": b"\xff\r\n"}
    write_tree(tmp_path / "src", files)
    (tmp_path / "src/s/bin/go").chmod(0o755)
    (tmp_path / "src/s/link").symlink_to(f"../{YAML}")
    made = Imported(tmp_path, {})
    assert made.files()["skills/s/bin/go"] == b"\xff\r\n"
    assert (made.dir / "skills/s/bin/go").stat().st_mode & 0o100
    assert made.left_out() == {"src/s/link": None}


PIECES = [*"\"'\\{}#%$`/.:[] aZ9é研😀", '"""', "../", "\\n", "\\u00", "');", "class", "\u2028"]
CONTROLS = ["\n", "\t", "\x00", "\x1b[2J", "\x7f", "\x9b", "\u202e"]


@pytest.mark.parametrize("seed", range(40))
def test_text_stays_text(tmp_path, seed):
    rng = random.Random(seed)

    def text(pieces=PIECES + CONTROLS):
        return f"{rng.choice('.é/a')}{''.join(rng.choices(pieces, k=rng.randrange(12)))}."

    def quoted(value):
        plain = json.dumps(value, ensure_ascii=False)
        return "".join(f"\\u{ord(c):04x}" if "~" < c < "\xa0" else c for c in plain)

    name, role, description, thought, message, action = text(PIECES), *(text() for _ in range(5))
    agent = {
        "metadata": {"role": role, "description": description},
        "runtime": {"model": thought, "resources": {"warm_pool": True}},
        "execution": {"thinking": {"enabled": True, "prompt": thought}},
        "governance": {"human_approval": {"actions": [action]}},
        "triggers": [{"type": "webhook", "endpoint": text(), "message": message}],
        text(): 1,
    }
    made = Imported(tmp_path, {YAML: quoted({"agents": {name: agent}}).encode()})
    assert made[name]["system_prompt"] == f"You are a {role}."
    assert (made[name]["description"], made[name]["model"]) == (description, thought)
    assert made[name]["thinking"]["prompt"] == thought and made.approvals() == {name: [action]}
    [(actor, fields)] = made.actors.items()
    [(_, trigger, sent)] = fields["triggers"]
    assert sent == message and len(made.left_out()) == 1
    for word in (actor, trigger, made.sandbox()["keep"]):
        assert word.isascii() and word[0].isalnum() and word.strip("._-").isprintable()
        assert not set(word) & set("/ \\\"'") and len(word) <= 57
    assert sorted(made.files()) == sorted(made.report["files"])
    assert {path.name for path in tmp_path.iterdir()} == {"src", "out"}
    printed = run_import(tmp_path, "src", "again").stdout.decode()
    assert not set(printed) & set("\x00\x1b\x7f\x9b\u202e")
