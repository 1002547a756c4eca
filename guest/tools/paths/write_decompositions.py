"""Writes Unicode's canonical decompositions as C++, for guest/tools/paths/spelling.cc.

Usage: write_decompositions.py OUTPUT

Each row is a character, and the one or two that it stands for. Characters beyond U+FFFF are left
out, which halves the table and loses only rare scripts.
"""

from __future__ import annotations

import sys
import unicodedata
from pathlib import Path


def main(output: Path) -> None:
    rows = []
    for code in range(0x10000):
        parts = unicodedata.decomposition(chr(code)).split()
        if parts and all(len(part) == 4 and part.isalnum() for part in parts):
            rows.append(f"{{{code:#x}, {', '.join('0x' + part for part in parts)}}},\n")
    output.write_text("".join(rows), encoding="ascii")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
