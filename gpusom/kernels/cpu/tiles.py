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
    """The least distance so far, and its node. Tiles must come in the order of their nodes."""
    at, distance = tile * (features + 1) * WIDTH, splat(0)
    for feature in range(features):
        gap = broadcast(queries, query * features + feature) - read(tiles, at + feature * WIDTH)
        distance = fma(gap, gap, distance)
    return _better(best, distance, tiles, at + features * WIDTH)


def try_two(tiles: Any, first: int, second: int, queries: Any, query: int, features: int, best: Any) -> Any:
    """A long sum waits on itself, so a second tile comes free."""
    one, other, a, b = first * (features + 1) * WIDTH, second * (features + 1) * WIDTH, splat(0), splat(0)
    for feature in range(features):
        x = broadcast(queries, query * features + feature)
        gap_a, gap_b = x - read(tiles, one + feature * WIDTH), x - read(tiles, other + feature * WIDTH)
        a, b = fma(gap_a, gap_a, a), fma(gap_b, gap_b, b)
    return _better(_better(best, a, tiles, one + features * WIDTH), b, tiles, other + features * WIDTH)


def _better(best: Any, distance: Any, tiles: Any, numbers: int) -> Any:
    least = lowest(distance)
    node = tiles[np.uint64(numbers + lowest_bit(at_most(distance, splat(least))))]
    return (least, node) if least < best[0] else best


def nothing_yet() -> Any:
    return np.float32(np.inf), np.float32(0)


def winner_of(best: Any) -> int:
    """From each lane's least distance and its node."""
    return int(lowest(if_equal(best[0], splat(lowest(best[0])), best[1], splat(np.inf))))
