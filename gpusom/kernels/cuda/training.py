"""Online training on a GPU. A small map has a program, and stays in its registers throughout."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from gpusom.kernels.cuda import large_maps
from gpusom.kernels.cuda.compiler import start
from gpusom.kernels.cuda.distance import gap
from gpusom.kernels.cuda.stepping import Pulls, lowest, ordered_bits, step_size
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source, draw, stream_of
from gpusom.kernels.schedule import Pull

AHEAD = 32  # samples drawn at a time, a thread each
IN_REGISTERS = 16_384  # weights


class Job(NamedTuple):
    weights: Any  # [map, node, feature]
    drawn: Any  # [map, AHEAD, feature]
    pulls: Pulls
    first: int
    steps: int


def train(weights: torch.Tensor, source: Source, lattice: Lattice, pull: Pull, missing: bool) -> None:
    maps, nodes, features = weights.shape
    tile = max(32, triton.next_power_of_2(nodes))
    if features > 16 or tile * features > IN_REGISTERS:
        large_maps.train(weights, source, lattice, pull, missing)
        return
    drawn = weights.new_empty(maps, AHEAD, features)
    job = Job(weights, drawn, Pulls(pull.across, pull.down, pull.rate), pull.first, len(pull.rate))
    shape = (lattice.rows, lattice.cols, int(lattice.hexagonal), features, tile)
    warps = max(1, min(tile // 128, 16))
    start(Program(_in_registers), maps, weights.device, job, source, *shape, pull.bubble, missing, warps=warps)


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
        bmu = lowest(ordered_bits(distance, inside), node)
        size = step_size(job.pulls, step, node, bmu, ROWS, COLS, HEXAGONAL, BUBBLE)
        moved: Any = ()
        for feature in tl.static_range(FEATURES):
            moved = moved + (tl.fma(size, gaps[feature], weights[feature]),)
        weights = moved
    for feature in tl.static_range(FEATURES):
        tl.store(at + feature, weights[feature], inside)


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
