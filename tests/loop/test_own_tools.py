"""Own tools as a run's model meets them."""

import json
import re

from loop.chat_server import answer, use
from loop.conftest import Chat
from node import Node

TEXT = "def make(size: int): return ''.join(f'{n:08}é\\r' for n in range(size))[:size]"
PAIR = "def first(): return 'one'\ndef second(): return 'two'"


def offered(chat):
    return [tool["function"]["name"] for tool in chat.server.requests[0]["tools"]]


def results(chat):
    return [m["content"] for m in chat.server.requests[-1]["messages"] if m["role"] == "tool"]


def test_an_entry_gives_one_files_tools_and_a_hash_narrows_it(chat):
    files = {f"tools/{name}.py": PAIR for name in "abc"}
    entries = ["tools/a.py", "tools/b.py#second", "system:compute#compute_read_file,compute_grep"]
    chat.declare(files, tools=entries)
    others = [("b__first", {}), ("c__first", {}), ("compute_exec", {"command": "touch ran"})]
    chat.run(use(("b__second", {}), *others), answer("ok"))
    assert offered(chat) == [
        "a__first",
        "a__second",
        "b__second",
        "compute_read_file",
        "compute_grep",
    ]
    allowed, *refused = results(chat)
    assert allowed == "two" and len(refused) == 3
    assert all(name in text for (name, _), text in zip(others, refused))
    assert chat.box.sh("ls ran || true") == ""
    for entry in "tools/../tools/a.py", "/home/user/harness/tools/a.py", "tools/gone.py":
        chat.declare(tools=[entry])
        assert "no such source" in chat.failure()


def test_an_instance_lasts_for_one_run(chat):
    source = "scope = 'run'\nclass C:\n n = 0\n def next(self):\n  self.n += 1\n  return self.n"
    chat.declare({"tools/c.py": source}, tools=["tools/c.py"])
    for _ in range(2):
        chat.run(use(("c__next", {})), use(("c__next", {})), answer("ok"))
        assert results(chat) == ["1", "2"]


def test_a_long_text_is_cut_for_the_model_alone(chat):
    chat.declare({"tools/t.py": TEXT}, tools=["t"])
    chat.run(use(("t__make", {"size": 20000}), ("t__make", {"size": 20001})), answer("ok"))
    fits, cut = results(chat)
    whole = chat.box.ok("t__make", size=20001)
    assert (fits, len(whole)) == (whole[:-1], 20001)
    head, note, tail = cut.split("\n\n")
    assert (head, tail) == (whole[:4000], whole[-1000:])
    [path] = re.findall(r"/tmp/tool-[0-9a-f-]{36}\.txt", note)
    assert chat.box.exec("cat", path).stdout.decode() == whole

    hook = "def after(t, result): return f\"{len(result['value'])} {result['value'][-9:]}\""
    chat.declare({"hooks/tools.py": hook}, tools=["t"])
    chat.run(use(("t__make", {"size": 20001})), answer("ok"))
    assert results(chat) == [f"20001 {whole[-9:]}"]


def test_a_cut_never_leaves_half_a_secret(server):
    config = f"""
        secrets.TOKEN.env = "TOKEN"
        providers.mock = {{ api = "openai-chat", base_url = "{server.url}" }}
    """
    tool = "import os\ndef f(): return '.' * 3990 + os.environ['TOKEN'] * 2000 + '.' * 5"
    with Node(config, env={"TOKEN": "QQQQQQQQQQQQQQQ-ZZZZZZZ"}) as node:
        chat = Chat(node.sandbox("--secret", "TOKEN", harness={}), server)
        chat.declare({"tools/t.py": tool}, tools=["t"])
        chat.run(use(("t__f", {})), answer("ok"))
        assert "left out" in results(chat)[0] and not re.search("[QZ]", results(chat)[0])
        catalog = json.loads(chat.box.sh("cat tools/catalog.json"))
    assert catalog["env_secrets"] == ["TOKEN"] and "models" in catalog
    assert all(server.keys() == {"key", "name", "tools"} for server in catalog["servers"])
