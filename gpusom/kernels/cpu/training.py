"""Online training on the CPU. Two kernels give the same bits, and this picks the quicker."""

from functools import partial

import torch

from gpusom.kernels.cpu import mapwise, rowwise
from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.distance import specialised
from gpusom.kernels.cpu.lesson import lesson_of
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.lattice import Lattice
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source
from gpusom.kernels.schedule import Pull


def train(weights: torch.Tensor, source: Source, lattice: Lattice, pull: Pull, missing: bool) -> None:
    method = mapwise if mapwise.pays(len(weights), lattice, source.features) else rowwise
    kernel = compiled(Program(method.train, (*specialised(source.features, missing), ("BUBBLE", pull.bubble))))
    group = method.group(weights[0].numel())
    lesson = lesson_of(weights, source, lattice, pull, group, with_rows=method is mapwise)
    spread(partial(kernel, as_arrays(lesson)), len(weights), group)
