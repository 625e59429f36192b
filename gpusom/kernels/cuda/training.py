"""Online training on a GPU, a map per program. A small map stays in registers throughout."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from gpusom.kernels.cuda.compiler import start
from gpusom.kernels.cuda.distance import gap
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source, draw, stream_of
from gpusom.kernels.schedule import Pull

AHEAD = 32  # samples drawn at a time, a thread each
FAR = 0x7FFFFFFF  # above the bits of any distance
IN_REGISTERS = 16_384  # weights


class Job(NamedTuple):
    weights: Any  # [map, node, feature]
    drawn: Any  # [map, AHEAD, feature]
    across: Any
    down: Any
    rate: Any
    first: int
    steps: int


def train(weights: torch.Tensor, source: Source, lattice: Lattice, pull: Pull, missing: bool) -> None:
    maps, nodes, features = weights.shape
    drawn = weights.new_empty(maps, AHEAD, features)
    job = Job(weights, drawn, pull.across, pull.down, pull.rate, pull.first, len(pull.rate))
    tile = max(32, triton.next_power_of_2(nodes))
    if features <= 16 and tile * features <= IN_REGISTERS:
        kernel = _in_registers
        warps = max(1, min(tile // 128, 16))
    else:
        tile = min(tile, 1024)
        kernel = _in_memory
        warps = tile // 32
    shape = (lattice.rows, lattice.cols, int(lattice.hexagonal), features, tile)
    start(Program(kernel), maps, weights.device, job, source, *shape, pull.bubble, missing, warps=warps)


def _in_registers(
    job: Job,
    source: Source,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    HEXAGONAL: tl.constexpr,
    FEATURES: tl.constexpr,
    TILE: tl.constexpr,
    BUBBLE: tl.constexpr,
    MISSING: tl.constexpr,
) -> None:
    which = tl.program_id(0).to(tl.int64)
    node = tl.arange(0, TILE)
    inside = node < ROWS * COLS
    at = job.weights + (which * ROWS * COLS + node) * FEATURES
    weights: Any = ()
    for feature in tl.static_range(FEATURES):
        weights = weights + (tl.load(at + feature, inside, 0.0),)
    for step in range(job.steps):
        x = _sample(job, source, which, step, FEATURES)
        gaps: Any = ()
        distance = tl.zeros([TILE], tl.float32)
        for feature in tl.static_range(FEATURES):
            gaps = gaps + (gap(tl.load(x + feature), weights[feature], MISSING),)
            distance = tl.fma(gaps[feature], gaps[feature], distance)
        bmu = _lowest(_bits(distance, inside), node)
        size = _step_size(job, step, node, bmu, ROWS, COLS, HEXAGONAL, BUBBLE)
        moved: Any = ()
        for feature in tl.static_range(FEATURES):
            moved = moved + (tl.fma(size, gaps[feature], weights[feature]),)
        weights = moved
    for feature in tl.static_range(FEATURES):
        tl.store(at + feature, weights[feature], inside)


def _in_memory(
    job: Job,
    source: Source,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    HEXAGONAL: tl.constexpr,
    FEATURES: tl.constexpr,
    TILE: tl.constexpr,
    BUBBLE: tl.constexpr,
    MISSING: tl.constexpr,
) -> None:
    which = tl.program_id(0).to(tl.int64)
    lane = tl.arange(0, TILE)
    for step in range(job.steps):
        x = _sample(job, source, which, step, FEATURES)
        best = tl.full([TILE], FAR, tl.int32)
        winner = lane
        for first in range(0, ROWS * COLS, TILE):
            inside = first + lane < ROWS * COLS
            at = job.weights + (which * ROWS * COLS + first + lane) * FEATURES
            distance = tl.zeros([TILE], tl.float32)
            for feature in range(FEATURES):
                miss = gap(tl.load(x + feature), tl.load(at + feature, inside, 0.0), MISSING)
                distance = tl.fma(miss, miss, distance)
            bits = _bits(distance, inside)
            winner = tl.where(bits < best, first + lane, winner)
            best = tl.minimum(bits, best)
        bmu = _lowest(best, winner)
        for first in range(0, ROWS * COLS, TILE):
            inside = first + lane < ROWS * COLS
            at = job.weights + (which * ROWS * COLS + first + lane) * FEATURES
            size = _step_size(job, step, first + lane, bmu, ROWS, COLS, HEXAGONAL, BUBBLE)
            for feature in range(FEATURES):
                old = tl.load(at + feature, inside, 0.0)
                tl.store(at + feature, tl.fma(size, gap(tl.load(x + feature), old, MISSING), old), inside)
        tl.debug_barrier()


def _sample(job: Job, source: Source, which: Any, step: Any, FEATURES: tl.constexpr) -> Any:
    """A pointer to this step's sample."""
    if step % AHEAD == 0:
        lane = tl.arange(0, AHEAD).to(tl.int64)
        tl.debug_barrier()
        at = (which * AHEAD + lane) * FEATURES
        stream = stream_of(source, which + lane * 0, lane >= 0)
        draw(source, stream, FEATURES, lane + job.first + step, job.drawn, at, 1, lane >= 0)
        tl.debug_barrier()
    return job.drawn + (which * AHEAD + step % AHEAD) * FEATURES


def _bits(distance: Any, inside: Any) -> Any:
    """Non-negative floats order like their bits, and a warp's integer minimum is one instruction."""
    return tl.where(inside, distance.to(tl.int32, bitcast=True), FAR)


def _lowest(bits: Any, node: Any) -> Any:
    return tl.min(tl.where(bits == tl.min(bits, 0), node, FAR), 0)


def _step_size(
    job: Job,
    step: Any,
    node: Any,
    bmu: Any,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    HEXAGONAL: tl.constexpr,
    BUBBLE: tl.constexpr,
) -> Any:
    row = tl.minimum(node // COLS, ROWS - 1)
    bmu_row = bmu // COLS
    half_cols = 2 * (node % COLS - bmu % COLS) + (row & HEXAGONAL) - (bmu_row & HEXAGONAL)
    across = tl.load(job.across + step * 2 * COLS + tl.abs(half_cols))
    down = tl.load(job.down + step * ROWS + tl.abs(row - bmu_row))
    return tl.where(across <= down, tl.load(job.rate + step), 0.0) if BUBBLE else across * down
