"""A PDF, as poppler's programs read it."""

from __future__ import annotations

import re
from pathlib import Path

from splox import service

from ._pictures import LONGEST_SIDE


class Pdf:
    def __init__(self, file: Path, password: str = "") -> None:
        if "\0" in password or len(password) > 1000:
            raise service.InvalidArguments("a password has no NUL, and at most 1000 characters.")
        with file.open("rb") as opened:
            start = opened.read(1024)
        if b"%PDF-" not in start:
            what = f"It starts with {start[:60]!r}" if start else "It is empty"
            raise service.InvalidArguments(f"the file is not a PDF. {what}.")
        self._file, self._password = file, password

    def count_pages(self) -> int:
        # Take the last match, because the title is printed earlier and could contain such a line.
        return int(re.findall(rb"^Pages: +(\d+)$", self._run("pdfinfo"), re.MULTILINE)[-1])

    def text(self, page: int, layout: bool) -> str:
        options = ["-f", str(page), "-l", str(page), "-nopgbrk", *(["-layout"] if layout else [])]
        return self._run("pdftotext", *options, output="-").decode(errors="replace").rstrip()

    def jpeg(self, page: int) -> bytes:
        size = ("-scale-to", str(LONGEST_SIDE))
        return self._run("pdftoppm", "-f", str(page), "-l", str(page), "-jpeg", "-cropbox", *size)

    def _run(self, program: str, *options: str, output: str = "") -> bytes:
        unlock = ["-upw", self._password, "-opw", self._password] if self._password else []
        argv = [program, *unlock, *options, str(self._file), *([output] if output else [])]
        try:
            return service.run(argv, "poppler-utils")
        except service.ProgramFailed as failure:
            if "Incorrect password" not in failure.said:
                raise service.Refusal(f"the PDF is damaged. {failure.message}") from None
            advice = "that is not its password" if self._password else "pass its `password`"
            raise service.InvalidArguments(f"the PDF is encrypted: {advice}.") from None
