"""Online training on the CPU. Two kernels give the same bits, and this picks the quicker."""

from functools import partial
from itertools import product

import torch

from gpusom.kernels.cpu import mapwise, rowwise
from gpusom.kernels.cpu.arguments import BUBBLE, arguments_for
from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.distance import specialised
from gpusom.kernels.cpu.simd import WIDTH, widest, with_lanes
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source
from gpusom.kernels.schedule import Pull


def train(weights: torch.Tensor, source: Source, lattice: Lattice, pull: Pull, missing: bool) -> None:
    ways = product((rowwise, mapwise), (int(WIDTH), widest()))
    layouts = [(method, method.layout(len(weights), lattice, source.features, lanes)) for method, lanes in ways]
    method, layout = min(layouts, key=lambda way: way[1].cost)
    swaps = *specialised(source.features, missing), (BUBBLE, pull.bubble), *with_lanes(layout.lanes)
    job = arguments_for(weights, source, lattice, pull, layout, with_rows=method is mapwise)
    spread(partial(compiled(Program(method.train, swaps)), as_arrays(job)), len(weights), layout.group)
