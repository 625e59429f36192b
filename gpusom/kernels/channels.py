"""Lane functions for maps over three channels: context, expression and identity.

A word or an agent is coded as a unit vector of equal-sized entries with varying signs. Symbols below
the width take the rows of a Hadamard matrix, which are orthogonal. Later ones take random signs.

An engine may swap in its own form of `encode`, `recall`, `strength`, `nearest` and `pull`. No form
fuses a multiply with an add, so all give the same bits.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from gpusom.kernels.lanes import Buffer, Lane, Mask, load, load_real, real, store, where, whole
from gpusom.kernels.streams import MIX_1, mix

WIDEST = 1024  # code
FIXED = 1 << 20  # strengths are summed as integers of this unit


class Mind(NamedTuple):
    maps: Buffer  # [map, feature, node] float32; nodes are padded to a multiple of 8
    pulls: Buffer  # [table, bmu, node] float32: the neighbourhood
    scratch: Buffer  # [lane, feature + node] float32: the input, and room for distances
    numbers: Buffer  # [run, 8] float32, named in games/rules/learning.py
    hadamard: Buffer  # [symbol, WIDEST / 64]: a bit for each sign
    context: int  # widths
    word: int
    agent: int
    nodes: int


class Channels(NamedTuple):
    """A float32 for each channel. With 0 it is left out."""

    context: Lane
    word: Lane
    agent: Lane


class Nearest(NamedTuple):
    node: Lane
    distance: Lane  # float32, squared


@cache
def hadamard() -> torch.Tensor:
    symbol = np.arange(WIDEST)
    odd = np.bitwise_count(symbol[:, None] & symbol) & 1
    return torch.from_numpy(np.packbits(odd, axis=1, bitorder="little").view("<i8"))


def sign_bits(table: Buffer, symbol: Lane, chunk: Lane, width: int, live: Mask) -> Lane:
    """Bit k is set if entry 64 * chunk + k of the symbol's code is negative."""
    early = live & (symbol < width)
    return where(
        early, load(table, symbol * (WIDEST // 64) + chunk, early), mix(symbol * MIX_1, symbol * 0 + chunk + 1)
    )


def signs(table: torch.Tensor, symbol: torch.Tensor, width: int) -> torch.Tensor:
    """[symbol, width] of 1 and -1. Not a lane function."""
    k = torch.arange(width, device=symbol.device)
    chunks = [sign_bits(table, symbol, chunk, width, symbol >= 0) for chunk in range(-(-width // 64))]
    return 1 - 2 * (torch.stack(chunks, 1)[:, k // 64] >> k % 64 & 1)


def input_of(mind: Mind, lane: Lane) -> Lane:
    """Where the lane's input starts in `scratch`."""
    return lane * (mind.context + mind.word + mind.agent + mind.nodes)


def encode(mind: Mind, at: Lane, symbol: Lane, width: int, size: Lane, live: Mask) -> None:
    """Write a symbol's code, with entries of this size, to `scratch`."""
    bits = symbol * 0
    for k in range(width):
        if k % 64 == 0:
            bits = sign_bits(mind.hadamard, symbol, k // 64, width, live)
        store(mind.scratch, at + k, size * real(1 - 2 * (bits & 1)), live)
        bits = bits >> 1


def recall(mind: Mind, lane: Lane, which: Lane, node: Lane, live: Mask) -> None:
    """Put the node's expression channel in place of the input's, in whole units of 1 / FIXED."""
    at = (which * (mind.context + mind.word + mind.agent) + mind.context) * mind.nodes + node
    for k in range(mind.word):
        units = whole(load_real(mind.maps, at + k * mind.nodes, live) * real(lane * 0 + FIXED))
        store(mind.scratch, input_of(mind, lane) + mind.context + k, real(units), live)


def strength(mind: Mind, lane: Lane, word: Lane, live: Mask) -> Lane:
    """What was recalled, times the word's signs."""
    at, total, bits = input_of(mind, lane) + mind.context, word * 0, word * 0
    for k in range(mind.word):
        if k % 64 == 0:
            bits = sign_bits(mind.hadamard, word, k // 64, mind.word, live)
        total = total + (1 - 2 * (bits & 1)) * whole(load_real(mind.scratch, at + k, live))
        bits = bits >> 1
    return total


def of_feature(mind: Mind, values: Channels, feature: Lane) -> Lane:
    return where(
        feature < mind.context, values.context, where(feature < mind.context + mind.word, values.word, values.agent)
    )


def nearest(mind: Mind, lane: Lane, which: Lane, weights: Channels, live: Mask) -> Nearest:
    """The node with the least weighted sum of squared differences from the lane's input."""
    width, x = mind.context + mind.word + mind.agent, input_of(mind, lane)
    bmu, least = lane * 0, real(lane * 0)
    for node in range(mind.nodes):
        distance = real(lane * 0)
        for feature in range(width):
            gap = load_real(mind.scratch, x + feature, live)
            gap = gap - load_real(mind.maps, (which * width + feature) * mind.nodes + node, live)
            distance = distance + of_feature(mind, weights, lane * 0 + feature) * (gap * gap)
        nearer = (distance < least) | (lane * 0 + node == 0)
        bmu, least = where(nearer, node, bmu), where(nearer, distance, least)
    return Nearest(bmu, least)


def pull(mind: Mind, lane: Lane, which: Lane, row: Lane, rates: Channels, live: Mask) -> None:
    """Move the map towards the lane's input. `row` is the BMU's row of `pulls`."""
    width, x = mind.context + mind.word + mind.agent, input_of(mind, lane)
    for node in range(mind.nodes):
        reach = load_real(mind.pulls, row * mind.nodes + node, live)
        for feature in range(width):
            at, step = (
                (which * width + feature) * mind.nodes + node,
                reach * of_feature(mind, rates, lane * 0 + feature),
            )
            old = load_real(mind.maps, at, live)
            store(mind.maps, at, old + step * (load_real(mind.scratch, x + feature, live) - old), live)
