"""Holds back a tool host's requests until the supervisor has installed the dependencies."""

from __future__ import annotations

from ..loading import sources
from ..loading.modules import notice_new_packages
from . import stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..loading.modules import Modules

_OWNER = "scan:dependencies"


def _is_about_sudo(request: dict[str, Any]) -> bool:
    call = request["call"] if request["op"] in ("before", "after") else {}
    return call.get("name") == "compute_exec" and "SUDO_USER" in (call["args"].get("env") or ())


class Gate:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._open_at = 0  # The last version of the harness that needed no install.

    def wanted(self, request: dict[str, Any]) -> dict[str, str] | None:
        """Returns the install to ask the supervisor for, or None if the request may go ahead."""
        version = self._modules.version
        if version == self._open_at or request["op"].startswith("package"):
            return None
        files = stamp.find_files(self._read)
        digest = self._digest_of(files) if files else ""
        if not files or stamp.is_stamped(digest):
            self._open_at, stamp.failure = version, None
        elif request.get("idle"):
            return None
        elif _is_about_sudo(request) and stamp.is_being_applied():
            # This sudo call may come from setup.sh, so holding it back would deadlock the install.
            pass
        elif "install_failure" not in request:
            return {"digest": digest, "files": ", ".join(files)}
        elif why := request["install_failure"]:
            file = next((name for name in files if why.startswith(name)), next(iter(files)))
            stamp.failure = file, f"The harness's dependencies are not installed. {why}"
        if files:
            notice_new_packages()
        return None

    def _digest_of(self, files: dict[str, bytes]) -> str:
        from .inputs import Inputs, probe  # Only a harness with dependencies pays for this import.

        look = self._modules.sources.look
        changes = Inputs.load().latest_changes(lambda path: look(_OWNER, probe, path))
        return stamp.digest_of(stamp.with_included(files, self._read), changes)

    def _read(self, path: str) -> bytes | None:
        look = self._modules.sources.look
        if not look(_OWNER, sources.kind, path):
            return None
        data = look(_OWNER, sources.content, path)
        # The file is unreadable, and the installer will report why.
        return data if isinstance(data, bytes) else b"?"
