"""Draw samples on the CPU's threads."""

from functools import partial
from typing import Any

import torch

from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source, fill


def draw(source: Source, out: torch.Tensor) -> None:
    maps, steps, _ = out.shape
    spread(partial(compiled(Program(_draw)), as_arrays(source), as_arrays(out), steps), maps * steps)


def _draw(source: Source, out: Any, steps: int, start: int, stop: int) -> None:
    for lane in range(start, stop):
        fill(source, out, 0, steps, lane, True)
