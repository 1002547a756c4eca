from __future__ import annotations

from typing import Annotated, Any

from splox import Range, node


def compute_python(
    code: str,
    context: str = "main",
    timeout: Annotated[float, Range(gt=0, le=86400)] = 120,
) -> dict[str, Any]:
    """Run Python as in a notebook: variables persist, and the last expression and any figures are
    returned.

    `await` works at the top level, and open matplotlib figures come back as images. The code can
    import `tools`.

    Args:
        code: It can import `tools`. At most 1 MiB.
        context: The interpreter's name. Each name is a separate one, whose calls take turns.
        timeout: In seconds. The code then gets a KeyboardInterrupt. Variables are kept, unless it
            does not stop within two more seconds.

    Returns:
        stdout, stderr: What it printed, cut as for compute_exec.
        value: The repr of the final expression, or null.
        error: The traceback, or null. An exception is a result, and the context lives on.
        images: Up to 8 pictures: figures, and a final value that can show itself as PNG or JPEG.
        status: "ok", "error" or "timeout"; or "exited", "signaled" or "oom" if the interpreter
            ended, which loses its variables.
        restarted: True if this ran in a new interpreter, as the last one or its sandbox had ended.
        omitted_bytes, duration_ms, message: As for compute_shell.
    """
    result: dict[str, Any] = node.call("compute_python", **locals())
    return result
