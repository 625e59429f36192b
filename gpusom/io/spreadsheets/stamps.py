"""Notice that a file has changed, without reading it."""

from collections.abc import Hashable
from pathlib import Path

from gpusom.errors import GpusomError


def stamp_of(file: str) -> Hashable:
    """A key to cache what was read under."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise GpusomError(f"{path} is not a file")
    status = path.stat()
    return path.resolve(), status.st_mtime_ns, status.st_ctime_ns, status.st_size
