"""Load a user's own rule, game or measure from a Python file, with the modules of theirs that it imports."""

import ast
import hashlib
import importlib.util
import linecache
import os
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from gpusom.errors import PLUGIN, GpusomError, describe

INSTALLED = (sysconfig.get_path("stdlib"), "site-packages", "dist-packages")
Stamp = tuple[int, int, int]
_imported: dict[Path, list[Path]] = {}  # by a user's file: itself, and all of theirs that it imports


def digest_of(file: str | Path) -> str:
    """That of a Python file also covers the user's modules that it imports."""
    path = Path(file).expanduser().absolute()
    if not path.is_file():
        raise GpusomError(f"{Path(file).expanduser()} is not a file")
    if path.suffix != ".py":
        return _digest(path)
    return _digest_of_code(path, tuple(map(_stamp, [path.parent, *_imported.get(path, [path])])))


def load_from(file: str, name: str) -> Any:
    """The file is run again only if it, or a module of the user's that it imports, has changed."""
    if not hasattr(module := module_of(file), name):
        raise GpusomError(f"{file} does not define `{name}`")
    return getattr(module, name)


def module_of(file: str) -> ModuleType:
    return _module(Path(file).expanduser().absolute(), digest_of(file))


def _digest(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


def _stamp(path: Path) -> Stamp | None:
    if not path.exists():
        return None
    status = path.stat()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


@lru_cache(maxsize=256)
def _digest_of_code(path: Path, stamps: tuple[Stamp | None, ...]) -> str:
    """The stamps only say when to look again. The folder's changes when a module that was missing is put there."""
    files = [path]
    for file in files:
        files.extend(found for found in _imports_of(file, path.parent) if found not in files)
    _imported[path] = files
    digests = list(map(_digest, files))
    return digests[0] if len(files) == 1 else hashlib.sha256("".join(digests).encode()).hexdigest()[:16]


def _imports_of(file: Path, folder: Path) -> Iterator[Path]:
    """The user's own files that it names, found without running it. A package counts as a whole."""
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        return  # loading it says what is wrong
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    importlib.invalidate_caches()
    for package in sorted({name.partition(".")[0] for name in names} - {"gpusom", *sys.stdlib_module_names}):
        spec = PathFinder.find_spec(package, [str(folder), *sys.path])
        places = (spec.submodule_search_locations or [str(spec.origin)]) if spec else []
        for place in (Path(place) for place in places if not any(part in place for part in INSTALLED)):
            yield from sorted(place.rglob("*.py")) if place.is_dir() else [place] if place.suffix == ".py" else []


@cache
def _module(path: Path, digest: str) -> ModuleType:
    """Modules beside it can be imported. They are run afresh, and are its own: another file may have namesakes."""
    module = sys.modules[PLUGIN + digest] = ModuleType(PLUGIN + digest)
    module.__file__ = str(path)
    own = {str(file) for file in _imported[path]}
    hidden = _take_out(own)
    search_path = [str(path.parent), *sys.path]
    sources = {}
    try:
        for file in own:
            source = sources[file] = importlib.util.decode_source(Path(file).read_bytes())
            linecache.cache[file] = len(source), None, source.splitlines(True), file
        # Python's own cache of bytecode misses an edit that is made within a second.
        with mock.patch.multiple(sys, path=list(search_path), pycache_prefix=os.devnull):
            before = set(sys.modules)
            exec(compile(sources[str(path)], path, "exec"), vars(module))
            _refuse_unseen(set(sys.modules) - before, own, [entry for entry in sys.path if entry not in search_path])
    except Exception as error:
        raise GpusomError(f"{path} failed to load: {describe(error)}") from error
    finally:
        imported = _take_out(own)
        sys.modules |= hidden
    for each in (module, *imported.values()):  # the compiler reads the text that was run, whatever becomes of the file
        vars(each)["__source__"] = sources[str(each.__file__)]
    return module


def _refuse_unseen(names: set[str], seen: set[str], added_folders: list[str]) -> None:
    """A digest is taken without running the file, and so misses what that finds by changing `sys.path`."""
    folders = [Path(folder).resolve() for folder in added_folders]
    files = {getattr(sys.modules[name], "__file__", None) or "" for name in names} - seen - {""}
    files = {file for file in files if not any(part in file for part in INSTALLED)}
    if unseen := {file for file in files if any(map(Path(file).resolve().is_relative_to, folders))}:
        _take_out(unseen)
        raise GpusomError(f"edits to {min(unseen)} would go unnoticed: put its folder on PYTHONPATH, not on sys.path")


def _take_out(files: set[str]) -> dict[str, ModuleType]:
    modules = list(sys.modules.items())
    names = [name for name, module in modules if getattr(module, "__dict__", {}).get("__file__") in files]
    return {name: sys.modules.pop(name) for name in names if not name.startswith(PLUGIN) and name != "__main__"}
