"""Draw samples on a GPU, a thread for each."""

from typing import Any

import torch
import triton.language as tl

from gpusom.kernels.cuda.compiler import start
from gpusom.kernels.link import Program
from gpusom.kernels.samples import Source, fill

BLOCK = 128


def draw(source: Source, out: torch.Tensor, first: int = 0) -> None:
    maps, steps, _ = out.shape
    start(Program(_draw), -(-maps * steps // BLOCK), out.device, source, out, first, steps, maps * steps, warps=4)


def _draw(source: Source, out: Any, first: int, steps: int, count: int) -> None:
    lane = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    fill(source, out, first, steps, lane, lane < count)
