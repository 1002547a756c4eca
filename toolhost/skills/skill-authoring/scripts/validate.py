#!/usr/bin/env python3
"""Checks skills: validate.py FOLDER...

It prints each problem with its file and line, and exits 1 if there is one.
"""

from __future__ import annotations

import os
import sys
from pathlib import Path

# The node's own rules, which `harness check` applies too. A command may have changed PYTHONPATH.
sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "python"))

from splox_host.checks.skill_check import examine  # noqa: E402


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0].startswith("-"):
        print(__doc__, end="", file=sys.stderr)
        return 2
    status = 0
    for argument in arguments:
        folder = Path(os.path.abspath(argument.removesuffix("SKILL.md")))
        problems = sorted(examine(folder))
        for problem in problems:
            line = f":{problem.line}" if problem.line else ""
            print(f"{folder}/SKILL.md{line}: {problem.message}")
            status = 1
        if not problems:
            print(f"{folder}: valid")
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
