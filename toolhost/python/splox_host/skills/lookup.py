"""Finds the skills that agents can name, and decides what each is called in ~/skills."""

from __future__ import annotations

import os

from splox.places import HARNESS, HOME, SKILLS
from splox_constants import SKILL_LINK_MARK

from ..failures import Failure
from . import front_matter

OWN = os.path.join(HARNESS, "skills")
LIBRARY = os.path.join(HOME, "skills")
_SYSTEM = "system:"


class Skill:
    def __init__(self, name: str, folder: str) -> None:
        """`name` is its folder's in the library, and `folder` is where its files really are."""
        self.name, self.folder = name, folder
        self.file = os.path.join(folder, "SKILL.md")

    def description(self) -> str:
        return front_matter.read(self.file)["description"].one_line()

    def path(self) -> str:
        """Returns the path of SKILL.md in ~/skills, or its real path if it is not linked there."""
        linked = os.path.join(LIBRARY, self.name, "SKILL.md")
        return linked if os.path.isfile(linked) else self.file


def entries(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def nodes_links() -> dict[str, str]:
    """Returns the targets of the node's links in ~/skills, by name.

    Other entries are the user's.
    """
    links = {}
    for name in entries(LIBRARY):
        try:
            target = os.readlink(os.path.join(LIBRARY, name))
        except OSError:
            continue
        if target.startswith(SKILL_LINK_MARK):
            links[name] = target
    return links


def users_entries() -> list[str]:
    links = nodes_links()
    return [name for name in entries(LIBRARY) if name not in links]


def free_name(name: str, prefix: str, taken: set[str]) -> str:
    while name in taken:
        name = prefix + name
    return name


def find_all() -> list[tuple[str, Skill]]:
    """Returns each skill with the name by which an agent lists it.

    Of two skills listed by the same name, the later one wins. If folder names clash in ~/skills,
    the user's entry has the first claim to the name, then the harness's skill, and then the node's.
    """
    users = users_entries()
    found = [(name, Skill(name, f"{LIBRARY}/{name}")) for name in _skills_among(users, LIBRARY)]
    taken = set(users)
    for folder, listed_as, prefix in ((OWN, "", "harness-"), (SKILLS, _SYSTEM, "platform-")):
        names = _skills_among(entries(folder), folder)
        clashing = taken.intersection(names)
        taken.update(names)
        for name in names:
            place, in_library = f"{folder}/{name}", name
            # The user may have linked this very skill.
            if name in clashing and not (name in users and _is_same(place, f"{LIBRARY}/{name}")):
                in_library = free_name(name, prefix, taken)
                taken.add(in_library)
            found.append((listed_as + name, Skill(in_library, place)))
    return found


def locate(name: str) -> Skill:
    return _choose(name, dict(find_all()))


def describe(names: list[str]) -> list[dict[str, str]]:
    """What an agent is told of the skills that it lists."""
    known = dict(find_all()) if names else {}
    skills = [_choose(name, known) for name in dict.fromkeys(names)]
    return [{"name": s.name, "description": s.description(), "path": s.path()} for s in skills]


def _choose(name: str, known: dict[str, Skill]) -> Skill:
    if name not in known:
        advice = f"Write skills/NAME/SKILL.md, or use one of: {', '.join(known)}."
        raise Failure("failed", f'There is no skill "{name}". {advice}')
    return known[name]


def _skills_among(names: list[str], folder: str) -> list[str]:
    return [name for name in names if os.path.isfile(f"{folder}/{name}/SKILL.md")]


def _is_same(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)
