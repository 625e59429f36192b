"""Online training on the CPU, with the nodes of a row in the SIMD lanes.

One pass over a map applies a sample and finds the next sample's BMU. A few maps take turns, so
that the CPU has work while it waits for a BMU.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from gpusom.kernels.cpu.compiler import as_arrays, compiled, spread
from gpusom.kernels.cpu.distance import feature_count, gap, specialised
from gpusom.kernels.cpu.simd import WIDTH, broadcast, fma, if_equal, if_less, iota, prefetch, read, splat, write
from gpusom.kernels.cpu.tiles import winner_of
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source, draw, draw_row
from gpusom.kernels.schedule import Pull
from gpusom.kernels.streams import mix

# Swapped when the kernel is compiled.
BUBBLE = False
ROWS = COLS = 0  # the map's shape, or 0 to read it at run time

WORTH_UNROLLING = 2_000_000  # steps over all maps, for a small shape to get a kernel of its own
AHEAD = 128  # samples drawn at a time
ROW_BITS = 12  # a node's place is (row << ROW_BITS) + column, which float32 holds exactly
IN_FAR_CACHE = 1 << 18  # numbers in a table whose rows are not worth fetching early
IN_CACHE = 4096  # weights of the maps that take turns


class Job(NamedTuple):
    weights: Any  # [map, node, feature]
    source: Source
    across: Any  # [step, half step or not, signed gap in columns]
    down: Any  # [step, signed gap in rows]
    rate: Any  # [step]
    first: int
    rows: int
    cols: int
    hexagonal: int
    group: int  # maps that take turns


def train(weights: torch.Tensor, source: Source, lattice: Lattice, pull: Pull, missing: bool) -> None:
    rows, cols = lattice.rows, lattice.cols
    half_steps = 2 * np.arange(-cols, cols + WIDTH) + np.arange(2)[:, None]
    across = pull.across.numpy().take(abs(half_steps), axis=1, mode="clip").ravel()
    down = pull.down.numpy().take(abs(np.arange(-rows, rows)), axis=1, mode="clip").ravel()
    group = max(1, min(8, IN_CACHE // weights[0].numel()))
    job = Job(weights, source, across, down, pull.rate, pull.first, rows, cols, int(lattice.hexagonal), group)
    unrolled = (
        rows <= 16 and cols <= WIDTH and source.features <= 4 and len(weights) * len(pull.rate) >= WORTH_UNROLLING
    )
    shape = ("ROWS", rows * unrolled), ("COLS", cols * unrolled)
    kernel = compiled(Program(_train, (*specialised(source.features, missing), ("BUBBLE", pull.bubble), *shape)))
    spread(partial(kernel, as_arrays(job)), len(weights), group)


def _train(job: Job, start: int, stop: int) -> None:
    features, steps = feature_count(job.source.features), len(job.rate)
    size = (job.cols + WIDTH - 1) // WIDTH * job.rows * features * WIDTH
    tiles = np.empty(job.group * size, np.float32)  # [map, column block, row, feature, lane]
    drawn = np.empty(job.group * AHEAD * features, np.float32)  # [map, step, feature]
    bmus = np.zeros(job.group, np.int64)
    for base in range(start, stop, job.group):
        maps = min(job.group, stop - base)
        for k in range(maps * size):
            tiles[k] = np.nan  # the padding never wins
        for m in range(maps):
            _copy(job, base + m, tiles, m * size, True)
        for begin in range(0, steps, AHEAD):
            count = min(AHEAD, steps - begin)
            for m in range(maps):
                for k in range(count):
                    at = (m * AHEAD + k) * features
                    draw(job.source, features, base + m, job.first + begin + k, drawn, at, True)
            for k in range(count + 1):
                now, then = max(k - 1, 0), min(k, count - 1)
                for m in range(maps):
                    if len(job.source.table) > IN_FAR_CACHE:
                        _fetch_early(job.source, base + m, job.first + begin + AHEAD + k)
                    x, ahead = (m * AHEAD + now) * features, (m * AHEAD + then) * features
                    bmus[m] = _pass(job, tiles, m * size, drawn, x, ahead, begin + now, bmus[m], k > 0)
        for m in range(maps):
            _copy(job, base + m, tiles, m * size, False)


def _fetch_early(source: Source, which: int, step: int) -> None:
    row = draw_row(source, which, step, mix(source.picks[5 * which], step), True)
    prefetch(source.table, row * source.features)


def _copy(job: Job, which: int, tiles: Any, at: int, inwards: bool) -> None:
    features = job.source.features
    for node in range(job.rows * job.cols):
        row, col = divmod(node, job.cols)
        for feature in range(features):
            plain = (which * job.rows * job.cols + node) * features + feature
            tiled = at + ((col // WIDTH * job.rows + row) * features + feature) * WIDTH + col % WIDTH
            if inwards:
                tiles[tiled] = job.weights[plain]
            else:
                job.weights[plain] = tiles[tiled]


def _pass(job: Job, tiles: Any, at: int, drawn: Any, x: int, ahead: int, step: int, bmu: int, move: bool) -> int:
    """Move the map towards drawn[x], and return the place of the node nearest to drawn[ahead]."""
    features, rows, cols = feature_count(job.source.features), ROWS or job.rows, COLS or job.cols
    span = 2 * cols + WIDTH
    bmu_row, bmu_col = bmu >> ROW_BITS, bmu & (1 << ROW_BITS) - 1
    odd = bmu_row & job.hexagonal
    level = 2 * step * span + cols - bmu_col  # for rows that are in line with the BMU's
    even_rows, odd_rows = level + odd * (span - 1), level + (job.hexagonal - odd) * span
    down = (2 * step + 1) * rows - bmu_row
    gain = splat(1 if move else 0)
    rate = broadcast(job.rate, step) * gain
    best = winner = splat(np.inf)
    for col in range(0, cols, WIDTH):
        across, other = read(job.across, even_rows + col), read(job.across, odd_rows + col)
        if not BUBBLE:
            across, other = across * gain, other * gain
        place = found = iota() + splat(col)
        least = splat(np.inf)
        for row in range(rows):
            reach = broadcast(job.down, down + row)
            size = if_less(reach, across, splat(0), rate) if BUBBLE else across * reach
            distance = splat(0)
            for feature in range(features):
                old = read(tiles, at)
                new = fma(size, gap(broadcast(drawn, x + feature), old), old)
                write(tiles, at, new)
                miss = gap(broadcast(drawn, ahead + feature), new)
                distance = fma(miss, miss, distance)
                at += WIDTH
            found = if_less(distance, least, place, found)
            least = if_less(distance, least, distance, least)
            place, across, other = place + splat(1 << ROW_BITS), other, across
        if col == 0:
            best, winner = least, found
        else:
            winner = if_equal(least, best, if_less(found, winner, found, winner), winner)
            best, winner = if_less(least, best, least, best), if_less(least, best, found, winner)
    return winner_of((best, winner))
