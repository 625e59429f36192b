"""Search for very many queries of few features: a grid lists the nodes that can win in each cell."""

from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.distance import feature_count, specialised
from gpusom.kernels.cpu.simd import WIDTH, prefetch, widest
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.cpu.tiles import SMALLEST, nothing_yet, tiles_of, try_tile
from gpusom.kernels.link import Program

MOST_PAIRS = 1 << 24  # of a cell and a node
BLOCK = 64  # queries whose cells are found before any is searched


class Job(NamedTuple):
    tiles: Any
    starts: Any  # [cell + 2]: each cell's first tile. A last cell, for all else, lists every node.
    queries: Any
    out: Any
    box: Any  # [2, feature] float64: the grid's corner, and cells per unit
    side: int
    features: int


def pays(nodes: int, features: int, queries: int) -> bool:
    """Wider registers speed up a full scan, but not this."""
    fewest_nodes, fewest_queries = (32, 100_000) if widest() == WIDTH else (150, 1_500_000)
    return features <= 3 and queries >= fewest_queries and fewest_nodes <= nodes <= MOST_PAIRS // 512


def search(weights: torch.Tensor, queries: torch.Tensor, out: torch.Tensor) -> None:
    nodes, features = weights.shape
    places = weights.double().numpy().T
    side = int(min(24 * nodes, len(out) // 128, MOST_PAIRS // nodes) ** (1 / features))
    low = places.min(1)
    span = np.ptp(places, axis=1).clip(min=max(SMALLEST, 1e-3 * np.ptp(places, axis=1).max()))
    low = low - 0.1 * span
    step = 1.2 * span / side
    can_win = np.vstack(
        [_can_win(places, low[:, None] + step[:, None] * (np.arange(side) + 0.5), step), np.ones(nodes, bool)]
    )
    cell, node = np.divmod(np.flatnonzero(can_win), nodes)
    sizes = np.bincount(cell)
    starts = np.concatenate([[0], (-(-sizes // WIDTH)).cumsum()])
    firsts = sizes.cumsum() - sizes
    listed = node[firsts].repeat(np.diff(starts) * WIDTH)  # padded with the cell's first node
    listed[(starts[:-1] * WIDTH - firsts)[cell] + np.arange(len(cell))] = node
    box = np.concatenate([low, 1 / step])
    job = Job(tiles_of(weights, torch.from_numpy(listed)), starts.astype(np.int32), queries, out, box, side, features)
    spread(partial(compiled(Program(_search, specialised(features, False))), as_arrays(job)), len(out), 1 << 12)


def _can_win(places: np.ndarray, centres: np.ndarray, step: np.ndarray) -> np.ndarray:
    """[cell, node]: whether it is, anywhere in the cell, as near as the node that is nearest to the cell's centre.

    The difference of two squared distances is linear, so it is least in a corner.
    """
    squares = ((centres[:, :, None] - places[:, None]) ** 2).astype(np.float32)  # [feature, cell along it, node]
    distance = reduce(lambda sums, further: (sums[:, None] + further).reshape(-1, sums.shape[1]), squares)
    rivals, rival = np.unique(distance.argmin(1), return_inverse=True)
    gain = sum(size * abs(along[rivals, None] - along) for size, along in zip(1.001 * step, places, strict=True))
    # The margins cover rounding, both here and in the distances that decide.
    return distance * np.float32(0.9999) <= (gain + 1e-4 * step @ step).astype(np.float32)[rival] + distance.min(
        1, keepdims=True
    )


def _search(job: Job, start: int, stop: int) -> None:
    features = feature_count(job.features)
    cells = np.empty((2, BLOCK), np.int64)
    for first in range(start, stop, BLOCK):
        for k in range(min(BLOCK, stop - first)):
            cell = 0
            inside = True
            for feature in range(features):
                along = (job.queries[np.uint64((first + k) * features + feature)] - job.box[feature]) * job.box[
                    features + feature
                ]
                inside = inside & (along >= 0) & (along < job.side)
                cell = cell * job.side + int(along if inside else 0.0)
            cell = cell if inside else len(job.starts) - 2
            cells[0, k] = job.starts[np.uint64(cell)]
            cells[1, k] = job.starts[np.uint64(cell + 1)]
            prefetch(job.tiles, cells[0, k] * (features + 1) * WIDTH)
            prefetch(job.tiles, (cells[0, k] * (features + 1) + features) * WIDTH)
        for k in range(min(BLOCK, stop - first)):
            tile = cells[0, k]
            end = cells[1, k]
            best = try_tile(job.tiles, tile, job.queries, first + k, features, nothing_yet())
            for further in range(tile + 1, end):
                best = try_tile(job.tiles, further, job.queries, first + k, features, best)
            job.out[np.uint64(first + k)] = np.int32(best[1])
