"""Imports the harness's Python from source, and unloads what an edit has outdated."""

from __future__ import annotations

import _thread
import os
import site
import sys
import time
from contextvars import ContextVar
from importlib.machinery import (
    EXTENSION_SUFFIXES,
    ExtensionFileLoader,
    FileFinder,
    ModuleSpec,
    SourceFileLoader,
)

from splox.places import HARNESS

from ..failures import explain
from . import sources
from .imports import ANY_MODULE, imported_names
from .siblings import SiblingFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, ModuleType

# The harness is imported as this package. Its tools/ folder cannot be imported as `tools`, because
# that name is for the node's tools.
_PACKAGE = "_harness"
_ONLY_AST = 0x400

# While it is set, this list collects the names of the harness modules that are loaded.
loading_log: ContextVar[list[str]] = ContextVar("loading_log")


def add_package(name: str, directory: str) -> None:
    spec = ModuleSpec(name, None, is_package=True)
    spec.submodule_search_locations = [directory]
    package = sys.modules[name] = type(sys)(name)
    package.__spec__, package.__path__ = spec, [directory]


def unload(name: str) -> None:
    module = sys.modules.pop(name, None)
    parent, _, child = name.rpartition(".")
    # Remove the parent's attribute too, or `from parent import child` would find the old module.
    attributes = getattr(sys.modules.get(parent), "__dict__", {})
    if module is not None and attributes.get(child) is module:
        del attributes[child]


class Modules:
    def __init__(self) -> None:
        self.sources = sources.Sources()
        # The version starts from the clock, so that a restarted tool host never repeats one.
        self.version = time.monotonic_ns() // 1000
        self._imports: dict[str, set[str]] = {}
        self._outdated_while_loading: set[str] = set()
        add_package(_PACKAGE, HARNESS)
        sys.dont_write_bytecode = True
        # A path hook also covers the folders that a harness puts on sys.path itself.
        sys.path_hooks.insert(0, self._finder_for)
        # The harness goes last, so that its types.py or email/ cannot shadow the standard library.
        sys.path.append(HARNESS)
        self._siblings = SiblingFinder(
            f"{_PACKAGE}.tools", self.sources, lambda name: loading_log.get([]).append(name)
        )
        sys.meta_path.append(self._siblings)

    def refresh(self) -> int:
        """Unloads the modules that edits have outdated, and returns the harness's version."""
        with self.sources.lock:
            changed = self.sources.outdated()
            if changed or self._outdated_while_loading:
                self._unload_with_importers({*changed, *self._outdated_while_loading})
            return self.version

    def load(self, file: str) -> ModuleType:
        """The module of a file such as "tools/a/b"."""
        *folders, stem = file.split("/")
        name, directory = _PACKAGE, HARNESS
        for folder in folders:
            directory = os.path.join(directory, folder)
            # Both a.py and a/ may hold tools. The slash gives the folder a name of its own.
            name += f".{folder}/" if os.path.isfile(f"{directory}.py") else f".{folder}"
        name += f".{stem}"
        if name not in sys.modules:
            notice_new_packages()
        while True:
            __import__(name)
            module = sys.modules.get(name)
            if module is not None and name not in self._outdated_while_loading:
                return module
            self.refresh()

    def add_imports(self, name: str, others: list[str]) -> None:
        """Records that `name` depends on `others`, so that an edit of those unloads it too."""
        self._imports.get(name, set()).update(others)

    def compile(self, name: str, path: str, package: str) -> CodeType:
        source = self.sources.look(name, sources.content, path)
        if isinstance(source, str):
            raise ImportError(f"cannot read {path}: {source}", name=name, path=path)
        tree = compile(source, path, "exec", _ONLY_AST, dont_inherit=True)
        self._imports[name] = imported_names(source, tree, package)
        code: CodeType = compile(tree, path, "exec", dont_inherit=True)
        return code

    def _finder_for(self, path: str) -> _Finder:
        path = os.path.abspath(path)
        for place, root in ((path, HARNESS), (os.path.realpath(path), os.path.realpath(HARNESS))):
            if f"{place}/".startswith(f"{root}/") and not os.path.isfile(path):
                return _Finder(path, self)
        raise ImportError("not a folder of the harness")

    def _unload_with_importers(self, changed: set[str]) -> None:
        outdated, imports, loaded = set(changed), self._imports.copy(), list(sys.modules)
        while changed:
            children = {name for name in loaded if name.rpartition(".")[0] in changed}
            # An owner with a colon, such as "scan:tools", is not a module.
            named = changed | {ANY_MODULE for name in changed if ":" not in name}
            importers = {name for name, uses in imports.items() if not uses.isdisjoint(named)}
            changed = (children | importers | self._siblings.plain_names(changed)) - outdated
            outdated |= changed
        # Python cannot finish an import whose module has left sys.modules.
        waiting = {name for name in outdated if _is_loading(name)}
        if outdated != waiting or waiting != self._outdated_while_loading:
            self.version += 1
        self._outdated_while_loading = waiting
        self.sources.forget(outdated - waiting)
        for name in outdated - waiting:
            self._imports.pop(name, None)
            unload(name)


