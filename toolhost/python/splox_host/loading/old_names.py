"""Finds the names of version 0.1.0 in a file's source, also on lines that a run may never reach."""

from __future__ import annotations

from splox import renamed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    Found = Iterator[tuple[int, str]]

# Parsing is slow, and a file without any of these words has nothing to find.
_WORDS = [
    word.encode()
    for word in (
        "agent(",
        "find_agent",
        *renamed.TOOLS,
        *renamed.ARGUMENTS,
        *(f"t.{n}" for n in renamed.OF_T),
    )
]


def find(source: bytes, is_hook: bool) -> list[tuple[int, str]]:
    """Returns each line that uses an old name, with advice on what to write instead."""
    if not any(word in source for word in _WORDS):
        return []
    import ast

    try:
        nodes = _below(ast.parse(source))
    except (SyntaxError, ValueError):
        return []  # Importing the file will report the syntax error.
    found = {*_in_imports(nodes), *_in_calls(nodes), *_runs_used_as_text(nodes)}
    if is_hook:
        found |= {*_of_t(nodes), *_in_comparisons(nodes)}
    return sorted(found)


def _below(node: Any) -> list[Any]:
    import ast

    return list(ast.walk(node))


def _of_kind(nodes: list[Any], *kinds: str) -> list[Any]:
    return [node for node in nodes if type(node).__name__ in kinds]


def _texts(nodes: list[Any]) -> dict[str, int]:
    constants = _of_kind(nodes, "Constant")
    return {node.value: node.lineno for node in constants if isinstance(node.value, str)}


def _tool_advice(old: str) -> str:
    return f"The tool {old} is now {renamed.TOOLS[old]}."


def _argument_advice(tool: str, old: str) -> str:
    return f"The argument {old} of {tool} is now {renamed.ARGUMENTS[tool][old]}."


def _in_imports(nodes: list[Any]) -> Found:
    for node in _of_kind(nodes, "ImportFrom"):
        package, *rest = (node.module or "").split(".")
        for name in (*rest, *(alias.name for alias in node.names)):
            if package == "splox" and name == "find_agent":
                yield node.lineno, renamed.FIND_AGENT
            elif package == "tools" and rest and name in renamed.TOOLS:
                yield node.lineno, _tool_advice(name)
    for node in _of_kind(nodes, "Attribute"):
        owner = getattr(node.value, "id", None) or getattr(node.value, "attr", "")
        if (owner, node.attr) == ("splox", "find_agent"):
            yield node.lineno, renamed.FIND_AGENT
        elif node.attr in renamed.TOOLS and owner == node.attr.partition("_")[0]:
            yield node.lineno, _tool_advice(node.attr)


def _in_calls(nodes: list[Any]) -> Found:
    for call in _of_kind(nodes, "Call"):
        tool: str = getattr(call.func, "id", "") or getattr(call.func, "attr", "")
        if len(call.args) > 2 and tool in renamed.THIRD_ARGUMENTS:
            yield call.lineno, renamed.THIRD_ARGUMENTS[tool]
        for keyword in call.keywords:
            if keyword.arg in renamed.ARGUMENTS.get(tool, ()):
                yield keyword.lineno, _argument_advice(tool, keyword.arg)


def _runs_used_as_text(nodes: list[Any]) -> Found:
    """Finds calls of an agent whose result is used as text, although it is now an AgentRun."""
    agents = {
        getattr(target, "id", None)
        for assignment in _of_kind(nodes, "Assign")
        if getattr(getattr(assignment.value, "func", None), "id", "") == "agent"
        for target in assignment.targets
    } - {None}
    operands = [node.value for node in _of_kind(nodes, "FormattedValue")]
    operands += (node.value for node in _of_kind(nodes, "Attribute") if hasattr("", node.attr))
    for node in _of_kind(nodes, "BinOp"):
        operands += (node.left, node.right)
    for node in _of_kind(nodes, "Compare"):
        operands += (node.left, *node.comparators)
    for call in _of_kind(operands, "Call"):
        if getattr(call.func, "id", None) in agents and not call.keywords:
            yield call.lineno, renamed.CALL_AS_TEXT


def _functions(nodes: list[Any]) -> list[Any]:
    return _of_kind(nodes, "FunctionDef", "AsyncFunctionDef", "Lambda")


def _of_t(nodes: list[Any]) -> Found:
    for function in _functions(nodes):
        if not any(parameter.arg == "t" for parameter in function.args.args):
            continue
        for node in _of_kind(_below(function), "Attribute"):
            if getattr(node.value, "id", "") == "t" and node.attr in renamed.OF_T:
                yield node.lineno, renamed.OF_T[node.attr]


def _in_comparisons(nodes: list[Any]) -> Found:
    """Finds old names in string literals. A file that also has the new name is not reported."""
    texts = _texts(nodes)
    for old in texts.keys() & renamed.TOOLS.keys():
        if renamed.TOOLS[old] not in texts:
            yield texts[old], _tool_advice(old)
    for function in _functions(nodes):
        for branch in _of_kind(_below(function), "If", "IfExp"):
            test = _below(branch.test)
            # After `if call["name"] != TOOL: return`, the whole function is about that tool.
            about = _texts(_below(function if _of_kind(test, "NotEq", "NotIn") else branch))
            for tool in _texts(test).keys() & renamed.ARGUMENTS.keys():
                for old, new in renamed.ARGUMENTS[tool].items():
                    if old in about and new not in texts:
                        yield about[old], _argument_advice(tool, old)
