"""handle(msg), a program's siblings, and a main.py that runs as a script."""

import json

import pytest
from loop.chat_server import answer, refuse, shell
from node import eventually

TEAM = """
    from splox import agent
    desk = agent("Desk", model="desk", provider="mock")
    lab = agent("Lab", model="lab", provider="mock")
"""


def route(chat, body):
    chat.box.edit({"programs/splox/main.py": f"{TEAM}\n    def handle(msg):\n        {body}"})


def asked(chat):
    [request] = chat.server.requests
    return request["model"], [message["content"] for message in request["messages"]]


@pytest.mark.parametrize("returned", ["desk", "'Desk'", "{'agent': desk}", "{'agent': 'Desk'}"])
def test_handle_names_the_agent_in_any_of_its_forms(chat, node, returned):
    route(chat, f"return {returned}")
    end = chat.run(answer("ok"))
    assert asked(chat) == ("desk", ["go"])
    assert node.json("runs", "show", end["run"])["agent"] == "Desk"


def test_the_chat_keeps_what_was_said_and_the_model_what_it_was_given(chat):
    route(chat, "return {'agent': desk, 'message': '|'.join([msg.text, msg.chat_id, msg.user_id])}")
    chat.run(answer("ok"), message="é", flags=("--chat", "c"))
    assert [event["text"] for event in chat.seen("user")] == ["é"]
    chat.run(answer("ok"), message="b", flags=("--chat", "c", "--user-id", "u7"))
    assert asked(chat) == ("desk", ["é|c|operator", "ok", "b|c|u7"])


def test_a_named_agent_is_not_routed_and_a_resumed_run_keeps_its_own(chat, node):
    route(chat, "return desk")
    chat.run(answer("ok"), flags=("--agent", "Lab"))
    assert asked(chat)[0] == "lab"
    run = chat.run(refuse(400))["run"]
    route(chat, "return lab")
    chat.server.expect(answer("ok"))
    node.cli("runs", "resume", run)
    assert asked(chat) == ("desk", ["go"])


@pytest.mark.parametrize(
    "body, words",
    [
        ("return None", "handle(msg) answered no agent to run"),
        ("return 'Nobody'", "declares: Desk, Lab"),
        ("return agent('Late', model='m', provider='mock')", "answered no agent to run"),
        ("return {'agent': desk, 'mesage': 'a'}", "may have text as its"),
        ("return msg.body", "handle(msg) in programs/splox/main.py raised AttributeError"),
    ],
)
def test_a_handle_that_names_no_agent_fails_the_run(chat, body, words):
    route(chat, body)
    assert words in chat.failure() and not chat.server.requests


def test_handle_can_ask_an_agent_who_should_answer(chat):
    route(chat, "return lab(msg.text, wait=True).output()")
    assert chat.run(answer("Desk"), answer("ok"))["text"] == "ok"
    assert [request["model"] for request in chat.server.requests] == ["lab", "desk"]


def program(name, more=""):
    main = "from shared import MODEL\nfrom splox import agent, program\n"
    main += f"worker = agent('Worker', model=MODEL, provider='mock')\n{more}"
    return {
        f"programs/{name}/main.py": main,
        f"programs/{name}/shared.py": f"MODEL = '{name}'",
        f"programs/{name}/hooks/guard.py": f"def on_input(t, msg): return msg + ' in {name}'",
    }


def test_each_program_has_its_own_siblings_and_hooks_also_in_anothers_script(chat):
    script = """
if __name__ == "__main__":
    for each in (worker, program("b-2").worker, program("a").worker, program().worker):
        each("go", wait=True)
    import late, shared
    print(shared.MODEL)
"""
    files = {**program("splox"), **program("a", script), **program("b-2"), "programs/a/late.py": ""}
    chat.box.edit(files)
    chat.server.expect(*[answer("ok")] * 4)
    assert chat.box.sh("python3 harness/programs/a/main.py") == "a\n"
    seen = [(r["model"], r["messages"][0]["content"]) for r in chat.server.requests]
    assert seen == [(name, f"go in {name}") for name in ("a", "b-2", "a", "splox")]


def test_a_program_can_read_another_and_need_declare_nothing_itself(chat, node):
    script = "from splox import program\nhelper = program('splox').worker"
    chat.box.edit({**program("splox"), "programs/cron/main.py": script})
    assert node.cli("harness", "check", chat.box.harness).returncode == 0


def test_program_without_a_name_is_the_runs_own(chat):
    main = "from splox import agent\nwho = 'b'\nagent('B', model='m', provider='mock', tools=%r)"
    chat.declare({"programs/b/main.py": main % ["system:compute"]})
    command = "python3 -c 'import splox; print(splox.program().who)'"
    chat.run(shell(command), answer("ok"), flags=("--program", "b"))
    assert json.loads(chat.server.results()[0])["stdout"] == "b\n"


def test_a_script_that_a_run_starts_goes_on_calling_agents_after_it(chat):
    bot = """
        import pathlib, time
        from splox import agent
        bot = agent("Bot", model="m", provider="mock")
        if __name__ == "__main__":
            chat, inbox = None, pathlib.Path("inbox")
            while True:
                if inbox.exists() and (text := inbox.read_text()):
                    inbox.unlink()
                    run = bot(text, chat_id=chat, wait=True)
                    chat = run.chat_id
                    print(run.output(), flush=True)
                time.sleep(0.02)
    """
    chat.declare({"programs/bot/main.py": bot})
    start = "touch log; setsid nohup python3 ~/harness/programs/bot/main.py > log 2>&1 &"
    chat.run(shell(start), answer("started"), answer("first"), answer("second"))
    for text, log in (("one", "first\n"), ("two", "first\nsecond\n")):
        chat.box.sh(f"printf {text} > inbox")
        eventually(lambda log=log: chat.box.sh("cat log") == log)
    assert [m["content"] for m in chat.server.requests[-1]["messages"]] == ["one", "first", "two"]


def test_the_provider_splox_is_the_configs_to_name(chat):
    chat.declare(provider="splox")
    assert '[providers.splox]\n    api = "openai-chat"' in chat.failure()


def test_a_script_imports_the_harnesss_modules_and_their_agents_have_its_hooks(chat):
    files = {
        "lib/make.py": "from splox import agent\n"
        "def make(): return agent('M', model='m', provider='mock')",
        "programs/a/main.py": "from lib.make import make\nmake()('go', wait=True)",
    }
    chat.box.edit({**program("a"), **files})
    chat.server.expect(answer("ok"))
    chat.box.sh("cd harness/programs/a && python3 main.py")
    assert asked(chat) == ("m", ["go in a"])


def test_within_handle_program_is_the_one_that_is_asked(chat):
    chat.box.edit(
        program("a", "def handle(msg): return {'agent': worker, 'message': program().MODEL}")
    )
    chat.run(answer("ok"), flags=("--program", "a"))
    assert asked(chat) == ("a", ["a in a"])
