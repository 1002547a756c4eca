from __future__ import annotations

from typing import Annotated, Any, Literal

from splox import Range, node


def compute_exec(
    command: str,
    timeout: Annotated[float, Range(gt=0, le=86400)] | None = None,
    cwd: str | None = None,
    env: dict[str, str] | None = None,
    stdin: str | None = None,
    user: Literal["user", "root"] = "user",
    background: bool = False,
    timeout_seconds: Annotated[float, Range(gt=0, le=86400)] | None = None,
    target: str = "",
) -> dict[str, Any]:
    """Run a shell command in the sandbox, and return its output and exit status.

    Each call starts a new shell (bash, or sh in an image without it), so `cd` and variables do not
    carry over; files do. There is no terminal, and nothing waits for input. The call returns when
    the shell exits, and what you started with `&` keeps running.

    A slow command is not killed. After `timeout_seconds` the call returns with the status
    "running", and the result reaches you later as a message, so do not poll for it.

    Args:
        command: The script, run exactly as written. It may have many lines and heredocs. At most
            1 MiB.
        timeout: Seconds after which the command and everything it started are killed. The output
            so far is kept. By default there is no limit.
        cwd: The directory to run in. The default is the home directory, where a relative path and
            `~` start too.
        env: Variables to add to the environment.
        stdin: Text for the command to read, at most 16 MiB. Without it, input is empty.
        user: "root" may install packages and change owners, inside this sandbox only.
        background: Start the command as a job and return at once, with only `job`: its name for
            compute_job. Use it for servers and watchers. It has no time limit and sends no message.
        timeout_seconds: How long the call waits for the command: by default 120, or `timeout` if
            you give that. On an SSH target the command is then killed.
        target: The machine, as compute_target lists it. The default is the sandbox.

    Returns:
        stdout, stderr: The first and last parts of each stream, 32 KiB of it in all. To see more,
            redirect the output to a file and read that in pieces.
        success, exit_code: True and 0 for success, and null while it runs. A failing command is a
            result, not an error.
        status: "exited", "signaled", "timeout", "oom" (out of memory) or "running".
        cause: "ok", "nonzero_exit", "signal", or else as `status`.
        operation_id: For a command that outlasted the wait: its `job` for compute_job.
        omitted_bytes: How much was cut from the middle of the output.
        duration_ms: How long the command ran.
        message: Any limit that was reached: of time, memory, CPU, processes, disk or open files.
    """
    result: dict[str, Any] = node.call("compute_exec", **locals())
    return result
