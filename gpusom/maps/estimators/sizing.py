"""Choose a map's size from its data."""

import math

import numpy as np
import pandas as pd
import torch

from gpusom.maps.table import Table

NODES_PER_ROOT = 5  # the usual rule of thumb: 5√n nodes for n samples
MOST_SAMPLES = 250_000  # more make the map no larger than these 2,500 nodes
ELONGATION = 1.25  # rows over columns. A square map has no reason to lie one way rather than another.


def size_for(table: Table, weight: torch.Tensor | None, rows: int | None, cols: int | None) -> tuple[int, int]:
    """The rows and columns that are not given. The rows are even, as a torus needs. One feature gets a chain."""
    if rows is not None and cols is not None:
        return rows, cols
    nodes = NODES_PER_ROOT * math.sqrt(_distinct_samples(table, weight))
    if rows is None:
        chain = nodes if table.features == 1 else math.sqrt(ELONGATION * nodes)
        rows = 2 * max(1, round((chain if cols is None else nodes / cols) / 2))
    return rows, max(1, round(nodes / rows)) if cols is None else cols


def _distinct_samples(table: Table, weight: torch.Tensor | None) -> int:
    """A sample that is repeated, or has a large weight, needs no more nodes for that."""
    direction = np.random.default_rng(0).standard_normal(table.features)
    shadows = np.empty(0)  # of the samples on that direction, which tell them apart
    for rows, block in table.blocks(64):
        samples = block[0] if weight is None else block[0, weight[rows] > 0]
        shadows = pd.unique(np.append(shadows, np.einsum("sf,f->s", samples.nan_to_num(0.0).numpy(), direction)))
        if len(shadows) >= MOST_SAMPLES:
            return MOST_SAMPLES
    return len(shadows)
