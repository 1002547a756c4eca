"""Sees every tool call before it runs. A hook steers the model; the sandbox is what confines it."""

from __future__ import annotations

import re
from typing import Any

# Commands to refuse, and what the model is told instead.
REFUSED = {
    r"\brm\s[^;&|\n]*(?<![\w.-])(tests?/?|test_\w+\.py|\w+_test\.py)(?![\w./-])": (
        "This harness does not delete tests. Fix the code that they test."
    ),
    r"\brm\s+(-\S+\s+)+(/|~/?|\$HOME/?)\*?(\s|;|$)": (
        "That would wipe the sandbox. Remove only the files that you mean to."
    ),
}


def before(t: Any, call: dict[str, Any]) -> object:
    if call["name"] == "compute_exec":
        for pattern, reason in REFUSED.items():
            if re.search(pattern, call["args"]["command"]):
                return t.Deny(reason)
    return t.USE_DEFAULT
