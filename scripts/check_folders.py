"""Checks that each folder includes only the folders that docs/architecture.md allows it."""

import re
import sys
from pathlib import Path

MAY_USE: dict[str, set[str]] = {
    "jail": set(),
    "rpc": set(),
    "images": {"jail"},
    "toolhost": {"jail"},
    "supervisor": {"jail", "rpc", "images", "toolhost"},
    "loop": {"rpc"},
    "gateway": {"rpc"},
}
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<([^>]+)>)')


def violations(root: Path) -> list[str]:
    found = []
    for folder, allowed in MAY_USE.items():
        for path in sorted(p for p in (root / folder).rglob("*") if p.suffix in (".cc", ".h")):
            for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
                include = INCLUDE.match(line)
                if not include:
                    continue
                used = (include[1] or include[2]).split("/")[0]
                is_ours = include[1] is not None or used in MAY_USE
                if is_ours and (used not in {folder, *allowed} or ".." in include[0]):
                    found.append(f"{path.relative_to(root)}:{number}: {folder}/ may not use {used}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parent.parent)) or 0)
