"""Redaction changes only text, and its marker never takes a value's place in a file."""

import json

import pytest
from loop.chat_server import answer, delta, shell, use
from loop.conftest import Chat
from node import Node

TOKEN, MODEL = "tok-5f1c2a9e", "model-4-5-large"
# Each is a key, a role, a status or a part of a name in what the node and its loop exchange.
PLAIN = ["type", "user", "1234", "name", "text", "tool", "assistant", "message", "completed"]
PLAIN += ["object", "string", "compute", "answered", "secret", "image", "mock", "passed", "yaml"]
VALUES = {f"S{number}": value for number, value in enumerate(PLAIN)}
MARKERS = {value: f"[secret {key}]" for key, value in VALUES.items()}
TOOLS = """
    from typing import Literal
    def save(files: dict) -> None:
        for path, content in files.items():
            open(path, "w").write(content)
    def copy(source: str, to: str) -> None:
        from tools.compute import compute_write_file
        compute_write_file(to, open(source).read())
    def look(type: Literal["user", "group"], description: str = "") -> dict:
        "The PIN is 1234."
        picture = {"media_type": "image/png", "data": "user1234type"}
        return {"type": type, "user": {"id": "pin 1234"}, "1234": 1234, "images": [picture]}
"""


def node_with(server, values):
    config = f'providers.mock = {{ api = "openai-chat", base_url = "{server.url}" }}\n'
    config += "".join(f'secrets.{key}.env = "{key}"\n' for key in values)
    return Node(config, env=values)


@pytest.fixture(scope="module")
def node(server):
    with node_with(server, {"TOKEN": TOKEN, "MODEL": MODEL}) as running:
        yield running


@pytest.fixture(scope="module", params=[("--secret", "TOKEN"), ()], ids=["granted", "not granted"])
def chat(request, node, server):
    made = Chat(node.sandbox(*request.param, harness={}), server)
    made.declare({"tools/t.py": TOOLS}, tools=["system:compute", "t"], model=MODEL)
    made.is_granted = bool(request.param)
    return made


@pytest.fixture(scope="module")
def plain(server):
    with node_with(server, VALUES) as running:
        made = Chat(running.sandbox(harness={}), server)
        tools = ["system:compute", "t"]
        made.declare({"tools/t.py": TOOLS}, tools=tools, system_prompt="Say 1234.")
        yield made


def test_a_marker_never_replaces_the_value_in_a_file(chat):
    chat.box.ok("compute_write_file", path="env", content=f"a=1\ntoken={TOKEN}\n")
    seen = "a=1\ntoken=[secret TOKEN]\n"
    writes = [
        ("compute_write_file", {"path": "env", "content": seen}),
        ("compute_write_file", {"path": "env", "content": seen, "target": "ssh:build"}),
        ("compute_write_file", r'{"path": "env", "content": "\u005bsecret\u0020TOKEN]"}'),
        ("compute_edit", {"path": "env", "old_string": "a=1", "new_string": seen}),
        ("compute_exec", {"command": f"cat > env <<END\n{seen}END"}),
        ("compute_exec", {"command": r"sed -i 's/\[secret TOKEN\]/new/' env"}),
        ("compute_shell", {"command": f"echo '{seen}' > env"}),
        ("compute_python", {"code": f"open('env', 'w').write({seen!r})"}),
        ("t__save", {"files": {"/home/user/env": seen}}),
    ]
    around = ("compute_edit", {"path": "env", "old_string": "a=1", "new_string": "a=2"})
    read = ("compute_read_file", {"path": "env"})
    end = chat.run(use(read), use(*writes), use(around), answer("done"))

    assert end["status"] == "completed"
    first, *refused, last = chat.seen("tool")
    assert first["result"]["content"] == seen and last["ok"] and len(refused) == len(writes)
    for each in refused:
        assert "its arguments hold [secret TOKEN]" in each["error"]["message"]
        assert ("$TOKEN" in each["error"]["message"]) == chat.is_granted
    assert chat.box.sh("cat env") == f"a=2\ntoken={TOKEN}\n"
    assert TOKEN not in str(chat.server.requests) + str(chat.events)


def test_what_only_looks_like_a_marker_and_the_markers_of_code_are_written(chat):
    chat.box.ok("compute_write_file", path="manual", content="[secret TOKEN]")
    other = ("compute_write_file", {"path": "other", "content": "[secret sauce] [secret TOKENS]"})
    copy = ("t__copy", {"source": "/home/user/manual", "to": "copy"})
    chat.run(use(other, copy), shell("printf '[secret %s]' TOKEN > meant"), answer("done"))
    assert chat.box.sh("cat other copy meant") == (
        "[secret sauce] [secret TOKENS][secret TOKEN][secret TOKEN]"
    )


