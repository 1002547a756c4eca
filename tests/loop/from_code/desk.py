"""A harness whose code calls agents, and ways to read what it did."""

import json
import textwrap

CONFIG = """
    [node]
    agent_depth = 3
    {more}
    [providers.mock]
    api = "openai-chat"
    base_url = "{url}"
    max_attempts = 1
"""
HARNESS = {
    "programs/splox/main.py": """
        from splox import agent
        from team import common
        from lib.desk import Desk
        echo = agent("Echo", system_prompt="You echo.", tools=["ask", "system:compute"], **common)
        desk = Desk(name="Front #1")
        agent("Ada", tools=["ask", "shop", "system:compute"], agents=[echo, desk], **common)
    """,
    "programs/splox/team.py": "common = dict(model='m', provider='mock')",
    "lib/desk.py": '''
        import asyncio, time
        from splox import Agent
        from tools.compute import compute_exec

        class Desk(Agent):
            model, provider, instructions = "m", "mock", "You keep the desk."
            method_options = {
                "note": {"tool": True, "name": "jot", "input": {"text": {"description": "What."}}},
                **{name: {"tool": True} for name in "relay shell spin nap loop_id boom".split()},
            }

            def __init__(self, **fields):
                super().__init__(**fields)
                self.fields, self.unwound = [], []

            def note(self, text: str, times: int = 1) -> list[str]:
                """Keep a note."""
                self.fields += [text] * times
                return self.fields

            def relay(self, prompt: str) -> str:
                return self(prompt)

            def shell(self, command: str) -> str:
                return compute_exec(command)["stdout"]

            def spin(self):
                try:
                    while True:
                        time.sleep(0.01)
                finally:
                    self.unwound.append("spin")

            async def nap(self):
                try:
                    await asyncio.sleep(600)
                finally:
                    self.unwound.append("nap")

            async def loop_id(self):
                return id(asyncio.get_running_loop())

            def boom(self):
                raise SystemExit("bang")

            def twice(self, prompt):
                return self.relay(self.relay(prompt))
    ''',
    "tools/shop.py": """
        from lib.desk import Desk
        till = Desk()
        _private = Desk()
    """,
    "tools/ask.py": """
        import asyncio
        from lib.desk import Desk
        from splox import program

        _echo = program().echo

        def echo(prompt: str):
            run = _echo(prompt, wait=True)
            if run.error():
                raise run.error()
            return run.output()

        async def blocking(prompt: str):
            return Desk()(prompt)

        async def all(prompts: list[str]):
            return await asyncio.gather(*map(_echo.arun, prompts))

        def desk(prompt: str):
            return Desk()(prompt)

        def twice(prompt: str):
            return Desk().twice(prompt)
    """,
}
PRELUDE = """
import asyncio, json, os, sys, time
from splox import Agent, AgentError, AgentRun, SchemaError, ToolError, agent, program
echo = program().echo
from lib.desk import Desk
desk = Desk()
def show(*values): print(json.dumps(values), flush=True)
"""


def script(box, source):
    """What it gave to show()."""
    done = box.exec("python3", "-c", PRELUDE + textwrap.dedent(source))
    assert not done.stderr
    return json.loads(done.stdout)


def tree(box, run):
    """(agent, status, {call id: [the same for each child]})"""

    def shape(shown):
        below = {}
        for child in shown.get("children", []):
            assert child["parent"] == shown["run"]
            below.setdefault(child["call"], []).append(shape(child))
        return shown["agent"], shown["status"], below

    return shape(box.node.json("runs", "show", run))


def done(agent, **below):
    return agent, "completed", below


def statuses(box):
    return [run["status"] for run in box.node.json("runs", "list", "-s", box.name) if run["chat"]]


def offered(request):
    return {tool["function"]["name"]: tool["function"] for tool in request.get("tools", [])}
