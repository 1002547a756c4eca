from __future__ import annotations

from typing import Annotated, Any, Literal

from splox import Range, node


def compute_shell(
    command: str = "",
    shell: str = "main",
    timeout: Annotated[float, Range(gt=0, le=86400)] = 120,
    op: Literal["open", "write", "read", "peek", "kill", "list"] | None = None,
    session_id: str = "",
    chars: str = "",
    workdir: str = "",
    timeout_seconds: Annotated[float, Range(ge=0, le=120)] = 5,
    target: str = "",
) -> dict[str, Any]:
    r"""Run a command in a shell that keeps its directory and variables. With `op`, use a terminal
    instead, for a REPL or a program that asks questions.

    The shell also keeps its functions. It has no terminal, and nothing waits for input. `exit`, or
    a failure under `set -e`, ends it; the next call starts a new one. What a command leaves running
    with `&` goes on, but its later output is dropped.

    A terminal's output has the echo of what was typed, prompts and escape codes. A call returns
    when the program waits for input.

    Args:
        command: A script, or the program to open. It runs exactly as written. At most 1 MiB. For
            "open", the default is an interactive shell.
        shell: Its name. Each name is a separate shell, whose calls take turns. It is not used with
            `op`.
        timeout: Seconds until the command is killed. So is what it started. The shell keeps its
            state unless it cannot be interrupted. With `op`, it only ends the wait.
        op: For a terminal. "open" starts one. "write" types `chars`, and "read" types nothing; both
            return the new output. "peek" returns all output, and leaves it unread. "kill" ends the
            terminal and all that it started. "list" shows the terminals.
        session_id: From open.
        chars: Keys to write, with \n for Enter. "\u0003" is Ctrl-C, and "\u0004" ends the input.
        workdir: For open. The default is the home directory.
        timeout_seconds: How long an op waits. A busy program then goes on.
        target: A machine of compute_target. The default is the sandbox.

    Returns:
        stdout, stderr, exit_code, status, omitted_bytes, duration_ms: As for compute_exec.
        restarted: True if this ran in a new shell, as the last one or its sandbox had ended.
        message: What became of the shell, after a time-out or if it ended.
        session_id, output: With `op`. `output` is cut as `stdout` is, and `status` is "alive" or
            "closed".
        sessions: For "list": those that are alive or have `unread` output, with their `command`.
    """
    result: dict[str, Any] = node.call("compute_shell", **locals())
    return result
