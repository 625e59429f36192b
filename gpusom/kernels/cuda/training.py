"""Online training on a GPU. A small map has a program, and stays in its registers throughout."""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from gpusom.kernels.cuda import large_maps
from gpusom.kernels.cuda.compiler import start
from gpusom.kernels.cuda.distance import gap
from gpusom.kernels.cuda.stepping import FAR, WARP, Pulls, lowest, ordered_bits, step_size
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source, draw, stream_of
from gpusom.kernels.schedule import Pull

STRIPS_PER_WARP = 4  # before a map gets more warps
MOST_WARPS = 16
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
    warps = min(triton.next_power_of_2(triton.cdiv(nodes, WARP * STRIPS_PER_WARP)), MOST_WARPS)
    width = WARP * warps
    strips = triton.cdiv(nodes, width)
    if features > 16 or strips * width * features > IN_REGISTERS:
        large_maps.train(weights, source, lattice, pull, missing)
        return
    drawn = weights.new_empty(maps, AHEAD, features)
    job = Job(weights, drawn, Pulls(pull.across, pull.down, pull.rate), pull.first, len(pull.rate))
    shape = (lattice.rows, lattice.cols, int(lattice.hexagonal), features, width, strips)
    start(Program(_in_registers), maps, weights.device, job, source, *shape, pull.bubble, missing, warps=warps)


def _in_registers(
    job: Job,
    source: Source,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    HEXAGONAL: tl.constexpr,
    FEATURES: tl.constexpr,
    WIDTH: tl.constexpr,
    STRIPS: tl.constexpr,
    BUBBLE: tl.constexpr,
    MISSING: tl.constexpr,
) -> None:
    """The nodes are cut into strips, and a thread has one node of each. Weights and gaps are [strip][feature]."""
    UNROLLED: tl.constexpr = 4 if STRIPS * FEATURES <= 16 else 1
    NODES: tl.constexpr = ROWS * COLS
    which = tl.program_id(0).to(tl.int64)
    stored = job.weights + which * NODES * FEATURES
    nodes: Any = ()
    weights: Any = ()
    for strip in tl.static_range(STRIPS):
        nodes = nodes + (strip * WIDTH + tl.arange(0, WIDTH),)
        weights = weights + (_load(stored + nodes[strip] * FEATURES, nodes[strip] < NODES, FEATURES),)
    for first in range(0, job.steps, AHEAD):
        x = _draw_ahead(job, source, which, first, FEATURES)
        for step in tl.range(first, tl.minimum(first + AHEAD, job.steps), loop_unroll_factor=UNROLLED):
            gaps: Any = ()
            for strip in tl.static_range(STRIPS):
                gaps = gaps + (_gaps(x, weights[strip], FEATURES, MISSING),)
            bmu = _nearest(gaps, nodes, NODES, FEATURES, STRIPS)
            moved: Any = ()
            for strip in tl.static_range(STRIPS):
                size = step_size(job.pulls, step, nodes[strip], bmu, ROWS, COLS, HEXAGONAL, BUBBLE)
                moved = moved + (_move(weights[strip], size, gaps[strip], FEATURES),)
            weights = moved
            x += FEATURES
    for strip in tl.static_range(STRIPS):
        for feature in tl.static_range(FEATURES):
            tl.store(stored + nodes[strip] * FEATURES + feature, weights[strip][feature], nodes[strip] < NODES)


def _load(at: Any, inside: Any, FEATURES: tl.constexpr) -> Any:
    weights: Any = ()
    for feature in tl.static_range(FEATURES):
        weights = weights + (tl.load(at + feature, inside, 0.0),)
    return weights


def _gaps(x: Any, weights: Any, FEATURES: tl.constexpr, MISSING: tl.constexpr) -> Any:
    gaps: Any = ()
    for feature in tl.static_range(FEATURES):
        gaps = gaps + (gap(tl.load(x + feature), weights[feature], MISSING),)
    return gaps


def _nearest(gaps: Any, nodes: Any, NODES: tl.constexpr, FEATURES: tl.constexpr, STRIPS: tl.constexpr) -> Any:
    winner = nodes[0]
    best = tl.full(winner.shape, FAR, tl.int32)
    for strip in tl.static_range(STRIPS):
        distance = tl.zeros(winner.shape, tl.float32)
        for feature in tl.static_range(FEATURES):
            distance = tl.fma(gaps[strip][feature], gaps[strip][feature], distance)
        bits = ordered_bits(distance, nodes[strip] < NODES)
        winner = tl.where(bits < best, nodes[strip], winner)
        best = tl.minimum(bits, best)
    return lowest(best, winner)


def _move(weights: Any, size: Any, gaps: Any, FEATURES: tl.constexpr) -> Any:
    moved: Any = ()
    for feature in tl.static_range(FEATURES):
        moved = moved + (tl.fma(size, gaps[feature], weights[feature]),)
    return moved


def _draw_ahead(job: Job, source: Source, which: Any, step: Any, FEATURES: tl.constexpr) -> Any:
    """A pointer to the samples of this step and the next ones."""
    lane = tl.arange(0, AHEAD).to(tl.int64)
    tl.debug_barrier()
    at = (which * AHEAD + lane) * FEATURES
    stream = stream_of(source, which + lane * 0, lane >= 0)
    draw(source, stream, FEATURES, lane + job.first + step, job.drawn, at, 1, lane >= 0)
    tl.debug_barrier()
    return job.drawn + which * AHEAD * FEATURES
