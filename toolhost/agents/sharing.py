"""Shows a script's work to people outside the sandbox."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable

from splox import FlowError, node


def tasks(board: str, rows: Iterable[object]) -> None:
    """Shows the rows in the run's transcript, or outside a run in the node's events."""
    node.call("agents.tasks", board=str(board), rows=list(rows))


def publish_workspace(path: str | os.PathLike[str]) -> str:
    """Pushes the branch that is checked out at `path` to its origin, and returns that URL."""
    folder = os.path.abspath(os.path.expanduser(path))
    command = ["git", "-C", folder, "remote", "get-url", "origin"]
    url = subprocess.run(command, capture_output=True, text=True).stdout.strip()
    if not url:
        raise FlowError(
            f"{folder} is not a checkout with an origin, and a node hosts no repositories. Clone "
            "~/workspace with repo_clone, from a remote that the node may push to."
        )
    node.call("repo_push", path=folder)
    return url
