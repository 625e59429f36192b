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
from gpusom.kernels.cpu.simd import (
    WIDTH,
    broadcast,
    fma,
    if_equal,
    if_less,
    iota,
    prefetch,
    read,
    splat,
    write,
)
from gpusom.kernels.cpu.tiles import winner_of
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source, draw, draw_row
from gpusom.kernels.schedule import Pull
from gpusom.kernels.streams import mix

BUBBLE = False  # swapped when the kernel is compiled
RING = 4  # samples that each map holds: the last, the next, and one being drawn meanwhile
EARLY = 16  # steps ahead that a large table's rows are fetched
BAND = 4  # rows at a time, whose sums do not wait for each other
ROW_BITS = 12  # a node's place is (row << ROW_BITS) + column, which float32 holds exactly
IN_FAR_CACHE = 1 << 18  # numbers in a table whose rows are not worth fetching early
IN_CACHE = 4096  # weights of the maps that take turns


class Job(NamedTuple):
    weights: Any  # [map, node, feature]
    source: Source
    across: Any  # [step, half step or not, signed gap in columns]
    down: Any  # [step, gap in rows]
    rate: Any  # [step]
    first: int
    rows: int
    cols: int
    hexagonal: int
    group: int  # maps that take turns


def train(weights: torch.Tensor, source: Source, lattice: Lattice, pull: Pull, missing: bool) -> None:
    rows, cols = lattice.rows, lattice.cols
    half_steps = 2 * np.arange(-cols, -(-cols // WIDTH) * WIDTH) + np.arange(1 + lattice.hexagonal)[:, None]
    across = np.empty((len(pull.rate), *half_steps.shape), np.float32).reshape(-1)
    compiled(Program(_lay_out))(as_arrays(pull.across), abs(half_steps).clip(max=2 * cols - 1).ravel(), across)
    group = max(1, min(8, IN_CACHE // weights[0].numel()))
    job = Job(weights, source, across, pull.down, pull.rate, pull.first, rows, cols, int(lattice.hexagonal), group)
    kernel = compiled(Program(_train, (*specialised(source.features, missing), ("BUBBLE", pull.bubble))))
    spread(partial(kernel, as_arrays(job)), len(weights), group)


def _lay_out(table: Any, columns: Any, out: Any) -> None:
    """out[step] = table[step, columns], several times as fast as NumPy does it."""
    steps = len(out) // len(columns)
    width = len(table) // steps
    for step in range(steps):
        for k in range(len(columns)):
            out[np.uint64(step * len(columns) + k)] = table[np.uint64(step * width + columns[k])]


def _train(job: Job, start: int, stop: int) -> None:
    features, steps = feature_count(job.source.features), len(job.rate)
    size = (job.cols + WIDTH - 1) // WIDTH * _bands(job) * BAND * features * WIDTH
    tiles = np.empty(job.group * size, np.float32)  # [map, column block, band, feature, row, lane]
    drawn = np.zeros(job.group * RING * features, np.float32)  # [map, step, feature]
    bmus = np.zeros(job.group, np.int64)
    for base in range(start, stop, job.group):
        maps = min(job.group, stop - base)
        for k in range(maps * size):
            tiles[k] = np.nan  # the padding never wins
        for m in range(maps):
            _copy(job, base + m, tiles, m * size, True)
            draw(job.source, features, base + m, job.first, drawn, m * RING * features, True)
        for step in range(steps + 1):  # the first pass only searches
            for m in range(maps):
                last, coming = (m * RING + (step - 1) % RING) * features, (m * RING + step % RING) * features
                later = (m * RING + (step + 1) % RING) * features
                draw(job.source, features, base + m, job.first + step + 1, drawn, later, True)
                if len(job.source.table) > IN_FAR_CACHE:
                    _fetch_early(job.source, base + m, job.first + step + EARLY)
                bmus[m] = _pass(job, tiles, m * size, drawn, last, coming, max(step - 1, 0), bmus[m], step > 0)
        for m in range(maps):
            _copy(job, base + m, tiles, m * size, False)


def _fetch_early(source: Source, which: int, step: int) -> None:
    row = draw_row(source, which, step, mix(source.picks[5 * which], step), True)
    prefetch(source.table, row * source.features)


def _bands(job: Job) -> int:
    return (job.rows + BAND - 1) // BAND


def _copy(job: Job, which: int, tiles: Any, at: int, inwards: bool) -> None:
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


def _pass(job: Job, tiles: Any, at: int, drawn: Any, x: int, ahead: int, step: int, bmu: int, move: bool) -> int:
    """Move the map towards drawn[x], and return the place of the node nearest to drawn[ahead]."""
    features, rows, cols = feature_count(job.source.features), job.rows, job.cols
    span = cols + (cols + WIDTH - 1) // WIDTH * WIDTH
    bmu_row, bmu_col = bmu >> ROW_BITS, bmu & (1 << ROW_BITS) - 1
    shifted = bmu_row & job.hexagonal
    level = (1 + job.hexagonal) * step * span + cols - bmu_col  # for rows that are in line with the BMU's
    even_rows, odd_rows = level + shifted * (span - 1), level + (job.hexagonal - shifted) * span
    gain = splat(1 if move else 0)
    rate = broadcast(job.rate, step) * gain
    best = winner = splat(np.inf)
    for col in range(0, cols, WIDTH):
        even, odd = read(job.across, even_rows + col), read(job.across, odd_rows + col)
        if not BUBBLE:
            even, odd = even * gain, odd * gain
        least, found = splat(np.inf), splat(0)
        for row in range(0, rows, BAND):
            size_a, size_b = _size(job, step, row - bmu_row, even, rate), _size(job, step, row + 1 - bmu_row, odd, rate)
            size_c, size_d = (
                _size(job, step, row + 2 - bmu_row, even, rate),
                _size(job, step, row + 3 - bmu_row, odd, rate),
            )
            a = b = c = d = splat(0)
            for feature in range(features):
                now, then = broadcast(drawn, x + feature), broadcast(drawn, ahead + feature)
                new_a, new_b = _move(tiles, at, size_a, now), _move(tiles, at + WIDTH, size_b, now)
                new_c, new_d = _move(tiles, at + 2 * WIDTH, size_c, now), _move(tiles, at + 3 * WIDTH, size_d, now)
                gap_a, gap_b, gap_c, gap_d = gap(then, new_a), gap(then, new_b), gap(then, new_c), gap(then, new_d)
                a, b, c, d = fma(gap_a, gap_a, a), fma(gap_b, gap_b, b), fma(gap_c, gap_c, c), fma(gap_d, gap_d, d)
                at += BAND * WIDTH
            a, in_a = if_less(b, a, b, a), if_less(b, a, splat(1), splat(0))
            c, in_c = if_less(d, c, d, c), if_less(d, c, splat(3), splat(2))
            a, in_a = if_less(c, a, c, a), if_less(c, a, in_c, in_a)
            least, found = if_less(a, least, a, least), if_less(a, least, in_a + splat(row), found)
        found = fma(found, splat(1 << ROW_BITS), iota() + splat(col))
        if col == 0:
            best, winner = least, found
        else:
            winner = if_equal(least, best, if_less(found, winner, found, winner), winner)
            best, winner = if_less(least, best, least, best), if_less(least, best, found, winner)
    return winner_of((best, winner))


def _size(job: Job, step: int, rows_away: int, across: Any, rate: Any) -> Any:
    down = broadcast(job.down, step * job.rows + min(abs(rows_away), job.rows - 1))
    return if_less(down, across, splat(0), rate) if BUBBLE else across * down


def _move(tiles: Any, at: int, size: Any, x: Any) -> Any:
    old = read(tiles, at)
    new = fma(size, gap(x, old), old)
    write(tiles, at, new)
    return new
