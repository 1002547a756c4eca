"""Maintains ~/skills: a link to each skill of the harness and of the node, and an INDEX.md.

Only the links are on the sandbox's disk. The index is in memory. So is a *stand-in* for each skill
with a script that cannot be run where it is, such as one without its executable bit. A stand-in is
a read-only folder with a repaired copy of the script, and links to everything else.
"""

from __future__ import annotations

import _thread
import os
import sys

from splox_constants import SKILL_LINK_MARK

from . import lookup
from .front_matter import SkillError
from .lookup import LIBRARY, OWN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..loading.modules import Modules
    from ..loading.watch import Watch

    # The files of a stand-in: each one's path in the skill, and its bytes unless it is a link.
    Files = tuple[tuple[str, bytes | None], ...]

_IN_MEMORY = "/dev/shm/.splox-skills"
_INDEX = "INDEX.md"
_INDEX_HEAD = "# Skills\n\nEach is a folder here. Read its SKILL.md before a task that it fits.\n\n"
_BOM = b"\xef\xbb\xbf"
_LARGEST_SCRIPT = 1 << 20
_NOT_SEARCHED = ("__pycache__", "node_modules", ".venv")


class _Plan:
    """What ~/skills should hold. The hash also changes when an existing link is wrong."""

    def __init__(self, watch: Watch, _: str) -> None:
        _watch_skills(watch)
        self.links: dict[str, str] = {}
        self.stand_ins: dict[str, tuple[str, Files]] = {}
        users, descriptions = set(lookup.users_entries()), {}
        for _, skill in lookup.find_all():
            descriptions[skill.name] = _description(skill)
            if skill.name not in users:
                self.links[skill.name] = self._target_for(watch, skill)
        lines = (f"- `{name}`: {text}\n" for name, text in sorted(descriptions.items()))
        self.index = (_INDEX_HEAD + "".join(lines)).encode(errors="replace")
        index_name = lookup.free_name(_INDEX, "platform-", {*users, *descriptions})
        self.links[index_name] = _marked(f"{_IN_MEMORY}/{_INDEX}")
        self.found = lookup.nodes_links()

    def __hash__(self) -> int:
        return hash((self.index, *self.links.items(), self.found == self.links))

    def _target_for(self, watch: Watch, skill: lookup.Skill) -> str:
        files = _files_of(watch, skill.folder) if skill.folder.startswith(OWN) else ()
        if all(data is None for _, data in files):
            return _marked(skill.folder)
        digest = __import__("_blake2").blake2s(repr((skill.folder, files)).encode(), digest_size=8)
        place = f"{_IN_MEMORY}/{digest.hexdigest()}"
        self.stand_ins[place] = skill.folder, files
        return _marked(place)


class SkillLibrary:
    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._lock = _thread.allocate_lock()
        self._version = 0  # The harness's version when ~/skills was last checked.
        self._index = b""  # The index as this tool host last wrote it.

    def update(self) -> int:
        """Calls `Modules.refresh`, updates ~/skills, and returns the harness's version."""
        version = self._modules.refresh()
        if version == self._version:
            return version
        with self._lock:
            if self._look():
                # The new links count as an edit. Refresh again, or the returned version would be
                # outdated at once.
                version = self._modules.refresh()
                self._look()
        return version

    def _look(self) -> bool:
        """Updates ~/skills if needed, and returns whether the links had to change."""
        version = self._modules.version
        plan = self._modules.sources.look("scan:skills", _Plan, "")
        if plan.index != self._index or plan.found != plan.links:
            _try_to_apply(plan)
        self._index, self._version = plan.index, version
        return plan.found != plan.links


def _marked(path: str) -> str:
    return SKILL_LINK_MARK + path.lstrip("/")


def _watch_skills(watch: Watch) -> None:
    for folder in (OWN, LIBRARY):
        watch.listing(folder)
    for folder, names in ((OWN, lookup.entries(OWN)), (LIBRARY, lookup.users_entries())):
        for name in names:
            watch.content(f"{folder}/{name}/SKILL.md")


def _description(skill: lookup.Skill) -> str:
    try:
        return skill.description()
    except SkillError as error:
        return f"Its SKILL.md has a mistake on line {error.line}. {error.reason}"


def _files_of(watch: Watch, folder: str, below: str = "") -> Files:
    """Lists a skill's files. Scripts are looked for beside SKILL.md and anywhere in scripts/."""
    watch.listing(f"{folder}/{below}".rstrip("/"))
    files: list[tuple[str, bytes | None]] = []
    for name in lookup.entries(f"{folder}/{below}"):
        inside, path = below + name, f"{folder}/{below}{name}"
        is_for_scripts = inside == "scripts" or (below and name not in _NOT_SEARCHED)
        if is_for_scripts and os.path.isdir(path) and not os.path.islink(path):
            files += _files_of(watch, folder, f"{inside}/")
        else:
            files.append((inside, _repaired_script(watch, path)))
    return tuple(files)


