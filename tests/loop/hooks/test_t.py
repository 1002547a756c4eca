"""What a hook's `t` carries, its callbacks, and the two points of memory."""

import json
import subprocess

from loop.chat_server import answer, refuse, shell, use
from loop.hooks.hooked import decisions, hooks, said

SUMMARISED = {"strategy": "summary", "max_messages": 4}


def on_input(body):
    lines = "".join(f"    {line.strip()}\n" for line in body.strip().splitlines())
    return hooks(guard=f"import json\ndef on_input(t, msg):\n{lines}")


def told(chat, **options):
    """What on_input, which returns JSON, has made of the message."""
    chat.run(answer("ok"), **options)
    return json.loads(said(chat)[-1])


def test_every_field_is_there(chat):
    names = "turn tokens budget model agent harness_commit run_id incoming system"
    names += " project_instructions output_schema spawned tool_calls max_iterations usage"
    hook = f"""
        import json
        def done(t, reply):
            seen = {{name: getattr(t, name) for name in {names.split()}}}
            return json.dumps(seen) if t.turn == 2 else t.USE_DEFAULT
    """
    chat.declare(hooks(stop=hook), system_prompt="S", context_memory={"context_tokens": 5000})
    git = ["git", "-C", chat.box.harness, "-c", "user.name=a", "-c", "user.email=a@localhost"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-q", "--allow-empty", "-m", "a"], check=True)
    end = chat.run(shell("true"), shell("true", "true"), message="é")
    assert json.loads(end["text"]) == {
        "turn": 2,
        "tokens": 100,
        "budget": 5000,
        "model": "m",
        "agent": "Ada",
        "harness_commit": subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip(),
        "run_id": end["run"],
        "incoming": "é",
        "system": "S",
        "project_instructions": "",
        "output_schema": None,
        "spawned": False,
        "tool_calls": 2,
        "max_iterations": 10,
        "usage": {"input_tokens": 200, "output_tokens": 14},
    }


def test_t_is_fresh_for_each_call_and_only_its_state_is_shared(chat):
    files = hooks(
        context="def build(t): t.agent = t.system = 'x'; t.skills.append(1); t.state['a'] = 1",
        model="def choose(t): return f'{t.agent}{t.system}{t.skills}{t.state}'",
    )
    chat.declare(files, system_prompt="S")
    chat.run(answer("ok"))
    assert chat.server.requests[0]["model"] == "AdaS[]{'a': 1}"


def test_llm_asks_the_runs_provider_at_the_runs_cost(chat):
    body = """
        a, b = t.llm("Q: " + t.incoming), t.llm("again", model="small")
        return json.dumps([a, a.tokens, b])
    """
    chat.declare(on_input(body), system_prompt="S")
    end = chat.run(answer("yes"), answer("no"), answer("ok"))
    first, second, _ = chat.server.requests
    assert (first["model"], second["model"], said(chat, 0)) == ("m", "small", ["Q: go"])
    assert json.loads(said(chat)[-1]) == ["yes", 107, "no"] and "tools" not in first
    assert (end["usage"]["input_tokens"], end["iterations"]) == (300, 1)
    end = chat.run(answer("a"), answer("b"), shell("true"), flags=("--token-budget", "300"))
    assert end["status"] == "stopped" and "321 tokens" in end["error"]["message"]
    assert "no credit" in chat.failure(refuse(400, "no credit"))


def test_the_store_belongs_to_the_harness_and_outlives_its_sandboxes(chat, node, sandbox):
    body = """
        seen = t.store.get("seen") or {"z": 10**30, "a": []}
        t.store.set("seen", {**seen, "a": [*seen["a"], msg]})
        return json.dumps([t.store.get("seen"), t.harness_id])
    """
    chat.declare(on_input(body))
    _, own_id = told(chat, message="one")
    for option in ("--harness", "--harness-copy"):
        chat.server.expect(answer("ok"))
        node.cli("run", option, chat.box.harness, option.strip("-"))
    seen, copys_id = json.loads(said(chat)[-1])
    assert list(seen.items()) == [("z", 10**30), ("a", ["one", "harness", "harness-copy"])]
    chat.box = sandbox(harness={})
    chat.declare(on_input(body))
    seen, other_id = told(chat, message="two")
    assert seen["a"] == ["two"] and own_id == copys_id != other_id


def test_the_store_refuses_what_it_cannot_keep_whole(chat):
    body = """
        for number in range(1000): t.store.set(str(number), number)
        said = [_try(t, "0", "x" * 262143), _try(t, "more", 1), t.store.get("0")]
        t.store.set("1", None)
        return json.dumps([*said, _try(t, "more", 1), t.store.get("1")])
    """
    [(path, source)] = on_input(body).items()
    source += (
        "def _try(t, *pair):\n    try: t.store.set(*pair)\n    except Exception as e: return str(e)"
    )
    chat.declare({path: source})
    too_large, too_many, *rest = told(chat)
    assert "256 KB" in too_large and "1000 keys" in too_many and rest == [0, None, None]


def test_tool_calls_an_own_tool_on_the_runs_instance_or_one_of_the_nodes(chat):
    tally = (
        "scope = 'run'\nclass Tally:\n n = 0\n def add(self, by: int): self.n += by; return self.n"
    )
    body = "return json.dumps([t.tool('tally__add', by=2), t.tool('compute_exec', command='echo')])"
    chat.declare({"tools/tally.py": tally, **on_input(body)}, tools=["tally"])
    chat.run(use(("tally__add", {"by": 1})), answer("ok"))
    count, ran = json.loads(said(chat)[0])
    assert (count, ran["stdout"], chat.server.results()) == (2, "\n", ["3"])


def test_a_hook_imports_the_projected_tools_and_reads_the_window(chat):
    guard = """
        import json, os, sys
        sys.path.insert(0, os.path.expanduser("~"))
        def on_input(t, msg):
            from tools.memory import memory_window
            return json.dumps(memory_window())
    """
    chat.declare(hooks(guard=guard))
    assert told(chat, flags=("--chat", "window"))["prompt_tokens"] is None
    expected = {"prompt_tokens": 100, "context_tokens": 100_000, "messages": 2}
    assert told(chat, flags=("--chat", "window")) == expected


def test_the_tail_is_bounded_and_get_is_whole(chat):
    hook = """
        def done(t, reply):
            if t.turn < 3: return t.USE_DEFAULT
            first = t.history.tags[0]
            sizes = [len(t.history.tail(*n)) for n in ((), (0,), (2,), (500,))]
            whole = t.history.get(first)
            [last] = t.history.tail(1)
            return str([*sizes, len(whole["text"]), whole["role"], len(last["text"])])
    """
    chat.declare(hooks(stop=hook))
    invalid = [("compute_exec", {})] * 100
    end = chat.run(use(*invalid), shell("seq 999"), answer("ok"), message="x" * 1500)
    assert end["text"] == str([10, 10, 2, 100, 1500, "user", 1000])


def test_a_rewind_drops_the_later_turns_for_good_but_not_from_the_transcript(chat):
    keep = "def keep(t):\n    if t.turn == 3: t.history.rewind(t.history.tags[1])"
    context = "def build(t): return {'system': str(len(t.messages))}"
    chat.declare(hooks(memory=keep, context=context))
    end = chat.run(shell("echo kept"), shell("echo dropped"), answer("ok"))
    assert said(chat)[0] == "3" and "dropped" not in json.dumps(said(chat))
    assert len(chat.seen("tool")) == 2 and chat.seen("edit")[0]["drops"] == 2
    after = said(chat)[1:]
    chat.run(answer("ok"), flags=("--chat", end["chat"]))
    assert said(chat)[1:] == [*after, "ok", "go"]


def test_the_history_cannot_be_edited_around_a_call(chat):
    chat.declare(hooks(tools="def before(t, call): t.history.rewind(t.history.tags[0])"))
    chat.run(shell("true"), answer("ok"))
    assert "can be edited only in" in chat.server.results()[0]


def test_summarize_gives_the_rules_and_expand_undoes_the_summary(chat):
    memory = """
        def summarize(t, prompt): return prompt + " Keep numbers."
        def keep(t):
            if t.incoming != "expand": return t.USE_DEFAULT
            for turn in t.history.tail(100):
                if turn["is_summary"]: t.history.expand(turn["tag"])
    """
    chat.declare(hooks(memory=memory), context_memory={**SUMMARISED, "summarize_prompt": "Short."})
    end = chat.run(shell("echo one"), shell("true"), answer("GIST"), answer("ok"), message="task")
    assert said(chat, 2)[0].endswith("Rules: Short. Keep numbers.") and "task" not in said(chat)
    assert decisions(chat, "memory.summarize") == ["answered"]
    chat.run(answer("ok"), message="expand", flags=("--chat", end["chat"]))
    assert said(chat)[0] == "task" and len(said(chat)) == 7
    assert not chat.seen("summary") and decisions(chat, "memory.keep") == ["answered"]
