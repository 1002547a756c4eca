from __future__ import annotations

from typing import Annotated, Any, Literal

from splox import Range, node


def compute_job(
    job: str | None = None,
    action: Literal["read", "write", "wait", "kill", "list"] = "read",
    offset: int | None = None,
    text: str = "",
    close: bool = False,
    timeout: Annotated[float, Range(gt=0, le=86400)] = 120,
    signal: Literal["KILL", "TERM", "INT", "HUP"] = "KILL",
) -> dict[str, Any]:
    """Manage a command that compute_exec left running, and get its next output.

    Every action but "list" returns the job's state and its next 32 KiB of output. The last 4 MiB of
    a job's output are kept, as are the last 16 jobs that ended, until the sandbox stops.

    Args:
        job: Its `job` or `operation_id`. Not needed for "list".
        action: What to do. "read" returns at once. "write" sends `text` to the job's input. "wait"
            returns when the job ends, or after `timeout`. "kill" sends `signal`. "list" shows all
            jobs.
        offset: The first byte; negative counts from the end. By default, where the last call
            stopped.
        text: Input to write. The job must have been started with `background`. End a line with a
            newline.
        close: End its input. This is for "write", and comes after `text`.
        timeout: Seconds to wait. The job keeps running after it.
        signal: For "kill". KILL ends everything that the job started; the others go to its process
            group, and it may take a moment to end.

    Returns:
        status: "running", "exited", "signaled", "timeout", "oom", or for a service "restarting".
        exit_code: Null while it runs.
        output: Standard output and error, in the order written.
        offset, next_offset, total_bytes: Where `output` starts and ends, and how much there is.
        omitted_bytes: How much before `output` was asked for and is no longer kept.
        job, command, duration_ms: Which job it is, and how long it has run.
        restarts: How often a service has been started again.
        jobs: For "list", the state of each job, oldest first.
    """
    result: dict[str, Any] = node.call("compute_job", **locals())
    return result
