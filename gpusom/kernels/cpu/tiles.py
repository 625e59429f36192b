"""Exact distances from one query to a few nodes at a time, for the searches that first rule most nodes out."""

from typing import Any

import numpy as np
import torch

from gpusom.kernels.cpu.simd import WIDTH, at_most, broadcast, fma, if_equal, lowest, lowest_bit, read, splat

SMALLEST = 1e-12  # in a map that is smaller than this, squared distances may underflow, and no bound holds


def tiles_of(weights: torch.Tensor, nodes: torch.Tensor) -> torch.Tensor:
    """[..., tile, feature + 1, lane]: the weights [..., node, feature] of `nodes`, and then their numbers."""
    numbered = torch.nn.functional.pad(weights.index_select(-2, nodes), (0, 1))
    numbered[..., -1] = nodes
    return numbered.unflatten(-2, (-1, WIDTH)).mT.contiguous()


def try_tile(tiles: Any, tile: int, queries: Any, query: int, features: int, best: Any) -> Any:
    distance = splat(0)
    for feature in range(features):
        distance = _add(distance, tiles, tile, queries, query, feature, features)
    return better(best, distance, tiles, tile, features)


def to_two(tiles: Any, one: tuple[int, int], other: tuple[int, int], queries: Any, features: int) -> Any:
    """A long sum waits on itself, so a second (tile, query) comes free."""
    a = b = splat(0)
    for feature in range(features):
        a = _add(a, tiles, one[0], queries, one[1], feature, features)
        b = _add(b, tiles, other[0], queries, other[1], feature, features)
    return a, b


def _add(total: Any, tiles: Any, tile: int, queries: Any, query: int, feature: int, features: int) -> Any:
    gap = broadcast(queries, query * features + feature) - read(tiles, (tile * (features + 1) + feature) * WIDTH)
    return fma(gap, gap, total)


def better(best: Any, distance: Any, tiles: Any, tile: int, features: int) -> Any:
    """The least distance so far, and its node. Tiles must come in the order of their nodes."""
    least = lowest(distance)
    numbers = (tile * (features + 1) + features) * WIDTH
    node = tiles[np.uint64(numbers + lowest_bit(at_most(distance, splat(least))))]
    return (least, node) if least < best[0] else best


def nothing_yet() -> Any:
    return np.float32(np.inf), np.float32(0)


def winner_of(best: Any) -> int:
    """From each lane's least distance and its node."""
    return int(lowest(if_equal(best[0], splat(lowest(best[0])), best[1], splat(np.inf))))
