"""Search and training in one map over three channels, context, expression and identity, as plain Python.

A word or an agent is coded as a unit vector of equal-sized entries with varying signs. Symbols below the width take
the rows of a Hadamard matrix, which are orthogonal. Later ones take random signs. All arithmetic is float32's.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.compiler.primitives import float32, int32, parallel_range, prefer_warp, wrapped
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.ranking import NO_NODE, Nearest, nearest_of, ranked
from gpusom.kernels.streams import MIX_1, mix

WIDEST = 1024  # code
UNIT = 1 << 20  # strengths are summed as whole numbers, of which this many make 1
BLOCK = 8  # a map's nodes are padded to a multiple of this


class Channels(NamedTuple):
    """A width, a weight or a rate for each channel. With 0 it is left out."""

    context: Any
    word: Any
    agent: Any


@cache
def hadamard() -> np.ndarray:
    """[symbol, WIDEST / 64]: a bit for each sign."""
    symbol = np.arange(WIDEST)
    odd = np.bitwise_count(symbol[:, None] & symbol) & 1
    return np.packbits(odd, axis=1, bitorder="little").view("<i8")


def random_signs(symbol: Any, chunk: Any) -> Any:
    return mix(wrapped(symbol * MIX_1), chunk + 1)


def sign_bits(symbol: int, chunk: int, width: int, hadamard: Array) -> int:
    """Bit k is set if entry 64 * chunk + k of the symbol's code is negative."""
    bits = random_signs(symbol, chunk)
    return hadamard[symbol, chunk] if symbol < width else bits


def signs(symbols: torch.Tensor, width: int) -> torch.Tensor:
    """[symbol, width] of 1 and -1: the same codes, for many symbols at once."""
    chunk = torch.arange(-(-width // 64), device=symbols.device)
    early = torch.from_numpy(hadamard()).to(symbols.device)[symbols.clamp(0, width - 1), : len(chunk)]
    bits = torch.where(symbols[:, None] < width, early, random_signs(symbols[:, None], chunk))
    k = torch.arange(width, device=symbols.device)
    return 1 - 2 * (bits[:, k // 64] >> k % 64 & 1)


def encode(x: Array, first: int, width: int, symbol: int, hadamard: Array) -> None:
    """Write a symbol's code to x[first : first + width]."""
    size = float32(1 / math.sqrt(width))
    for start in range(0, width, 64):
        bits = sign_bits(symbol, start >> 6, width, hadamard)
        for k in parallel_range(min(64, width - start)):
            x[first + start + k] = -size if bits >> k & 1 else size


def recall(weights: Array, first: int, node: int, recalled: Array) -> None:
    """Copy a node's channel from weights [feature, node], in whole numbers."""
    prefer_warp()
    for k in parallel_range(len(recalled)):
        recalled[k] = int(float32(weights[first + k, node] * UNIT))


def strength(recalled: Array, symbol: int, hadamard: Array) -> int:
    """What was recalled, times the symbol's signs."""
    width = len(recalled)
    total = 0
    for start in range(0, width, 32):
        bits = int32(sign_bits(symbol, start >> 6, width, hadamard) >> (start & 32))
        for k in range(min(32, width - start)):
            value = recalled[start + k]
            total = int32(total + (int32(-value) if bits & int32(1 << k) else value))
    return total


def nearest(weights: Array, x: Array, widths: Channels, importance: Channels) -> Nearest:
    """The node of weights [feature, node] with the least weighted sum of squared differences from x."""
    least = NO_NODE
    for node in parallel_range(len(weights[0])):
        distance = 0.0
        for first, width, factor in zip(_firsts(widths), widths, importance):  # noqa: B905 (a model's zip has no strict)
            for feature in range(first, first + width if factor != 0 else first):
                gap = float32(x[feature] - weights[feature, node])
                distance = float32(distance + float32(float32(factor) * float32(gap * gap)))
        least = min(least, ranked(distance, node))
    return nearest_of(least)


def pull(weights: Array, x: Array, widths: Channels, rates: Channels, pulls: Array, reach: Array) -> None:
    """Move weights [feature, node] towards x, each node by its pull times the channel's rate.

    Only the nodes in range(*reach) have a pull.
    """
    for node in parallel_range(reach[0], reach[1]):
        for first, width, rate in zip(_firsts(widths), widths, rates):  # noqa: B905
            share = float32(pulls[node] * float32(rate))
            for feature in range(first, first + width if rate != 0 else first):
                weight = weights[feature, node]
                weights[feature, node] = float32(weight + float32(share * float32(x[feature] - weight)))


def _firsts(widths: Channels) -> Channels:
    """Each channel's first feature."""
    return Channels(0, widths.context, widths.context + widths.word)
