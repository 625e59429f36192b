"""Load a user's own rule or measure from a Python file."""

import hashlib
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from gpusom.errors import PLUGIN, GpusomError, describe


def digest_of(file: str | Path) -> str:
    path = Path(file).expanduser()
    if not path.is_file():
        raise GpusomError(f"{path} is not a file")
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:16]


def load_from(file: str, name: str) -> Any:
    """The file is run again only if it has changed."""
    module = _module(Path(file).expanduser().resolve(), digest_of(file))
    if not hasattr(module, name):
        raise GpusomError(f"{file} does not define `{name}`")
    return getattr(module, name)


@cache
def _module(path: Path, digest: str) -> ModuleType:
    module = sys.modules[PLUGIN + digest] = ModuleType(PLUGIN + digest)
    module.__file__ = str(path)
    try:
        exec(compile(importlib.util.decode_source(path.read_bytes()), path, "exec"), vars(module))
    except Exception as error:
        raise GpusomError(f"{path} failed to load: {describe(error)}") from error
    return module
