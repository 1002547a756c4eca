from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def compute_shell(
    command: str,
    shell: str = "main",
    timeout: Annotated[float, Range(gt=0, le=86400)] = 120,
    target: str = "",
) -> dict[str, Any]:
    """Run a command in a shell that stays open, so its directory, variables and functions persist.

    Use it after `cd`, `export` or `source .venv/bin/activate`. There is no terminal, and nothing
    waits for input. `exit`, or a failure under `set -e`, ends the shell; the next call starts a new
    one. What a command leaves running with `&` goes on, but its later output is dropped: use
    compute_exec with `background` to read it.

    Args:
        command: The script, run exactly as written. At most 1 MiB.
        shell: A name. Each name is a separate shell, and calls to one shell take turns.
        timeout: Seconds after which the command and what it started are killed. The shell keeps its
            state unless it cannot be interrupted.
        target: The machine, as compute_target lists it. The default is the sandbox.

    Returns:
        stdout, stderr, exit_code, status, omitted_bytes, duration_ms: As for compute_exec.
        restarted: True if the shell had ended, so that this command ran in a new one.
        message: What became of the shell, after a time-out or if it ended.
    """
    result: dict[str, Any] = node.call("compute_shell", **locals())
    return result
