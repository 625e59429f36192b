"""Online training on the CPU. Two kernels give the same bits, and this picks the quicker."""

import itertools
from functools import partial
from types import ModuleType
from typing import NamedTuple

import torch

from gpusom.kernels.cpu import mapwise, rowwise
from gpusom.kernels.cpu.arguments import BUBBLE, Layout, arguments_for
from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.distance import specialised
from gpusom.kernels.cpu.simd import WIDTH, widest, with_lanes
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source
from gpusom.kernels.schedule import Pull

# Of the cost of one kernel: what two must stay under, as the second has its own tables and must be compiled too.
WORTH_SPLITTING = 0.85
# A further kernel takes seconds to compile. So for the first few calls the usual one serves, if it is nearly as quick.
NEARLY_AS_QUICK = 1.4
FEW_CALLS = 16
_calls = itertools.count()


class Way(NamedTuple):
    """How a stretch of the maps is trained."""

    maps: range
    method: ModuleType
    layout: Layout


def train(weights: torch.Tensor, source: Source, lattice: Lattice, pull: Pull, missing: bool) -> None:
    ways = ways_for(len(weights), lattice, source.features)
    usual = Way(range(len(weights)), mapwise, mapwise.layout(len(weights), lattice, source.features, widest()))
    if usual.layout.cost < NEARLY_AS_QUICK * sum(way.layout.cost for way in ways) and next(_calls) < FEW_CALLS:
        ways = [usual]
    kernels = []
    for _, method, layout in ways:
        swaps = *specialised(source.features, missing), (BUBBLE, pull.bubble), *with_lanes(layout.lanes)
        job = arguments_for(weights, source, lattice, pull, layout, with_rows=method is mapwise)
        kernels.append(partial(compiled(Program(method.train, swaps)), as_arrays(job)))

    def work(start: int, stop: int) -> None:
        for way, kernel in zip(ways, kernels, strict=True):
            if maps := range(max(start, way.maps.start), min(stop, way.maps.stop)):
                kernel(maps.start, maps.stop)

    spread(work, len(weights), ways[0].layout.group)


def ways_for(count: int, lattice: Lattice, features: int) -> list[Way]:
    """The last few maps can leave most lanes idle, and may then be quicker in a way of their own."""
    maps = range(count)
    alone = _quickest(maps, lattice, features)
    full = count - count % widest()
    if not 0 < full < count:
        return [alone]
    split = [_quickest(some, lattice, features) for some in (maps[:full], maps[full:])]
    return split if sum(way.layout.cost for way in split) < WORTH_SPLITTING * alone.layout.cost else [alone]


def _quickest(maps: range, lattice: Lattice, features: int) -> Way:
    choices = itertools.product((rowwise, mapwise), (int(WIDTH), widest()))
    ways = [Way(maps, method, method.layout(len(maps), lattice, features, lanes)) for method, lanes in choices]
    return min(ways, key=lambda way: way.layout.cost)
