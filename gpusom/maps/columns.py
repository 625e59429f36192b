"""Match the columns of data frames to a map's features, by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from gpusom.errors import GpusomError


def names_of(values: Any) -> list[str] | None:
    """A frame's columns, or the keys of a mapping or of a series that has an index of its own."""
    if isinstance(values, pd.Series):
        return None if isinstance(values.index, pd.RangeIndex) else list(map(str, values.index))
    return list(map(str, values)) if isinstance(values, pd.DataFrame | Mapping) else None


def places_of(features: list[str] | None, x: Any) -> list[int] | None:
    """Which column of a frame, or of one of its rows, holds each feature. None if they are to be taken in order."""
    if features is None or not isinstance(x, pd.DataFrame | pd.Series):
        return None
    is_column = x.ndim == 1 and len(features) == 1
    names = None if is_column else names_of(x)
    if names is None or names == features:
        return None
    return find(features, names, "the maps were trained on a column {!r}")


def aligned(features: list[str] | None, x: Any) -> Any:
    """`x`, with only these features, in their order."""
    places = places_of(features, x)
    return x if places is None else x.take(places, axis=x.ndim - 1)


def find(wanted: list[str], names: list[str], need: str) -> list[int]:
    """Where each wanted name is. `need` says why a name is wanted."""
    index = pd.Index(names)
    places, absent = index.get_indexer_non_unique(pd.Index(wanted))
    if len(absent):
        raise GpusomError(f"{need.format(wanted[absent[0]])}, which is not here")
    if len(np.unique(places)) != len(wanted) or len(places) != len(wanted):
        repeated = pd.Index(index[places]).value_counts().idxmax()
        raise GpusomError(f"several columns are named {repeated!r}, so they cannot be matched by name")
    return places.tolist()