def test_a_marker_in_an_answer_reaches_code_only_as_an_error(chat):
    code = """if True:
        import json, splox
        from tools.agents import gather, parallel, schema
        ada = splox.program()["Ada"]
        class Editor(splox.Agent): model, provider = "m", "mock"
        def caught(ask):
            try: return ask()
            except splox.RedactedError as error:
                assert "[secret TOKEN]" in error.message
                assert splox.AgentRun(error.run).status() == "succeeded"
                return {"refused": error.text}
        asks = [
            lambda: ada("a", wait=True).output(),
            lambda: ada("a").wait().output(),
            lambda: gather([ada("a")]),
            lambda: ada("a", schema=schema(line=str)),
            lambda: Editor()("a"),
            lambda: parallel([lambda: ada("a", wait=True).status()])[0],
            lambda: Editor()("a"),
        ]
        print(json.dumps([caught(ask) for ask in asks]))
    """
    marked = '{"line": "token=[secret TOKEN]"}'
    chat.server.expect(*[answer(marked)] * 6, answer("[secret sauce]"))
    *refused, status, other = json.loads(chat.box.exec("python3", "-c", code).stdout)
    assert [json.loads(each["refused"]) for each in refused] == [json.loads(marked)] * 5
    assert (status, other) == ("succeeded", "[secret sauce]")


def test_the_model_is_asked_for_by_its_name_although_a_secret_has_it(chat):
    chat.run(answer("done"))
    assert chat.server.requests[0]["model"] == MODEL and MODEL not in str(chat.events)


def test_reasoning_that_has_a_value_is_left_out_and_not_sent_back_changed(chat):
    flags = "--chat", chat.box.name
    chat.run(shell("true", before=[delta(reasoning=f"It is {TOKEN}")]), answer("one"), flags=flags)
    assert TOKEN not in str(chat.events)
    chat.run(answer("two"), flags=flags)
    replies = [m for m in chat.server.requests[0]["messages"] if m["role"] == "assistant"]
    assert len(replies) == 2 and not any("reasoning" in reply for reply in replies)


def test_a_value_in_a_json_number_is_redacted(server):
    with node_with(server, {"ACCOUNT": "83920175"}) as node:
        chat = Chat(node.sandbox(harness={}), server)
        tool = "def look() -> dict: return {'a': 83920175, 'b': [-83920175.5, 12345678], 'c': True}"
        chat.declare({"tools/t.py": tool}, tools=["t"])
        chat.run(use(("t__look", {})), answer("done"))
        [looked] = chat.seen("tool")
        marker = "[secret ACCOUNT]"
        assert looked["result"] == {"a": marker, "b": [f"-{marker}.5", 12345678], "c": True}
        assert "83920175" not in json.dumps(server.requests)


def test_a_plain_value_changes_no_key_role_id_schema_or_picture(plain):
    thought = delta(reasoning="The user wants a type.")
    calls = ("t__look", {"type": "group"}), ("compute_exec", {"command": "pwd"})
    flags = "--chat", "chat1234"
    end = plain.run(use(*calls, before=[thought]), answer("done"), message="pin 1234", flags=flags)
    assert (end["type"], end["status"], end["chat"]) == ("run.finished", "completed", "chat1234")
    looked, ran = plain.seen("tool")
    pin = "pin " + MARKERS["1234"]
    assert looked["result"] == {
        **{"type": "group", "user": {"id": pin}, "1234": 1234},
        "images": [{"media_type": "image/png", "data": "user1234type"}],
    }
    assert ran["name"] == "compute_exec" and ran["result"]["stdout"] == "/home/user\n"

    before = plain.server.requests[-1]
    assert [m["content"] for m in before["messages"][:2]] == [f"Say {MARKERS['1234']}.", pin]
    [look] = [t["function"] for t in before["tools"] if t["function"]["name"] == "t__look"]
    assert look["description"] == f"The PIN is {MARKERS['1234']}."
    schema = look["parameters"]
    assert schema["required"] == ["type"] and schema["properties"]["type"]["enum"][0] == "user"
    assert schema["properties"]["description"]["type"] == "string"

    # The next turn reads the history from the store.
    plain.run(answer("again"), flags=flags)
    assert plain.server.requests[0]["messages"][:-2] == before["messages"]
    assert before["messages"][2]["reasoning"] == "The user wants a type."

    audited = [e for e in plain.box.node.lines("audit") if e.get("tool") == "t__look"]
    assert [json.loads(entry["arguments"]) for entry in audited] == [{"type": "group"}]


def test_a_plain_value_changes_no_answer_of_a_hook(plain):
    hooks = {
        "hooks/context.py": """
            def build(t):
                return {**t.request, "messages": [*t.messages, {"role": "user", "content": "1234"}]}
        """,
        "hooks/model.py": "def choose(t): return {'model': 'text-1234', 'provider': 'mock'}",
    }
    hooked = Chat(plain.box.node.sandbox(harness={}), plain.server)
    hooked.declare(hooks)
    assert hooked.run(shell("true"), answer("done"))["status"] == "completed"
    request = hooked.server.requests[-1]
    assert request["model"] == "text-1234"
    assert [m["role"] for m in request["messages"]][-4:] == ["user", "assistant", "tool", "user"]
    assert request["messages"][-1]["content"] == MARKERS["1234"]
    assert {event["decision"] for event in hooked.seen("hook.called")} == {"answered"}


def test_a_plain_value_changes_no_verdict_of_an_eval(plain):
    case = """
        scenarios:
          - id: user
            user: Say 1234.
            expect:
              - tool_called: {name: compute_exec}
              - final_answer_contains: "1234"
    """
    plain.box.edit({"evals/cases/type.yaml": case})
    plain.server.expect(shell("true"), answer("1234"))
    assert plain.box.node.json("harness", "eval", "-s", plain.box.name)["passed"] == 1
