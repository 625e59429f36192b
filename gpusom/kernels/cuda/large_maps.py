"""Online training on a GPU of maps that do not fit in registers.

The weights are laid out by feature, so that a warp's nodes are neighbours in memory. One pass over them moves the nodes
for a sample and measures their distance to the next. A few very large maps are each shared out among many programs.
Those cannot wait for each other within a launch, so each step is then a launch of its own.
"""

from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from gpusom.kernels.cuda.compiler import OPTIONS, compiled
from gpusom.kernels.cuda.distance import gap
from gpusom.kernels.cuda.drawing import draw
from gpusom.kernels.cuda.stepping import FAR, WARP, Pulls, lowest, ordered_bits, step_size
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source
from gpusom.kernels.schedule import Pull

WHOLE_TILE = 1024  # nodes that a program takes at a time, if it has a whole map
SHARED_TILE = 64  # or a part of one
WORTH_SHARING = 1 << 18  # weights: an estimate of when one multiprocessor's step takes several times a launch
PROGRAMS = 8  # for a multiprocessor, at most, where maps are shared out
IN_FLIGHT = 16  # features that a thread loads before it needs the first
DRAWN = 1 << 24  # numbers in the samples that are drawn at a time


class Job(NamedTuple):
    weights: Any  # [map, feature, node], with nodes padded to whole warps
    drawn: Any  # [map, step + 1, feature]
    nearest: Any  # [map, step % 2, part, 2]: the bits of a part's least distance to that step's sample, and its node
    pulls: Pulls


