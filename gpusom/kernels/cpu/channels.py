"""The three-channel maps' longest loops, in SIMD."""

import numpy as np

from gpusom.kernels import channels
from gpusom.kernels.channels import Channels, Mind, Nearest, input_of, of_feature, sign_bits
from gpusom.kernels.cpu.simd import WIDTH, if_less, iota, lowest, negated_where, read, splat, whole_sum, write
from gpusom.kernels.cpu.tiles import winner_of


def strength(mind: Mind, lane: int, word: int, live: bool) -> int:
    """Each SIMD lane's sum is a whole number below 2**24, and so exact."""
    at, total, bits = input_of(mind, lane) + mind.context, splat(0), 0
    for k in range(0, mind.word, WIDTH):
        if k % 64 == 0:
            bits = sign_bits(mind.hadamard, word, k // 64, mind.word, live)
        total, bits = total + negated_where(read(mind.scratch, at + k), bits), bits >> WIDTH
    return whole_sum(if_less(iota(), splat(mind.word), total, splat(0)))


def nearest(mind: Mind, lane: int, which: int, weights: Channels, live: bool) -> Nearest:
    width, x = mind.context + mind.word + mind.agent, input_of(mind, lane)
    sums = x + width
    for node in range(0, mind.nodes, WIDTH):
        write(mind.scratch, sums + node, splat(0))
    for feature in range(width * live):
        weight = of_feature(mind, weights, feature)
        if weight != 0:
            value, at = splat(mind.scratch[x + feature]), (which * width + feature) * mind.nodes
            for node in range(0, mind.nodes, WIDTH):
                gap = value - read(mind.maps, at + node)
                write(mind.scratch, sums + node, read(mind.scratch, sums + node) + splat(weight) * (gap * gap))
    best, winner, place = splat(np.inf), splat(0), iota()
    for node in range(0, mind.nodes, WIDTH):
        distance = read(mind.scratch, sums + node)
        best, winner = if_less(distance, best, distance, best), if_less(distance, best, place, winner)
        place = place + splat(WIDTH)
    return Nearest(winner_of((best, winner)), lowest(best))


def pull(mind: Mind, lane: int, which: int, row: int, rates: Channels, live: bool) -> None:
    x = input_of(mind, lane)
    for node in range(0, mind.nodes * live, WIDTH):
        reach, first = read(mind.pulls, row * mind.nodes + node), 0
        if lowest(splat(0) - reach) < 0:  # most nodes are out of reach
            at = which * (mind.context + mind.word + mind.agent) * mind.nodes + node
            for width, rate in ((mind.context, rates.context), (mind.word, rates.word), (mind.agent, rates.agent)):
                step = reach * splat(rate)
                for feature in range(first, first + width * (rate != 0)):
                    old = read(mind.maps, at + feature * mind.nodes)
                    value = splat(mind.scratch[np.uint64(x + feature)])
                    write(mind.maps, at + feature * mind.nodes, old + step * (value - old))
                first += width


SWAPS = (channels.strength, strength), (channels.nearest, nearest), (channels.pull, pull)
