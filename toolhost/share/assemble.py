"""Assembles share/, the files that the programs need beside them. See docs/internals/protocols.md.

Usage: assemble.py OUTPUT_DIRECTORY DEPFILE
"""

from __future__ import annotations

import compileall
import importlib.util
import json
import shutil
import sys
from pathlib import Path
from py_compile import PycInvalidationMode
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
COPIES = {
    "python": "toolhost/python",
    "packages": "toolhost/packages",
    "tools/agents": "toolhost/agents",
    "skills": "toolhost/skills",
    "starter": "examples/starter",
    "recipes": "images/recipes",
}
IGNORED = shutil.ignore_patterns("__pycache__", ".*_cache")


def project_package(folder: Path, stubs: Path) -> dict[str, Any]:
    """Writes its folder of the projection, and returns its entry of packages.json."""
    from briefs import brief
    from splox_host.failures import Failure
    from splox_host.schemas.stubs import describe

    try:
        package = describe(folder)
    except Failure as failure:
        sys.exit(f"toolhost/packages/{folder.name}: {failure.message}")
    stubs.mkdir(parents=True)
    for name, text in package.pop("files").items():
        (stubs / name).write_text(text, encoding="utf-8")
    if folder.name == "compute":
        package["tools"] = [{**tool, "brief": brief(tool)} for tool in package["tools"]]
    return {"key": folder.name, **package}


def copy_yaml(share: Path) -> None:
    """Copies the pure Python part of PyYAML into share/, under a name that shadows nothing.

    Eval cases are read in sandboxes, whose images may have no PyYAML or a harness's own version.
    """
    found = importlib.util.find_spec("yaml")
    if found is None or found.origin is None:
        sys.exit(f"{sys.executable} has no PyYAML. Install python3-yaml.")
    native = shutil.ignore_patterns("__pycache__", "*.so", "cyaml.py")
    shutil.copytree(Path(found.origin).parent, share / "python/splox_yaml", ignore=native)


def compile_bytecode(share: Path) -> None:
    """Compiles bytecode that is never checked against its source, as copying changes file times."""
    from splox_constants import NODE_SOCKET

    in_sandbox = Path(NODE_SOCKET).parent
    for folder in ("python", "packages", "tools"):
        if not compileall.compile_dir(
            share / folder,
            ddir=in_sandbox / folder,
            quiet=1,
            invalidation_mode=PycInvalidationMode.UNCHECKED_HASH,
        ):
            sys.exit(f"cannot compile share/{folder}")


def write_depfile(depfile: Path, share: Path) -> None:
    """Writes ninja's depfile. It lists folders too, so that adding or removing a file rebuilds."""
    inputs = [ROOT / source for source in (*COPIES.values(), "toolhost/share/briefs.py")]
    for path in inputs:
        if path.is_dir():
            names = sorted(child.name for child in path.iterdir())
            inputs += (path / name for name in names if not IGNORED(path, [name]))
    target, *sources = (str(path).replace(" ", "\\ ") for path in [share, *inputs])
    depfile.write_text(f"{target}: {' '.join(sources)}\n", encoding="utf-8")


def main(share: Path, depfile: Path) -> None:
    shutil.rmtree(share, ignore_errors=True)
    for name, source in COPIES.items():
        shutil.copytree(ROOT / source, share / name, ignore=IGNORED)
    copy_yaml(share)
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(share / "python"))
    folders = sorted(path for path in (share / "packages").iterdir() if path.is_dir())
    packages = [project_package(folder, share / "tools" / folder.name) for folder in folders]
    (share / "tools/__init__.py").write_text('"""The tool packages of this node."""\n')
    (share / "packages.json").write_text(json.dumps(packages, indent=2) + "\n")
    compile_bytecode(share)
    # Sandboxes read these as another user, whatever the checkout's umask was.
    for path in [share, *share.rglob("*")]:
        is_script = path.parent.name == "scripts" and path.is_relative_to(share / "skills")
        path.chmod(0o755 if path.is_dir() or is_script else 0o644)
    write_depfile(depfile, share)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