def train(weights: torch.Tensor, source: Source, lattice: Lattice, pull: Pull, missing: bool) -> None:
    maps, nodes, features = weights.shape
    parts = _parts_of(weights)
    tile = SHARED_TILE if parts > 1 else max(WARP, min(triton.next_power_of_2(nodes), WHOLE_TILE))
    by_feature = weights.new_zeros(maps, features, triton.cdiv(nodes, WARP) * WARP)
    by_feature[:, :, :nodes] = weights.mT
    nearest = weights.new_empty(maps, 2, parts, 2, dtype=torch.int32)
    pulls = Pulls(pull.across, pull.down, pull.rate)
    fixed = (lattice.rows, lattice.cols, int(lattice.hexagonal), features, tile, parts, pull.bubble, missing)
    grid = (maps * parts, 1, 1)
    stretch = max(1, DRAWN // (maps * features))
    for first in range(0, len(pull.rate), stretch):
        steps = min(stretch, len(pull.rate) - first)
        job = Job(by_feature, weights.new_empty(maps, steps + 1, features), nearest, pulls)
        draw(source, job.drawn, pull.first + first)
        with torch.cuda.device(weights.device):
            end = 0 if parts > 1 else steps
            entry = compiled(Program(_in_memory))
            kernel = entry[grid](job, first, steps, -1, end, *fixed, num_warps=tile // WARP, **OPTIONS)
            again = kernel[grid]  # which spares the search for a kernel that suits the arguments
            for step in range(end, steps):
                again(job, first, steps, step, step + 1, *fixed)
    weights.copy_(by_feature[:, :, :nodes].mT)


def _parts_of(weights: torch.Tensor) -> int:
    """How many programs share a map."""
    maps, nodes, features = weights.shape
    multiprocessors = torch.cuda.get_device_properties(weights.device).multi_processor_count
    if nodes * features < WORTH_SHARING or 4 * maps > multiprocessors:
        return 1
    tiles = triton.cdiv(nodes, SHARED_TILE)
    return triton.cdiv(tiles, triton.cdiv(tiles, PROGRAMS * multiprocessors // maps))


def _in_memory(
    job: Job,
    first: int,
    steps: int,
    begin: int,
    end: int,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    HEXAGONAL: tl.constexpr,
    FEATURES: tl.constexpr,
    TILE: tl.constexpr,
    PARTS: tl.constexpr,
    BUBBLE: tl.constexpr,
    MISSING: tl.constexpr,
) -> None:
    """Steps `begin` to `end - 1` of the `steps` that were drawn, which follow step `first` of the pulls.

    Step -1 moves no node, and only finds the BMU for step 0.
    """
    PADDED: tl.constexpr = (ROWS * COLS + WARP - 1) // WARP * WARP
    which = tl.program_id(0).to(tl.int64) // PARTS
    part = tl.program_id(0) % PARTS
    lane = tl.arange(0, TILE)
    nearest = job.nearest + which * 4 * PARTS
    drawn = job.drawn + which * (steps + 1) * FEATURES
    for step in range(begin, end):
        moving = step >= 0
        now = tl.maximum(step, 0)
        bmu = _bmu_among(nearest + (step & 1) * 2 * PARTS, moving, TILE, PARTS)
        x = drawn + now * FEATURES
        x_next = drawn + (step + 1) * FEATURES
        best = tl.full([TILE], FAR, tl.int32)
        winner = lane
        for start in range(part * TILE, PADDED, PARTS * TILE):
            node = start + lane
            at = job.weights + which * FEATURES * PADDED + node
            size = step_size(job.pulls, first + now, node, bmu, ROWS, COLS, HEXAGONAL, BUBBLE)
            distance = _move(at, node < PADDED, moving, size, x, x_next, FEATURES, PADDED, MISSING)
            bits = ordered_bits(distance, node < ROWS * COLS)
            winner = tl.where(bits < best, node, winner)
            best = tl.minimum(bits, best)
        own = nearest + ((step + 1) & 1) * 2 * PARTS + 2 * part
        tl.store(own, tl.min(best, 0))
        tl.store(own + 1, lowest(best, winner))
        tl.debug_barrier()


def _bmu_among(nearest: Any, found: Any, TILE: tl.constexpr, PARTS: tl.constexpr) -> Any:
    """The nearest of the parts' nearest nodes [part, 2], or 0 if they have not been found yet."""
    if PARTS == 1:
        bmu = tl.load(nearest + 1, found, 0)
    else:
        best = tl.full([TILE], FAR, tl.int32)
        winner = tl.full([TILE], FAR, tl.int32)
        for start in range(0, PARTS, TILE):
            part = start + tl.arange(0, TILE)
            bits = tl.load(nearest + 2 * part, found & (part < PARTS), FAR)
            node = tl.load(nearest + 2 * part + 1, found & (part < PARTS), 0)
            winner = tl.where((bits < best) | ((bits == best) & (node < winner)), node, winner)
            best = tl.minimum(bits, best)
        bmu = lowest(best, winner)
    return bmu


def _move(
    at: Any,
    inside: Any,
    moving: Any,
    size: Any,
    x: Any,
    x_next: Any,
    FEATURES: tl.constexpr,
    PADDED: tl.constexpr,
    MISSING: tl.constexpr,
) -> Any:
    """Move a tile of nodes towards x. Gives their squared distances to the next sample from there."""
    distance = tl.zeros_like(size)
    for _ in range(FEATURES // IN_FLIGHT):
        distance = _move_some(at, inside, moving, size, x, x_next, distance, IN_FLIGHT, PADDED, MISSING)
        at += IN_FLIGHT * PADDED
        x += IN_FLIGHT
        x_next += IN_FLIGHT
    return _move_some(at, inside, moving, size, x, x_next, distance, FEATURES % IN_FLIGHT, PADDED, MISSING)


def _move_some(
    at: Any,
    inside: Any,
    moving: Any,
    size: Any,
    x: Any,
    x_next: Any,
    distance: Any,
    FEATURES: tl.constexpr,
    PADDED: tl.constexpr,
    MISSING: tl.constexpr,
) -> Any:
    """All loads come first, as the compiler may not move one past a store."""
    moved: Any = ()
    for feature in tl.static_range(FEATURES):
        old = tl.load(at + feature * PADDED, inside, 0.0)
        new = tl.where(moving, tl.fma(size, gap(tl.load(x + feature), old, MISSING), old), old)
        miss = gap(tl.load(x_next + feature), new, MISSING)
        distance = tl.fma(miss, miss, distance)
        moved = moved + (new,)
    for feature in tl.static_range(FEATURES):
        tl.store(at + feature * PADDED, moved[feature], inside)
    return distance
