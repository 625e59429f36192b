"""Tables that were given as arrays. Settings hold only text, so they name such a table by its digest."""

import hashlib
from pathlib import Path
from typing import Any

from gpusom.errors import GpusomError

PREFIX = "array-"
_held: dict[str, Any] = {}  # a data frame, or the file that holds it


def hold(values: Any) -> str:
    """Keep a copy of an array, tensor or data frame, and give its name."""
    import pandas as pd

    try:
        table = pd.DataFrame(values.detach().cpu().numpy() if hasattr(values, "detach") else values, copy=True)
        table = table.rename(columns=lambda name: str(name).strip().lower()).reset_index(drop=True)
        content = pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes() + str(list(table)).encode()
    except (TypeError, ValueError) as error:
        raise GpusomError(f"stimuli must be [sample, feature]: {error}") from error
    name = PREFIX + hashlib.sha256(content).hexdigest()[:16]
    _held[name] = table
    return name


def held(name: str) -> Any:
    """The data frame of this name, or None."""
    import pandas as pd

    return pd.read_parquet(found) if isinstance(found := _held.get(name), Path) else found


def is_held(name: str | None) -> bool:
    return name in _held


def remember_stored(folder: Path) -> None:
    for path in folder.glob(f"{PREFIX}*.parquet"):
        _held.setdefault(path.stem, path)
