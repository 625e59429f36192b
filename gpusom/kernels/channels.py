"""Search and training in one map over three channels, context, expression and identity, as plain Python.

A word or an agent is coded as a unit vector of equal-sized entries with varying signs. Symbols below the width take
the rows of a Hadamard matrix, which are orthogonal. Later ones take random signs. All arithmetic is float32's.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.compiler.primitives import bits_of, float32, wrapped
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.streams import MIX_1, mix

WIDEST = 1024  # code
UNIT = 1 << 20  # strengths are summed as whole numbers, of which this many make 1
BLOCK = 8  # a map's nodes are padded to a multiple of this


class Channels(NamedTuple):
    """A width, a weight or a rate for each channel. With 0 it is left out."""

    context: Any
    word: Any
    agent: Any


class Nearest(NamedTuple):
    node: int
    distance: float  # squared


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
    return hadamard[symbol, chunk] if symbol < width else random_signs(symbol, chunk)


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
        for k in range(min(64, width - start)):
            x[first + start + k] = -size if bits >> k & 1 else size


def recall(weights: Array, first: int, node: int, recalled: Array) -> None:
    """Copy a node's channel from weights [feature, node], in whole numbers."""
    for k in range(len(recalled)):
        recalled[k] = int(float32(weights[first + k, node] * UNIT))


def strength(recalled: Array, symbol: int, hadamard: Array) -> int:
    """What was recalled, times the symbol's signs."""
    width = len(recalled)
    total = 0
    for start in range(0, width, 64):
        bits = sign_bits(symbol, start >> 6, width, hadamard)
        for k in range(min(64, width - start)):
            value = recalled[start + k]
            total += -value if bits >> k & 1 else value
    return total


def nearest(weights: Array, x: Array, widths: Channels, importance: Channels, distances: Array) -> Nearest:
    """The node of weights [feature, node] with the least weighted sum of squared differences from x."""
    for node in range(len(distances)):
        distances[node] = 0.0
    for feature in range(len(x)):
        factor = float32(_of_feature(importance, widths, feature))
        if factor != 0:
            value = x[feature]
            row = weights[feature]
            for node in range(len(distances)):
                gap = float32(value - row[node])
                distances[node] = float32(distances[node] + float32(factor * float32(gap * gap)))
    # A float32 leaves the low bits of a float64 free for the node, so that one minimum of ints finds both.
    least = bits_of(math.inf)
    for node in range(len(distances)):
        least = min(least, bits_of(distances[node]) | node)
    return Nearest(least & 0xFFFF, distances[least & 0xFFFF])


def pull(weights: Array, x: Array, widths: Channels, rates: Channels, pulls: Array) -> None:
    """Move weights [feature, node] towards x, each node by its pull times the channel's rate."""
    first = len(pulls)
    last = 0
    for node in range(len(pulls)):  # most are out of reach
        first = min(first, node if pulls[node] > 0 else len(pulls))
        last = max(last, node if pulls[node] > 0 else 0)
    for feature in range(len(x)):
        rate = float32(_of_feature(rates, widths, feature))
        if rate != 0:
            value = x[feature]
            row = weights[feature]
            for node in range(first // BLOCK * BLOCK, (last // BLOCK + 1) * BLOCK):
                row[node] = float32(row[node] + float32(float32(pulls[node] * rate) * float32(value - row[node])))


def _of_feature(values: Channels, widths: Channels, feature: int) -> float:
    if feature < widths.context:
        return values.context
    return values.word if feature < widths.context + widths.word else values.agent
