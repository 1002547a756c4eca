"""The tools in the harness's tools/: each file's public functions, or the methods of its class."""

from __future__ import annotations

import os

from splox.places import HARNESS
from splox_constants import LONGEST_TOOL_NAME

from . import long_results
from .event_loops import EventLoop
from .failures import Failure, explain, explain_tool
from .instances import Context, Instances, being_made
from .loading import sources
from .methods import add_instances
from .schemas import classes
from .schemas.signatures import Tool
from .stopping.stoppable import CallEnded, keeping_processes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType
    from typing import Any

    from .loading.modules import Modules


class _File:
    """One import of a tool file. An edit replaces it, which drops any instance that was kept."""

    def __init__(self, module: ModuleType, tools: dict[str, Tool], instances: Instances | None):
        self.module, self.tools, self.instances = module, tools, instances
        self.version = 0  # The harness's version when the module was last found to be current.


class OwnTools:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._loop = EventLoop()
        self._files: dict[str, _File] = {}

    def files(self) -> tuple[str, ...]:
        folder = os.path.join(HARNESS, "tools")
        return self._modules.sources.look("scan:tools", sources.public_modules, folder)

    def describe(self, file: str) -> list[dict[str, Any]]:
        tools = self._current(file).tools
        return [{**tool.describe(), "function": name} for name, tool in tools.items()]

    def call(
        self, file: str, function: str, args: dict[str, Any], for_model: bool = False
    ) -> object:
        tool = self._current(file).tools.get(function)
        if tool is None:
            raise Failure("unknown_tool", f"tools/{file}.py has no tool {function}.")
        result = self.run(tool, args)
        if for_model and isinstance(result, str) and len(result) > long_results.MOST_CHARACTERS:
            return long_results.shorten(result)
        return result

    def call_by_name(self, name: str, args: dict[str, Any]) -> object:
        """Calls a tool such as "notes__add", and returns its unshortened result. Raises Failure."""
        # Only files that could hold the tool are imported, so that a broken file affects no other.
        failure = Failure("unknown_tool", f'The harness\'s tools/ has no tool "{name}".')
        for file in self.files():
            if not name.startswith(_prefix(file)):
                continue
            try:
                tool = self._current(file).tools.get(name[len(_prefix(file)) :])
            except Failure as broken:
                failure = broken
                continue
            if tool:
                return self.run(tool, args)
        raise failure

    def run(self, tool: Tool, args: dict[str, Any]) -> object:
        positional, keywords = tool.arguments(args)
        try:
            return self._loop.finish(tool.function(*positional, **keywords))
        except CallEnded:
            raise
        except BaseException as error:
            raise Failure("failed", explain_tool(error)) from None

    def _current(self, file: str) -> _File:
        version, known = self._modules.version, self._files.get(file)
        if known is not None and known.version == version:
            return known
        _check_name(file, _prefix(file), "the file")
        if file not in self.files():
            raise Failure("unknown_tool", f"The harness has no tools/{file}.py.")
        try:
            module = keeping_processes(lambda: self._modules.load(f"tools/{file}"))
            read = known if known and known.module is module else self._read(file, module)
        except BaseException as error:
            raise Failure("failed", explain(f"Importing tools/{file}.py", error)) from None
        for name, tool in read.tools.items():
            _check_name(file, tool.name, f"the function {name}, or start its name with _")
        # Concurrent calls that import the same file must end up with the same instance.
        with self._modules.sources.lock:
            known = self._files.get(file)
            if known is None or known.module is not module:
                known = self._files[file] = read
        known.version = version
        return known

    def _read(self, file: str, module: ModuleType) -> _File:
        prefix, kind, instances = _prefix(file), classes.tool_class(module), None
        if kind is None:
            functions = classes.tool_functions(module)
            tools = {name: Tool(prefix + name, function) for name, function in functions.items()}
        else:
            scope = vars(module).get("scope", "call")
            instances = Instances(file, kind, scope, Context(file, self._instance_of))
            tools = {}
            for name in classes.method_names(kind):
                tools[name] = classes.method_tool(prefix + name, kind, name)
                tools[name].function = instances.caller(name)
        add_instances(module, prefix, tools)
        return _File(module, tools, instances)

    def _instance_of(self, file: str) -> object:
        try:
            wanted = self._current(file)
        except Failure as failure:
            raise LookupError(failure.message) from None
        # An `__init__` may keep the instance, so an edit of the instance's file must also reload
        # the files that asked for it.
        for asking in being_made.get():
            self._modules.add_imports(self._files[asking].module.__name__, [wanted.module.__name__])
        return wanted.instances.get() if wanted.instances else wanted.module


def _prefix(file: str) -> str:
    return file.replace("/", "__") + "__"


def _check_name(file: str, name: str, culprit: str) -> None:
    plain = name.isascii() and name.replace("_", "a").replace("-", "a").isalnum()
    if not plain or len(name) > LONGEST_TOOL_NAME:
        raise Failure(
            "failed",
            f'tools/{file}.py gives the tool name "{name}", which model providers refuse: a name '
            f"is at most {LONGEST_TOOL_NAME} ASCII letters, digits, _ and -. Rename {culprit}.",
        )