_of_process: list[Modules] = []
_making = _thread.allocate_lock()


def process_modules() -> Modules:
    """Returns the process's one Modules object.

    In a script, the first program() call creates it.
    """
    with _making:
        if not _of_process:
            _of_process.append(Modules())
            sys.path_importer_cache.pop(HARNESS, None)
        return _of_process[0]


def _is_loading(name: str) -> bool:
    return getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False)


def notice_new_packages() -> None:
    """Adds the user site directory to sys.path if pip has created it since Python started."""
    folder = site.USER_SITE
    if site.ENABLE_USER_SITE and folder and folder not in sys.path and os.path.isdir(folder):
        # Insert it where Python would have: before the system's packages, which may be older.
        later = [*site.getsitepackages(), HARNESS]
        places = (place for place, entry in enumerate(sys.path) if entry in later)
        sys.path.insert(next(places, len(sys.path)), folder)
        site.addsitedir(folder)


class _Finder(FileFinder):
    def __init__(self, path: str, modules: Modules) -> None:
        super().__init__(path, (ExtensionFileLoader, EXTENSION_SUFFIXES))
        self._modules = modules

    def find_spec(self, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
        if fullname == "tools":
            return None
        tail = fullname.rpartition(".")[2]
        stem = os.path.join(self.path, tail.rstrip("/"))
        init = os.path.join(stem, "__init__.py")
        files = [init] if tail.endswith("/") else [f"{stem}.py", init]
        if not fullname.startswith(f"{_PACKAGE}."):
            files.reverse()  # Python itself prefers a package to a module.
        look = self._modules.sources.look
        for file in files:
            if look(fullname, sources.kind, file) in ("file", "other"):
                spec = ModuleSpec(fullname, Loader(fullname, file, self._modules), origin=file)
                spec.has_location = True
                spec.submodule_search_locations = [stem] if file == init else None
                return spec
        if look(fullname, sources.kind, stem) == "directory":
            loading_log.get([]).append(fullname)
            spec = ModuleSpec(fullname, None)
            spec.submodule_search_locations = [stem]
            return spec
        return super().find_spec(fullname, target)


class Loader(SourceFileLoader):
    """Loads only source, because the bytecode check misses an edit of the same size and time."""

    def __init__(self, name: str, path: str, modules: Modules) -> None:
        super().__init__(name, path)
        self._modules = modules
        self.defined_names: set[str] = set()

    def get_code(self, fullname: str) -> CodeType:
        package = fullname if self.is_package(fullname) else fullname.rpartition(".")[0]
        code = self._modules.compile(fullname, self.path, package)
        self.defined_names = {item.co_name for item in code.co_consts if hasattr(item, "co_name")}
        return code

    def exec_module(self, module: ModuleType) -> None:
        loading_log.get([]).append(self.name)
        try:
            exec(self.get_code(self.name), vars(module))
        except Exception as error:
            of_tools = self.name.startswith(f"{_PACKAGE}.tools") and "._" not in self.name
            if not (of_tools and self.is_package(self.name)):
                raise
            # A broken __init__.py must not take down the tool files beside it.
            print(explain(f"Importing {self.path}", error), file=sys.stderr)