def _repaired_script(watch: Watch, path: str) -> bytes | None:
    """Returns the repaired bytes of a script that cannot be run as it is, and otherwise None."""
    if path.endswith(".md") or not os.path.isfile(path):
        return None
    watch.content(path)
    try:
        with open(path, "rb") as file:
            data = file.read(len(_BOM) + 2)
            if not data.removeprefix(_BOM).startswith(b"#!"):
                return None
            data += file.read(_LARGEST_SCRIPT)
    except OSError:
        return None
    clean = data.removeprefix(_BOM)
    if clean.partition(b"\n")[0].endswith(b"\r"):
        clean = clean.replace(b"\r\n", b"\n")
    is_fine = clean == data and os.access(path, os.X_OK)
    return None if is_fine or len(data) > _LARGEST_SCRIPT else clean


def _try_to_apply(plan: _Plan) -> None:
    """Applies the plan, and only logs a failure such as a full disk, so that calls still work."""
    import fcntl

    try:
        if plan.found != plan.links and _belongs_elsewhere():
            return
        os.makedirs(_IN_MEMORY, exist_ok=True)
        lock = os.open(_IN_MEMORY, os.O_RDONLY)
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)  # The tool hosts of several runs may do this at once.
            _apply(plan)
        finally:
            # Unlock explicitly, because a child that a tool forked meanwhile shares the descriptor.
            fcntl.flock(lock, fcntl.LOCK_UN)
            os.close(lock)
    except OSError as error:
        print(f"~/skills could not be brought up to date: {error}", file=sys.stderr)


def _belongs_elsewhere() -> bool:
    """Whether ~/skills is a mount, a link or a file, where the node must not write its links."""
    if not os.path.lexists(LIBRARY):
        return False
    with open("/proc/self/mountinfo", "rb") as mounts:
        is_mount = os.fsencode(f" {LIBRARY} ") in mounts.read()
    return is_mount or os.path.islink(LIBRARY) or not os.path.isdir(LIBRARY)


def _apply(plan: _Plan) -> None:
    draft = f"{_IN_MEMORY}/draft"
    _remove(draft)
    _write(draft, plan.index, 0o444)
    os.replace(draft, f"{_IN_MEMORY}/{_INDEX}")
    for place, (folder, files) in plan.stand_ins.items():
        if not os.path.isdir(place):
            _build_stand_in(draft, folder, files)
            os.replace(draft, place)
    _set_links(plan.links)
    for name in os.listdir(_IN_MEMORY):
        if name != _INDEX and f"{_IN_MEMORY}/{name}" not in plan.stand_ins:
            _remove(f"{_IN_MEMORY}/{name}")


def _set_links(wanted: dict[str, str]) -> None:
    found = lookup.nodes_links()
    os.makedirs(LIBRARY, exist_ok=True)
    standing = {target for name, target in found.items() if wanted.get(name) == target}
    for name, target in found.items():
        if wanted.get(name) != target:
            os.remove(f"{LIBRARY}/{name}")
            if name not in wanted and target in standing:
                _copy(target, f"{LIBRARY}/{name}")
    for name, target in wanted.items():
        if found.get(name) != target:
            os.symlink(target, f"{LIBRARY}/{name}")


def _copy(source: str, place: str) -> None:
    """Replaces a copied link by real files.

    `cp -r` of one of the node's entries copies only the link.
    """
    import subprocess

    subprocess.run(["cp", "-RL", source, place])
    subprocess.run(["chmod", "-R", "u+w", place])


def _build_stand_in(place: str, folder: str, files: Files) -> None:
    for inside, data in files:
        os.makedirs(os.path.dirname(f"{place}/{inside}"), exist_ok=True)
        if data is None:
            os.symlink(f"{folder}/{inside}", f"{place}/{inside}")
        else:
            _write(f"{place}/{inside}", data, 0o555)
    # Make the stand-in read-only, because anything written there would be lost at the skill's next
    # edit.
    for directory, _, _ in os.walk(place):
        os.chmod(directory, 0o555)


def _write(path: str, data: bytes, mode: int) -> None:
    with open(path, "xb") as file:
        file.write(data)
    os.chmod(path, mode)


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        os.chmod(path, 0o755)
        for name in os.listdir(path):
            _remove(f"{path}/{name}")
        os.rmdir(path)
    elif os.path.lexists(path):
        os.remove(path)
