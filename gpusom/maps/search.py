"""Exact search for best-matching units."""

from typing import Any

import torch

from gpusom.errors import GpusomError
from gpusom.kernels import memory
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.maps.arrays import as_floats, as_numbers
from gpusom.maps.space import METRIC, Space, origin_of
from gpusom.maps.table import Table
from gpusom.maps.waiting import progress_bar

MOST_NODES = 1 << 24  # kernels count nodes in float32


def bmu(
    weights: Any, queries: Any, engine: str = "auto", *, metric: str = "euclidean", progress: bool = True
) -> torch.Tensor:
    """[map, query]: each query's nearest node in each map, on the device of `weights`.

    `weights` is [map, node, feature], and `queries` is [query, feature] or [map, query, feature].
    Weights of [node, feature] give [query]. The nearest node has the least float32 sum of squared
    differences, and the lowest number on a tie. A NaN in a query is left out of the sum.
    With `metric="cosine"`, both are first given length 1. Long work shows a bar, unless `progress` is false.
    """
    runner = choose_engine(weights.device if isinstance(weights, torch.Tensor) else "cpu", engine)
    numbers = as_numbers(weights, "weights")
    batch = as_floats(Table(numbers, "weights").values)
    if not 0 < batch.shape[1] <= MOST_NODES:
        raise GpusomError(f"weights must have from 1 to {MOST_NODES:,} nodes, not {batch.shape[1]:,}")
    cosine = METRIC.check("metric", metric) == "cosine"
    space = Space(runner.device, None if cosine else origin_of(batch), cosine=cosine)
    table = Table(queries, "queries", batch.shape[2])
    table.check_serves(len(batch))
    found = search_table(space.nodes(batch), table, space, runner, progress)
    return found if numbers.ndim == 3 else found[0]


def search_table(nodes: torch.Tensor, table: Table, space: Space, engine: Engine, progress: bool) -> torch.Tensor:
    """[map, sample]: the BMUs among nodes that are in `space` already."""
    found = memory.empty((len(nodes), table.samples), torch.int64, engine.device)
    with progress_bar("Searching", progress) as advance:
        for rows, block in table.blocks(space.copies * table.features):
            samples, missing = space.samples(block, table.name)
            best = engine.search(nodes, samples, missing=missing)
            if best.shape == found.shape:
                return best
            found[:, rows] = best
            advance(best.shape[1] / table.samples)
    return found
