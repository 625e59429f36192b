"""Exact search for best-matching units."""

from typing import Any

import numpy as np
import torch

from gpusom.errors import GpusomError
from gpusom.kernels.engine import choose_engine
from gpusom.maps.arrays import as_batch, as_queries

MOST_NODES = 1 << 24  # kernels count nodes in float32


def bmu(weights: Any, queries: Any, engine: str = "auto") -> torch.Tensor:
    """[map, query]: each query's nearest node in each map, on the device of `weights`.

    `weights` is [map, node, feature], and `queries` is [query, feature] or [map, query, feature].
    Weights of [node, feature] give [query]. The nearest node has the least float32 sum of squared
    differences, and the lowest number on a tie. A NaN in a query is left out of the sum.
    """
    runner = choose_engine(weights.device if isinstance(weights, torch.Tensor) else "cpu", engine)
    batch, _ = as_batch(weights, "weights", runner.device)
    if not 0 < batch.shape[1] <= MOST_NODES:
        raise GpusomError(f"weights must have from 1 to {MOST_NODES:,} nodes, not {batch.shape[1]:,}")
    samples, missing = as_queries(queries, "queries", batch)
    found = runner.search(batch, samples, missing=missing)
    return found[0] if np.ndim(weights) == 2 else found
