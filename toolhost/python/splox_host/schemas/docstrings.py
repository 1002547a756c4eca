"""Splits a docstring into the tool's description and those of its parameters."""

from __future__ import annotations

_ARGS_HEADINGS = ("args:", "arguments:", "parameters:", "params:", "keyword args:")


def parse(docstring: str | None, names: list[str]) -> tuple[str, dict[str, str]]:
    """Reads Google's `Args:`, NumPy's `Parameters` and Sphinx's `:param name:`."""
    lines = _dedented(docstring or "")
    kept: list[str] = []
    parameters: dict[str, str] = {}
    while lines:
        line = lines.pop(0)
        heading = line.strip().lower()
        if heading in _ARGS_HEADINGS:
            # A heading on the docstring's first line has lost its indentation.
            entries = _take_deeper(lines, _indent(line) if kept else -1)
            kept += _read_entries(entries, names, parameters)
        elif heading == "parameters" and lines and set(lines[0].strip()) == {"-"}:
            del lines[0]
            while lines and (name := lines[0].partition(":")[0].strip()) in names:
                parameters[name] = _joined(_take_deeper(lines, _indent(lines.pop(0))))
        elif heading.startswith(":param ") and line.count(":") > 1:
            _, declaration, text = line.split(":", 2)
            more = _take_deeper(lines, _indent(line))
            parameters[declaration.split()[-1]] = _joined([text, *more])
        elif line or (kept and kept[-1]):
            kept.append(line)
    return "\n".join(kept).strip(), parameters


def _read_entries(lines: list[str], names: list[str], parameters: dict[str, str]) -> list[str]:
    """Adds the entries of an Args section to `parameters`, and returns the other lines."""
    others = []
    while lines:
        line = lines.pop(0)
        label, colon, text = line.partition(":")
        name = label.partition("(")[0].strip()
        if colon and name in names:
            parameters[name] = _joined([text, *_take_deeper(lines, _indent(line))])
        elif line:
            others.append(line)
    return others


def _take_deeper(lines: list[str], indent: int) -> list[str]:
    end = 0
    for index, line in enumerate(lines):
        if line and _indent(line) <= indent:
            break
        if line:
            end = index + 1
    taken, lines[:end] = lines[:end], []
    return taken


def _dedented(docstring: str) -> list[str]:
    first, *rest = (line.rstrip() for line in docstring.expandtabs().split("\n"))
    margin = min((_indent(line) for line in rest if line), default=0)
    return [first.lstrip(), *(line[margin:] for line in rest)]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _joined(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())
