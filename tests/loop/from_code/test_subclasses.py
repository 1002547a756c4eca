"""The settings of a subclass of splox.Agent, and mistakes in them."""

from loop.from_code.desk import script, statuses


def test_settings_come_from_the_class_the_constructor_and_the_instance(box, server):
    source = """
        class Base(Agent):
            model, provider, temperature, LIMIT, _seen = "m", "mock", 0.5, 3, []
            system_prompt = lambda: "base"
        class Moody(Base):
            seed = 7
            @property
            def instructions(self): return f"Be {self.mood}."
        Base()("a")
        moody = Moody(model="k", temperature=None)
        moody.mood = "glad"
        moody("a")
        moody.mood, moody.model = "sad", "j"
        show(moody("a"), moody.name, Base(instructions="own")("a"))
    """
    assert script(box, source) == ["re: a", "Moody", "re: a"]
    assert [
        (r["messages"][0]["content"], r["model"], r.get("temperature"), r.get("seed"))
        for r in server.requests
    ] == [
        ("base", "m", 0.5, None),
        ("Be glad.", "k", None, 7),
        ("Be sad.", "j", None, 7),
        ("own", "m", 0.5, None),
    ]


def options(given):
    return f"class A(Desk): method_options = {given!r}"


MISTAKES = {
    "class A(Agent): temprature = 1": "Did you mean temperature?",
    "class A(Agent): instructions = system_prompt = ''": "both instructions and system_prompt",
    "class A(Agent): tools = 'notes'\nA()": "tools must be a list of strings",
    "class A(Agent):\n def __init__(self): pass\nA()('a')": "must call super().__init__()",
    "Desk(modle='m')": "Did you mean model?",
    "desk.top_p = 2": "top_p must be a number from 0 to 1",
    "agent('A', instructions='a')": "has no field instructions",
    options({"note": {"tol": True}}): "unknown key 'tol'. Did you mean tool?",
    options({"not": {"tool": True}}): "names no method. Did you mean note?",
    options({"note": True}): "must be a dict",
    options({"note": {"tool": "yes"}}): "must be True or False",
    options({"note": {"tool": True, "name": "a b"}}): "which model providers refuse",
    options({"note": {"tool": True, "name": "spin"}}): "are both the tool 'spin'",
    options({"note": {"input": {"self": {}}}}): "unknown parameter 'self'",
    options({"note": {"input": {"text": {"hint": ""}}}}): "unknown key 'hint'",
    options({"note": {"expose": "full"}}): "can only be 'io'",
    "desk(None)": "takes its prompt as text",
    "desk(' ')": "empty prompt",
    "desk('x' * (9 << 20))": "at most 8 MiB",
    "Desk(agents=[Desk()])('a')": "two agents called 'Desk'",
    "program().eco": "main.py declares echo (Echo), desk (Front #1), ['Ada']",
    "program('eager')": "is called while a program is being read",
    "program('circular')": "read each other: circular -> circular",
    "program('nope')": "no program 'nope' in /home/user/harness: programs/ holds circular, eager",
    "from splox import find_agent": "find_agent is gone. Write program(",
    "from tools.agents import echo": "cannot import name 'echo'",
    "echo('a', wiat=True)": "has no keyword wiat",
    "echo('a', attempts=2)": "needs wait=True or a schema",
    "echo('a', destination_number='+15550100')": "places no calls",
    "echo('a', chat_id='chat_of_another')": "this sandbox has no chat",
    "echo('a', workspace='../up')": "a workspace's name",
    "program()['Ada']('a')": "leads to method tools",
    "AgentRun('run_0')": "this sandbox has no run",
}


def test_a_mistake_is_refused_with_its_cause(box):
    box.edit(
        {
            "programs/eager/main.py": "from splox import agent\nagent('A')('a')",
            "programs/circular/main.py": "import splox\nsplox.program('circular')",
        }
    )
    source = f"""
        def refusal(code):
            try: exec(code, globals())
            except Exception as error: return str(error)
        show(*map(refusal, {list(MISTAKES)!r}))
    """
    for (code, cause), message in zip(MISTAKES.items(), script(box, source)):
        assert message and cause in message, (code, message)
    assert statuses(box) == []
