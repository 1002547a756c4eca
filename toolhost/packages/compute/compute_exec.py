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
    restart: bool = False,
) -> dict[str, Any]:
    """Run a command in a new shell. Files persist; `cd` and variables do not. There is no terminal.
    A slow command goes on, and its result comes later as a message.

    The shell is bash, or sh in an image without it. Nothing waits for input. The call returns when
    the shell exits, and what you started with `&` keeps running. After `timeout_seconds` the call
    returns with the status "running", so there is no need to poll.

    Args:
        command: A bash script. It runs exactly as written, and may have many lines and heredocs. At
            most 1 MiB.
        timeout: Seconds until it is killed. So is everything that it started. The output so far is
            kept. By default there is no limit.
        cwd: By default the working directory. A relative path starts there too, and `~` at home.
        env: Extra variables.
        stdin: Its input. At most 16 MiB. Without it, input is empty.
        user: root may install packages. It has that power, and can change owners, inside this
            sandbox only. "user" is the sandbox's own account, which is root in some images.
        background: Start a job for compute_job, such as a server. The call returns at once, with
            only `job`: its name. The job has no time limit and sends no message.
        timeout_seconds: How long the call waits, by default 120. If you give `timeout`, that is the
            default. On an SSH target the command is then killed.
        restart: With `background`, start it again when it ends and when the sandbox starts. That
            makes it a service, until compute_job kills it.
        target: A machine of compute_target. The default is the sandbox.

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
