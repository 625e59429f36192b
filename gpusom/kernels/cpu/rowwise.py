"""Online training of large or few maps, with the nodes of a row in the SIMD lanes.

One pass over a map applies a sample and finds the next sample's BMU. A few maps take turns, so
that the CPU has work while it waits for a BMU.
"""

from typing import Any

import numpy as np

from gpusom.kernels.cpu.arguments import Layout, TrainingArguments, fetch_early, move, padded, pulls_on, step_size
from gpusom.kernels.cpu.distance import feature_count, gap
from gpusom.kernels.cpu.simd import WIDTH, aligned_zeros, broadcast, fma, if_equal, if_less, iota, read, splat
from gpusom.kernels.cpu.tiles import winner_of
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.samples import draw, stream_of

RING = 4  # samples that each map holds: the last, the next, and one being drawn meanwhile
EARLY = 16  # steps ahead that a large table's rows are fetched
BAND = 4  # rows at a time, whose sums do not wait for each other
ROW_BITS = 12  # a node's place is (row << ROW_BITS) + column, which float32 holds exactly
IN_CACHE = 4096  # weights of the maps that take turns


def layout(maps: int, lattice: Lattice, features: int, lanes: int) -> Layout:
    vectors = maps * (padded(lattice.cols, lanes) // lanes) * (lattice.rows + 2)
    return Layout(vectors, lanes, max(1, min(8, IN_CACHE // (lattice.nodes * features))))


def train(job: TrainingArguments, start: int, stop: int) -> None:
    features = feature_count(job.source.features)
    steps = len(job.rate)
    size = padded(job.cols, WIDTH) * _bands(job) * BAND * features
    tiles = aligned_zeros(job.group * size)  # [map, column block, band, feature, row, lane]
    drawn = np.zeros(job.group * RING * features, np.float32)  # [map, step, feature]
    bmus = np.zeros(job.group, np.int64)
    for base in range(start, stop, job.group):
        maps = min(job.group, stop - base)
        for k in range(maps * size):
            tiles[k] = np.nan  # the padding never wins
        for m in range(maps):
            _copy(job, base + m, tiles, m * size, True)
            draw(
                job.source,
                stream_of(job.source, base + m, True),
                features,
                job.first,
                drawn,
                m * RING * features,
                1,
                True,
            )
        for step in range(steps + 1):  # the first pass only searches
            for m in range(maps):
                last = (m * RING + (step - 1) % RING) * features
                coming = (m * RING + step % RING) * features
                later = (m * RING + (step + 1) % RING) * features
                stream = stream_of(job.source, base + m, True)
                draw(job.source, stream, features, job.first + step + 1, drawn, later, 1, True)
                fetch_early(job.source, stream, job.first + step + EARLY)
                bmus[m] = _pass(job, tiles, m * size, drawn, last, coming, max(step - 1, 0), bmus[m], step > 0)
        for m in range(maps):
            _copy(job, base + m, tiles, m * size, False)


def _bands(job: TrainingArguments) -> int:
    return (job.rows + BAND - 1) // BAND


def _copy(job: TrainingArguments, which: int, tiles: Any, at: int, inwards: bool) -> None:
    features = job.source.features
    for node in range(job.rows * job.cols):
        row, col = divmod(node, job.cols)
        for feature in range(features):
            plain = (which * job.rows * job.cols + node) * features + feature
            tiled = (
                at
                + (((col // WIDTH * _bands(job) + row // BAND) * features + feature) * BAND + row % BAND) * WIDTH
                + col % WIDTH
            )
            if inwards:
                tiles[tiled] = job.weights[plain]
            else:
                job.weights[plain] = tiles[tiled]


def _pass(
    job: TrainingArguments, tiles: Any, at: int, drawn: Any, x: int, ahead: int, step: int, bmu: int, moves: bool
) -> int:
    """Move the map towards drawn[x], and return the place of the node nearest to drawn[ahead]."""
    features = feature_count(job.source.features)
    rows = job.rows
    cols = job.cols
    even_rows, odd_rows, _ = pulls_on(job, bmu >> ROW_BITS, bmu & (1 << ROW_BITS) - 1)
    first = step * job.stride
    gain = splat(1 if moves else 0)
    rate = broadcast(job.rate, step)
    best = winner = splat(np.inf)
    for col in range(0, cols, WIDTH):
        even = read(job.pulls, first + even_rows + col)
        odd = read(job.pulls, first + odd_rows + col)
        even = even * gain
        odd = odd * gain
        rate = rate * gain
        least = splat(np.inf)
        found = splat(0)
        for row in range(0, rows, BAND):
            away = row - (bmu >> ROW_BITS)
            size_a = _size(job, step, away, even, rate)
            size_b = _size(job, step, away + 1, odd, rate)
            size_c = _size(job, step, away + 2, even, rate)
            size_d = _size(job, step, away + 3, odd, rate)
            a = b = c = d = splat(0)
            for feature in range(features):
                now = broadcast(drawn, x + feature)
                then = broadcast(drawn, ahead + feature)
                new_a = move(tiles, at, size_a, now)
                new_b = move(tiles, at + WIDTH, size_b, now)
                new_c = move(tiles, at + 2 * WIDTH, size_c, now)
                new_d = move(tiles, at + 3 * WIDTH, size_d, now)
                gap_a = gap(then, new_a)
                gap_b = gap(then, new_b)
                gap_c = gap(then, new_c)
                gap_d = gap(then, new_d)
                a = fma(gap_a, gap_a, a)
                b = fma(gap_b, gap_b, b)
                c = fma(gap_c, gap_c, c)
                d = fma(gap_d, gap_d, d)
                at += BAND * WIDTH
            in_a = if_less(b, a, splat(1), splat(0))
            a = if_less(b, a, b, a)
            in_c = if_less(d, c, splat(3), splat(2))
            c = if_less(d, c, d, c)
            in_a = if_less(c, a, in_c, in_a)
            a = if_less(c, a, c, a)
            found = if_less(a, least, in_a + splat(row), found)
            least = if_less(a, least, a, least)
        found = fma(found, splat(1 << ROW_BITS), iota() + splat(col))
        if col == 0:
            best = least
            winner = found
        else:
            winner = if_equal(least, best, if_less(found, winner, found, winner), winner)
            winner = if_less(least, best, found, winner)
            best = if_less(least, best, least, best)
    return winner_of((best, winner))


def _size(job: TrainingArguments, step: int, rows_away: int, across: Any, rate: Any) -> Any:
    return step_size(across, broadcast(job.down, step * job.rows + min(abs(rows_away), job.rows - 1)), rate)
