"""Evaluates annotations that are written as strings."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from typing import Any


def evaluate(text: str, scope: dict[str, Any]) -> object:
    """Evaluates a hint. A part that fails, such as a TYPE_CHECKING import, accepts any value."""
    try:
        return eval(text, scope)
    except Exception:
        import ast

        try:
            return _piecewise(ast.parse(text.strip(), mode="eval").body, scope)
        except SyntaxError:
            return object


def _piecewise(node: ast.expr, scope: dict[str, Any]) -> Any:
    """Evaluates a hint part by part, which also makes `int

    None` work on Python 3.9.
    """
    import ast
    import typing

    try:
        if isinstance(node, ast.BinOp):
            return typing.Union[_piecewise(node.left, scope), _piecewise(node.right, scope)]
        if isinstance(node, ast.Subscript):
            return _piecewise(node.value, scope)[_piecewise(node.slice, scope)]
        if isinstance(node, ast.Tuple):
            return tuple(_piecewise(item, scope) for item in node.elts)
        return eval(
            compile(ast.Expression(node), "<annotation>", "eval"), {**vars(typing), **scope}
        )
    except Exception:
        return object
