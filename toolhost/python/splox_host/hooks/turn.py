"""The `t` that a hook or a grader receives. Large or slow attributes are fetched on first use."""

from __future__ import annotations

from splox import node
from splox.places import HARNESS

from ..failures import Failure
from .history import History
from .points import Defaults
from .store import Store
from .verdicts import Verdicts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..own_tools import OwnTools

_WITHOUT_AGENT: dict[str, Any] = {
    "system": "",
    "default_system": "",
    "sandbox": "",
    "skills": [],
    "output_schema": None,
    "tools": [],
    "tool_choice": None,
    "generation": {},
}


class Shared:
    """The state that all hook calls share. A tool host serves one run, so it lasts for the run."""

    def __init__(self, tools: OwnTools | None = None) -> None:
        self.tools = tools
        self.state: dict[Any, Any] = {}
        self.history = History()
        self._facts: dict[str, Any] = {}

    def fact(self, name: str, find: Callable[[], object]) -> Any:
        """Returns a value that stays the same for the whole run. `find` is called only once."""
        if name not in self._facts:
            self._facts[name] = find()
        return self._facts[name]


class Said(str):
    """A model's answer, with the tokens that the request cost."""

    tokens = 0


class Turn(Verdicts):
    default = Defaults()
    store = Store()

    def __init__(self, fields: dict[str, Any], shared: Shared | None = None) -> None:
        self._shared = shared = shared or Shared()
        self._is_of_loop = "provider" in fields
        self.run_id = fields.get("run")
        self.agent = fields.get("agent")
        self.turn = fields.get("iteration") or 0
        self.max_iterations = fields.get("max_iterations")
        self.usage = dict(fields.get("usage") or {"input_tokens": 0, "output_tokens": 0})
        self.tokens = fields.get("tokens", 0)
        self.budget = fields.get("budget", 0)
        self.model = fields.get("model", "")
        self.spawned = fields.get("spawned", False)
        self.tool_calls = 0
        self.project_instructions = ""  # A node has no projects.
        self.state = shared.state
        self.history = shared.history

    def __getattr__(self, name: str) -> Any:
        if name not in _ON_FIRST_READ:
            from splox.renamed import OF_T

            raise AttributeError(OF_T.get(name, f"t has no {name}"))
        value = vars(self)[name] = _ON_FIRST_READ[name](self)
        return value

    def llm(self, prompt: str, model: str | None = None) -> Said:
        """Asks the run's provider one question, at the run's cost."""
        if not isinstance(prompt, str) or not prompt.strip():
            raise ValueError("t.llm takes its prompt as text that is not empty")
        answer = node.call("llm.ask", prompt=prompt, model=model, run=self.run_id)
        said = Said(answer["text"])
        said.tokens = answer["usage"]["input_tokens"] + answer["usage"]["output_tokens"]
        return said

    def tool(self, name: str, /, **args: Any) -> Any:
        """Calls an own tool in this process, or any other tool through the node."""
        if self._shared.tools is None or "__" not in name:
            return node.call(name, **args)
        try:
            return self._shared.tools.call_by_name(name, args)
        except Failure as failure:
            raise node.ToolError(failure.kind, failure.message) from None

    def _of_agent(self, key: str) -> Any:
        import marshal

        facts = _WITHOUT_AGENT
        if self._is_of_loop:
            facts = self._shared.fact("agent", lambda: node.call("loop.ask", what="agent"))
        return marshal.loads(marshal.dumps(facts[key]))

    def _request(self) -> dict[str, Any]:
        parts = {key: self._of_agent(key) for key in ("tool_choice", "tools", "generation")}
        system = self._of_agent("default_system") or None
        return {"model": self.model, "system": system, "messages": self.messages, **parts}


def _commit() -> str:
    """Returns the harness's commit, or "" if it is not a checkout or the image lacks git."""
    import subprocess

    command = ["git", f"--git-dir={HARNESS}/.git", "rev-parse", "--verify", "--quiet", "HEAD"]
    try:
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:
        return ""


_ON_FIRST_READ: dict[str, Callable[[Turn], object]] = {
    "system": lambda t: t._of_agent("system"),
    "sandbox": lambda t: t._of_agent("sandbox"),
    "skills": lambda t: t._of_agent("skills"),
    "output_schema": lambda t: t._of_agent("output_schema"),
    "request": Turn._request,
    "incoming": lambda t: node.call("loop.ask", what="incoming") if t._is_of_loop else "",
    "messages": lambda t: t.history.messages() if t._is_of_loop else [],
    "harness_id": lambda t: t._shared.fact("id", lambda: node.call("store.id")),
    "harness_commit": lambda t: t._shared.fact("commit", _commit),
}
