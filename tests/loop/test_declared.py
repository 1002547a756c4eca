"""A declaration is asked, not stored: what each edit changes, and when."""

import json

import pytest
from loop.chat_server import answer, shell, use

MAIN = "programs/splox/main.py"
TEAM = """
    from pathlib import Path
    from splox import agent

    def text_of(role):
        return lambda: (Path(__file__).parent / "prompts" / f"{role}.md").read_text("utf-8")

    shared = dict(model="m", provider="mock", tools=["system:compute"], max_iterations=500)
    worker = agent("Worker", system_prompt=text_of("worker"), description="Use it.", **shared)
    agent("Lead", system_prompt=text_of("lead"), agents=[worker],
          skills=["system:memory", "system:agent-browser"], **shared)
"""
PROMPTS = {"programs/splox/prompts/lead.md": "Lead.\n", "programs/splox/prompts/worker.md": "Work."}


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


def after_editing(edit, reply):
    def send(handler):
        edit()
        reply(handler)

    return send


def test_a_team_with_prompt_files_skills_and_a_guard_works(chat):
    guard = """
        def before(t, call):
            if call["name"] == "shell__run" and "mkfs" in call["args"].get("cmd", ""):
                return t.Deny("No formatting.")
            return t.USE_DEFAULT
    """
    tool = """
        from tools.compute import compute_exec
        def run(cmd: str): return compute_exec(cmd)["stdout"]
    """
    main = TEAM.replace('["system:compute"]', '["system:compute", "shell"]')
    chat.box.edit({MAIN: main, **PROMPTS, "hooks/tools.py": guard, "tools/shell.py": tool})
    work = use(("shell__run", {"cmd": "echo mkfs"}), ("shell__run", {"cmd": "echo fine"}))
    end = chat.run(use(("worker", {"prompt": "go"})), work, answer("did it"), answer("done"))
    assert (end["status"], chat.server.results()) == ("completed", ["did it"])
    lead, _, worker, _ = (request["messages"] for request in chat.server.requests)
    assert (
        lead[0]["content"].startswith("Lead.\n") and "skills/memory/SKILL.md" in lead[0]["content"]
    )
    told = [worker[index]["content"] for index in (0, -2, -1)]
    assert told == ["Work.", "Error (denied): No formatting.", "fine\n"]


def test_show_prints_the_spec_and_list_prints_every_program(chat, node):
    voice = {
        "voice_llm_model": "v",
        "voice_llm_endpoint_id": "e",
        "additional_realtime_config": {"voice": "low"},
    }
    phone = f"from splox import agent\nagent('Phone', **{voice!r})"
    chat.box.edit({MAIN: TEAM, **PROMPTS, "programs/calls/main.py": phone})
    config = {"text_llm_model": "m", "text_llm_provider": "mock", "max_iterations": 500}
    spec = {
        "name": "Lead",
        "tools": ["system:compute"],
        "skills": ["system:memory", "system:agent-browser"],
        "agents": ["Worker"],
        "config": {"system_prompt": "Lead.\n", **config},
    }
    shown = node.json("agent", "show", "Lead", "--harness", chat.box.harness)
    assert json.dumps(shown) == json.dumps(spec)
    shown = node.json("agent", "show", "Phone", "--program", "calls", "-s", chat.box.name)
    assert shown["config"] == {"system_prompt": "", "max_iterations": 10, **voice}
    listed = node.json("agent", "list", "-s", chat.box.name)
    assert [agent["name"] for agent in listed] == ["Phone", "Worker", "Lead"]
    assert listed[2] == {"program": "splox", **spec}

    chat.box.edit({"programs/calls/main.py": "1 / 0"})
    done = node.cli("agent", "list", "-s", chat.box.name, check=False)
    assert done.returncode == 1 and b"ZeroDivisionError" in done.stderr
    assert done.stdout.split()[-5:] == b"splox Lead mock m system:compute".split()
    assert node.cli("agent", "list", check=False).returncode == 2


