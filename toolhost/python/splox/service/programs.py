"""Runs a helper program on untrusted input, with a minimal environment."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .call import Refusal, scratch

_SHOWN_CHARACTERS = 1000


class ProgramFailed(Refusal):
    """The program exited with a status other than 0. `said` is the end of its standard error."""

    def __init__(self, program: str, status: int, said: str) -> None:
        super().__init__(f"{program} failed with status {status}: {said}")
        self.said = said


def run(argv: Sequence[str | Path], debian: str, stdin: bytes = b"", check: bool = True) -> bytes:
    """Runs the program without proxy variables, and returns its standard output.

    `debian` names the Debian package to suggest if the program is missing.
    """
    home = scratch()
    env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "HOME": str(home), "TMPDIR": str(home)}
    try:
        done = subprocess.run(argv, input=stdin, capture_output=True, env=env, cwd=home)
    except FileNotFoundError:
        raise Refusal(
            f"this needs {argv[0]}, which the node lacks. The operator can install Debian's "
            f"{debian} on the host, or in the package's `image`."
        ) from None
    if check and done.returncode != 0:
        said = done.stderr.decode(errors="replace").strip()[-_SHOWN_CHARACTERS:]
        raise ProgramFailed(str(argv[0]), done.returncode, said)
    return done.stdout
