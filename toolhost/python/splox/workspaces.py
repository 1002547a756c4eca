"""Gives an agent a git worktree of its own, beside the checkout at ~/workspace."""

from __future__ import annotations

import fcntl
import os
import re
import subprocess

from splox_constants import SECOND_HOME

from .node import FlowError
from .places import HOME

_CHECKOUT = os.path.join(HOME, "workspace")
_IDENTITY = {"user.name": "Agent", "user.email": "agent@localhost"}


def prepare(name: str) -> str:
    """Creates the worktree if it is missing, and returns the text that tells the agent about it."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]{0,99}(\.[\w-]+)*", name):
        raise ValueError(
            f"a workspace's name has letters, digits, _, - and ., unlike {name!r:.100}"
        )
    os.makedirs(_CHECKOUT, exist_ok=True)
    folder = os.open(_CHECKOUT, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # parallel() may create many worktrees at once.
        _make_checkout()
        _make_worktree(name)
    finally:
        os.close(folder)
    checkout = f"{SECOND_HOME}/workspace"
    return (
        f"Your workspace is {checkout}-{name}, a git worktree on the branch {name}. It has been "
        f"made with: git -C {checkout} worktree add {checkout}-{name} {name}\n"
        "Write your files there and nowhere else, and commit them before you answer."
    )


def _make_checkout() -> None:
    if not os.path.exists(os.path.join(_CHECKOUT, ".git")):
        _git("init", "--quiet")
        _git("symbolic-ref", "HEAD", "refs/heads/main")
    for key, value in _IDENTITY.items():
        if not _git("config", key, may_fail=True):
            _git("config", key, value)
    if not _git("rev-parse", "--verify", "--quiet", "HEAD", may_fail=True):
        _git("commit", "--quiet", "--allow-empty", "--only", "--message", "Start the workspace")


def _make_worktree(name: str) -> None:
    path = f"{_CHECKOUT}-{name}"
    if os.path.exists(os.path.join(path, ".git")):
        return
    _git("worktree", "prune")
    if not _git("rev-parse", "--verify", "--quiet", f"refs/heads/{name}", may_fail=True):
        _git("branch", name)
    _git("worktree", "add", path, name)


def _git(*arguments: str, may_fail: bool = False) -> str:
    try:
        done = subprocess.run(["git", "-C", _CHECKOUT, *arguments], capture_output=True, text=True)
    except FileNotFoundError:
        raise FlowError("a workspace needs git, which this sandbox's image lacks.") from None
    if done.returncode != 0 and not may_fail:
        raise FlowError(f"cannot make the workspace: {done.stderr.strip()}")
    return done.stdout.strip()
