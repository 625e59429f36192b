"""What users give for each node of a map, to be drawn."""

from typing import Any

import numpy as np
import pandas as pd

from gpusom.errors import GpusomError
from gpusom.maps.arrays import as_objects
from gpusom.maps.base import Maps
from gpusom.reports.labels import shorten


def of_one_map(values: Any, name: str, maps: Maps, which: int) -> np.ndarray:
    """[node] objects for map number `which`, from [map, node] or [node]."""
    given = as_objects(values)
    nodes = maps.lattice.nodes
    if given.shape not in ((maps.maps, nodes), (nodes,)):
        raise GpusomError(f"{name} needs one for each of the {nodes} nodes, not shape {given.shape}")
    return given[which] if given.ndim == 2 else given


def node_words(labels: Any, maps: Maps, which: int) -> list[str]:
    """What is written on each node of map number `which`."""
    return [
        "" if pd.isna(label) is True else shorten(str(label), 40) for label in of_one_map(labels, "labels", maps, which)
    ]
