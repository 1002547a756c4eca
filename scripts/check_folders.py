"""Checks that the C++ source keeps to the layers that docs/architecture.md describes."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A subfolder of supervisor/ may use only those that come before it here.
SUPERVISOR_ORDER = [
    *("config", "store", "tenants", "network", "git", "images", "sandboxes", "checkpoints"),
    *("runs", "tools", "actors", "transfer", "fleet", "api", "main"),
]
_OF_CLI = ("base/", "rpc/", "jail/protocol/")
# What each top-level folder may include, besides its own files.
MAY_USE = {
    "base": (),
    "rpc": ("base/",),
    "jail": ("base/",),
    "guest": ("base/", "jail/"),
    "images": ("base/", "jail/"),
    "toolhost": ("base/", "jail/"),
    "supervisor": ("base/", "rpc/", "jail/", "images/", "toolhost/"),
    "loop": ("base/", "rpc/"),
    "gateway": ("base/", "rpc/"),
    "cli": _OF_CLI,
    "importer": ("cli/", *_OF_CLI),
    "bench": ("cli/", *_OF_CLI),
}
MAY_NAME_NODE = ("supervisor/api/", "supervisor/main/")
MAY_HAVE_SQL = ("supervisor/store/", "bench/")  # The benchmark fills a database of its own.

_INCLUDE = re.compile(r'^[ \t]*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)', re.MULTILINE)
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)
      | (?P<string>R"(?P<end>\w*)\(.*?\)(?P=end)"|"(?:\\.|[^"\\\n])*")
      | '(?:\\.|[^'\\\n])'
      | (?P<name>\w+(?:::\w+)*)""",
    re.DOTALL | re.VERBOSE,
)
_NODE = re.compile(r"(splox::)?Node\b")  # Not rpc::Node, which is the RPC's interface.
_SQL = re.compile(
    r"\b(SELECT\s|(INSERT|REPLACE)( OR \w+)? INTO\b|UPDATE \w+ SET\b|DELETE FROM\b|PRAGMA\s"
    r"|(CREATE|ALTER|DROP)( \w+)? (TABLE|INDEX|VIEW|TRIGGER)\b|VACUUM\b|BEGIN( IMMEDIATE)?[;\"]"
    r"|COMMIT[;\"]|ROLLBACK\b)"
)

# An offset in a file's text, and what is wrong there.
Finding = tuple[int, str]


def allowed_includes(file: str) -> tuple[str, ...]:
    """Returns the path prefixes that `file` may include."""
    folder, subfolder, *_ = file.split("/")
    if folder != "supervisor" or subfolder not in SUPERVISOR_ORDER:
        return (f"{folder}/", *MAY_USE[folder])
    up_to_own = SUPERVISOR_ORDER[: SUPERVISOR_ORDER.index(subfolder) + 1]
    return (*(f"supervisor/{name}/" for name in up_to_own), *MAY_USE[folder])


def check_includes(file: str, text: str) -> Iterator[Finding]:
    allowed = allowed_includes(file)
    for include in _INCLUDE.finditer(text):
        used = include[1] or include[2]
        is_ours = include[1] is not None or used.split("/")[0] in MAY_USE
        if is_ours and (not used.startswith(allowed) or ".." in used):
            yield include.start(), f"it may not include {used}, but only {', '.join(allowed)}"


def check_place(file: str, text: str) -> Iterator[Finding]:
    folder, subfolder, *_ = file.split("/")
    if folder == "supervisor" and subfolder not in SUPERVISOR_ORDER:
        yield 0, f"move it into one of these subfolders: {', '.join(SUPERVISOR_ORDER)}"


def check_opening(file: str, text: str) -> Iterator[Finding]:
    if file.endswith(".h") and not text.startswith("//"):
        yield 0, "open the header with a comment that says what it is for"


def check_node_and_sql(file: str, text: str) -> Iterator[Finding]:
    may_name_node = file.startswith(MAY_NAME_NODE) or not file.startswith("supervisor/")
    for token in _TOKEN.finditer(text):
        if token["name"] and not may_name_node and _NODE.match(token[0]):
            yield token.start(), f"only {' and '.join(MAY_NAME_NODE)} may name the class Node"
        elif token["string"] and not file.startswith(MAY_HAVE_SQL) and _SQL.search(token[0]):
            yield token.start(), "SQL belongs in supervisor/store/"


def violations(root: Path) -> Iterator[str]:
    paths = (path for folder in MAY_USE for path in (root / folder).rglob("*"))
    for path in sorted(path for path in paths if path.suffix in (".cc", ".h")):
        file, text = path.relative_to(root).as_posix(), path.read_text(encoding="utf-8")
        for check in check_place, check_opening, check_includes, check_node_and_sql:
            for offset, problem in check(file, text):
                line = text.count("\n", 0, offset) + 1
                yield f"{file}:{line}: {problem}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parent.parent)) or 0)
