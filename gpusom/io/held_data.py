"""Stimuli, graphs and lexicons that were given in Python. Settings hold only text, so they name each by its digest."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gpusom.errors import GpusomError

PREFIX = "array-"
_held: dict[str, Any] = {}  # a data frame, or the file that holds it


def hold(values: Any, setting: str = "stimuli") -> str:
    """Keep a copy of an array, tensor or data frame, and give its name."""
    import pandas as pd

    try:
        table = pd.DataFrame(values.detach().cpu().numpy() if hasattr(values, "detach") else values, copy=True)
        table = table.rename(columns=lambda name: str(name).strip().lower()).reset_index(drop=True)
        if table.columns.has_duplicates:
            raise ValueError(f"two columns are named {table.columns[table.columns.duplicated()][0]!r}")
        for name in table.columns[table.dtypes == "object"]:
            if pd.api.types.infer_dtype(table[name]).startswith(("mixed", "unknown")):  # Parquet cannot store those
                table[name] = table[name].map(str, na_action="ignore")
        content = pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes() + str(list(table)).encode()
    except (TypeError, ValueError) as error:
        raise GpusomError(f"{setting} must be a table of rows and columns: {error}") from error
    name = PREFIX + hashlib.sha256(content).hexdigest()[:16]
    _held[name] = table
    return name


def keep(tables: Mapping[str, Any]) -> None:
    """Tables that another process held, under their names."""
    _held.update(tables)


def held(name: str) -> Any:
    """The data frame of this name, or None."""
    import pandas as pd

    return pd.read_parquet(found) if isinstance(found := _held.get(name), Path) else found


def is_held(name: str | None) -> bool:
    return name in _held


def remember_stored(folder: Path) -> None:
    for path in folder.glob(f"{PREFIX}*.parquet"):
        if isinstance(_held.get(path.stem, path), Path):  # a folder that was opened earlier may be gone
            _held[path.stem] = path.absolute()
