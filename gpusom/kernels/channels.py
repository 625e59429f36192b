"""Search and training in one map over three channels, context, expression and identity, as plain Python.

A word or an agent is coded as a unit vector of equal-sized entries with varying signs. Symbols below the width take
the rows of a Hadamard matrix, which are orthogonal. Later ones take random signs. All arithmetic is float32's.
"""

import math
from typing import Any, NamedTuple

import torch

from gpusom.kernels.compiler.primitives import float32, int32, parallel_range, prefer_warp, wrapped
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.ranking import NO_NODE, Nearest, nearest_of, ranked
from gpusom.kernels.streams import MIX_1, mix

UNIT = 1 << 20  # strengths are summed as whole numbers, of which this many make 1
BLOCK = 8  # a map's nodes are padded to a multiple of this
GROUP = 4  # entries of a code, whose part of a strength is looked up at once
PATTERNS = 1 << GROUP  # of their signs
USUAL_MISFIT = 1.25  # of a code at the nearest node, at most. It is a guess, on which only the speed depends.
IS_ODD = sum((number.bit_count() & 1) << number for number in range(32))  # a bit for each number's count of bits
ENTRIES_WITH_BIT = tuple(sum(1 << k for k in range(32) if k >> place & 1) for place in range(5))


class Channels(NamedTuple):
    """A width, a weight or a rate for each channel. With 0 it is left out."""

    context: Any
    word: Any
    agent: Any


def hadamard_signs(symbol: Any, chunk: Any) -> Any:
    """Entry k of a row is negative if k and the row's number share an odd number of bits."""
    bits = -(IS_ODD >> (symbol >> 5 & chunk) & 1)
    for place, entries in enumerate(ENTRIES_WITH_BIT):
        bits = bits ^ (entries & -(symbol >> place & 1))
    return int32(bits)


def random_signs(symbol: Any, chunk: Any) -> Any:
    """A draw serves two chunks."""
    return int32(mix(wrapped(symbol * MIX_1), (chunk >> 1) + 1) >> 32 * (chunk & 1))


def sign_bits(symbol: int, chunk: int, width: int) -> int:
    """Bit k is set if entry 32 * chunk + k of the symbol's code is negative."""
    bits = random_signs(symbol, chunk)
    return hadamard_signs(symbol, chunk) if symbol < width else bits


def signs(symbols: torch.Tensor, width: int) -> torch.Tensor:
    """[symbol, width] of 1 and -1: the same codes, for many symbols at once."""
    chunk = torch.arange(-(-width // 32), device=symbols.device)
    symbol = symbols[:, None]
    bits = torch.where(symbol < width, hadamard_signs(symbol.clamp(min=0), chunk), random_signs(symbol, chunk))
    k = torch.arange(width, device=symbols.device)
    return 1 - 2 * (bits[:, k // 32] >> k % 32 & 1)


def encode(x: Array, first: int, width: int, symbol: int) -> None:
    """Write a symbol's code to x[first : first + width]."""
    size = float32(1 / math.sqrt(width))
    for start in range(0, width, 32):
        bits = sign_bits(symbol, start // 32, width)
        for k in parallel_range(min(32, width - start)):
            x[first + start + k] = -size if bits >> k & 1 else size


def recall(weights: Array, first: int, width: int, node: int, sums: Array) -> None:
    """Read a node's channel from weights [feature, node], in whole numbers.

    `sums` [group, pattern] gets the sum of each group of its entries, under each pattern of their signs.
    """
    prefer_warp()
    for group in range(len(sums)):
        for pattern in parallel_range(PATTERNS):
            total = 0
            for k in range(GROUP):
                weight = weights[first + GROUP * group + k, node] if k < width else 0.0
                total += int(float32(weight * float32(-UNIT if pattern >> k & 1 else UNIT)))
            sums[group, pattern] = total


def strength(sums: Array, symbol: int, width: int) -> int:
    """What was recalled, times the symbol's signs."""
    total = 0
    for start in range(0, width, 32):
        bits = sign_bits(symbol, start // 32, width)
        for group in range(start // GROUP, min((start + 32) // GROUP, len(sums))):
            total = int32(total + sums[group][bits & (PATTERNS - 1)])
            bits = int32(bits >> GROUP)
    return total


def nearest(weights: Array, x: Array, widths: Channels, importance: Channels) -> Nearest:
    """The node of weights [feature, node] with the least weighted sum of squared differences from x.

    Codes only add to a distance. So if some node is within a limit, none can win that is beyond it by context alone.
    """
    has_codes = importance.word != 0 or importance.agent != 0
    limit = float32(USUAL_MISFIT * (importance.word + importance.agent)) if has_codes else math.inf
    while True:
        first, end = _near_by_context(weights, x, widths, importance, limit) if has_codes else (0, len(weights[0]))
        least = NO_NODE
        for node in parallel_range(first, end):
            least = min(least, ranked(_distance(weights, x, widths, importance, node), node))
        found = nearest_of(least)
        if found.distance <= limit:
            return found
        limit = found.distance


def _near_by_context(weights: Array, x: Array, widths: Channels, importance: Channels, limit: float) -> tuple[int, int]:
    """A range with all nodes that are within the limit, if only the context counts."""
    nodes = len(weights[0])
    first = nodes
    end = 0
    for node in parallel_range(nodes):
        is_near = _distance(weights, x, widths, Channels(importance.context, 0, 0), node) <= float32(limit)
        first = min(first, node if is_near else nodes)
        end = max(end, node + 1 if is_near else 0)
    return first, end


def _distance(weights: Array, x: Array, widths: Channels, importance: Channels, node: int) -> float:
    distance = 0.0
    for first, width, factor in zip(_firsts(widths), widths, importance):  # noqa: B905 (a model's zip has no strict)
        if factor != 0:
            for feature in range(first, first + width):
                gap = float32(x[feature] - weights[feature, node])
                distance = float32(distance + float32(float32(factor) * float32(gap * gap)))
    return distance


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
