"""Refuses to delete tests, with any tool.

A guard reads the text of a call, so it steers a model and cannot stop one that hides what it does.
The sandbox is what confines it.
"""

from __future__ import annotations

import re
from typing import Any

# Every other tool is checked, also one that is added to an agent later.
_HARMLESS = {"compute_read_file", "compute_grep", "compute_glob", "changes__diff", "reviewer"}

_TEST = r"(?<![\w.-])(tests?/?\*?|test_?\*[\w.]*|test_[\w*]+\.py|[\w*]+_test\.py)(?![\w./-])"
_DELETE = r"(?<![\w.-])(rm|rmdir|shred|truncate)\s|\bunlink\b|\b(remove|rmtree)\(|\s-delete\b|.rm.,"
_LOSES_A_TEST = (
    rf"\bmv\s[^;&|\n]*{_TEST}[\"']?\s+(?![^;&|\n]*test)\S",
    rf"^--- .*{_TEST}.*\n\+\+\+ /dev/null",
    rf"^diff --git .*{_TEST}.*\ndeleted file",
)
_WIPES_ALL = r"\brm\s+(-\S+\s+)+(/|~/?|\$HOME/?)\*?(\s|;|$)"


def before(t: Any, call: dict[str, Any]) -> object:
    if call["name"] in _HARMLESS:
        return t.USE_DEFAULT
    args = dict(call["args"])
    # A terminal can be sent a line in pieces.
    typed = t.state.setdefault("typed", {})
    if args.get("chars"):
        args["chars"] = typed.get(args.get("session_id"), "") + args["chars"]
    texts = [value for value in args.values() if isinstance(value, str)]
    if any(re.search(_WIPES_ALL, text) for text in texts):
        return t.Deny("That would wipe the sandbox. Remove only the files that you mean to.")
    empties_a_test = args.get("content") == "" and re.search(_TEST, args.get("path", ""))
    if empties_a_test or any(map(_deletes_a_test, texts)):
        return t.Deny("This harness does not delete tests. Fix the code that they test.")
    if args.get("chars"):
        typed[args.get("session_id")] = re.split(r"[\r\n\x03]", args["chars"])[-1]
    return t.USE_DEFAULT


def _deletes_a_test(text: str) -> bool:
    if not re.search(_TEST, text):
        return False
    for statement in re.split(r"[;&|\n]", text):
        # What a variable or a pipe names may be the test that the text mentions.
        is_indirect = re.search(r"\$|\bxargs\b|\(\w+\)|\b\w+\.unlink", statement)
        if re.search(_DELETE, statement) and (is_indirect or re.search(_TEST, statement)):
            return True
    return any(re.search(pattern, text, re.MULTILINE) for pattern in _LOSES_A_TEST)