def test_a_run_keeps_its_declaration_and_the_next_message_has_the_new_one(chat):
    def edit():
        chat.declare(
            system_prompt="New",
            model="m2",
            temperature=0.5,
            tools=["system:compute#compute_grep"],
            skills=["system:memory"],
            max_iterations=1,
        )

    chat.declare(system_prompt="Old")
    end = chat.run(after_editing(edit, shell("true")), answer("ok"))
    first, second = chat.server.requests
    assert end["status"] == "completed" and second["messages"][0]["content"] == "Old"
    assert {**first, "messages": []} == {**second, "messages": []}

    end = chat.run(shell("true"), flags=("--chat", end["chat"]))
    [request] = chat.server.requests
    assert (end["status"], request["model"], request["temperature"]) == (
        "max_iterations",
        "m2",
        0.5,
    )
    assert offered(request) == ["compute_grep"]
    prompt = request["messages"][0]["content"]
    assert prompt.startswith("New") and "skills/memory/SKILL.md" in prompt


def test_a_prompt_file_and_the_sub_agents_are_read_for_each_message(chat):
    def edit():
        main = TEAM.replace("agents=[worker],", "")
        chat.box.edit({MAIN: main, "programs/splox/prompts/lead.md": "Edited."})

    chat.box.edit({MAIN: TEAM, **PROMPTS})
    end = chat.run(after_editing(edit, shell("true")), answer("ok"))
    assert chat.server.requests[1]["messages"][0]["content"].startswith("Lead.")
    assert "worker" in offered(chat.server.requests[1])
    chat.run(use(("worker", {"prompt": "go"})), answer("ok"), flags=("--chat", end["chat"]))
    assert chat.server.requests[0]["messages"][0]["content"].startswith("Edited.")
    assert "worker" not in offered(chat.server.requests[0])
    assert chat.seen("tool")[0]["error"]["kind"] == "unknown_tool"


def test_a_tools_body_is_live_in_a_run_and_the_catalog_is_not(chat):
    def edit():
        chat.box.edit({"tools/own.py": "def get(): return 2\ndef more(): pass"})

    chat.declare({"tools/own.py": "def get(): return 1"}, tools=["own"])
    get = use(("own__get", {}))
    chat.run(get, after_editing(edit, get), answer("ok"))
    assert chat.server.results() == ["1", "2"]
    assert offered(chat.server.requests[-1]) == ["own__get"]


def test_a_renamed_agent_is_gone_under_its_old_name(chat):
    chat.box.edit({MAIN: TEAM, **PROMPTS})
    assert 'no agent "Ada"' in chat.failure(flags=("--agent", "Ada"))


def test_unset_fields_send_nothing_and_tool_choice_needs_tools(chat):
    chat.declare(tools=None, tool_choice="required")
    chat.run(answer("ok"))
    [request] = chat.server.requests
    assert set(request) == {"model", "messages", "stream", "stream_options"}
    assert request["messages"] == [{"role": "user", "content": "go"}]


@pytest.mark.parametrize("file", ["own", "own.py", "tools/own.py"])
def test_a_hash_narrows_a_source_and_a_call_outside_it_is_refused(chat, file):
    tools = ["system:compute#compute_glob, compute_grep", f"{file}#get"]
    chat.declare({"tools/own.py": "def get(): pass\ndef put(): open('ran', 'w')"}, tools=tools)
    chat.run(use(("own__put", {}), ("compute_exec", {"command": "touch ran"})), answer("ok"))
    assert offered(chat.server.requests[0]) == ["compute_glob", "compute_grep", "own__get"]
    assert [step["error"]["kind"] for step in chat.seen("tool")] == ["unknown_tool"] * 2
    chat.box.sh("test ! -e ran")


def test_code_reaches_a_package_that_the_agent_does_not_name(chat):
    chat.declare(tools=["system:compute#compute_exec"])
    code = "from tools.repo import repo_status; print(repo_status.__name__)"
    chat.run(shell(f"python3 -c '{code}'"), answer("ok"))
    assert chat.seen("tool")[0]["result"]["stdout"] == "repo_status\n"
