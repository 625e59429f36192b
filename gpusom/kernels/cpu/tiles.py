"""Exact distances from one query to a few nodes at a time, for the searches that first rule most nodes out."""

from typing import Any

import numpy as np
import torch

from gpusom.kernels.cpu.simd import WIDTH, broadcast, fma, if_equal, if_less, lowest, read, splat

SMALLEST = 1e-12  # in a map that is smaller than this, squared distances may underflow, and no bound holds


def tiles_of(weights: torch.Tensor, nodes: torch.Tensor) -> torch.Tensor:
    """[..., tile, feature + 1, lane]: the weights [..., node, feature] of `nodes`, and then their numbers."""
    numbered = torch.nn.functional.pad(weights.index_select(-2, nodes), (0, 1))
    numbered[..., -1] = nodes
    return numbered.unflatten(-2, (-1, WIDTH)).mT.contiguous()


def try_tile(tiles: Any, tile: int, queries: Any, query: int, features: int, best: Any) -> Any:
    """The least distance and its node in each lane. Tiles must come in the order of their nodes."""
    at, distance = tile * (features + 1) * WIDTH, splat(0)
    for feature in range(features):
        gap = broadcast(queries, query * features + feature) - read(tiles, at + feature * WIDTH)
        distance = fma(gap, gap, distance)
    least, winner = best
    return if_less(distance, least, distance, least), if_less(
        distance, least, read(tiles, at + features * WIDTH), winner
    )


def nothing_yet() -> Any:
    return splat(np.inf), splat(0)


def winner_of(best: Any) -> int:
    return int(lowest(if_equal(best[0], splat(lowest(best[0])), best[1], splat(np.inf))))
