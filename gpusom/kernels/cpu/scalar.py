"""Run a lane function on the CPU: a lane is a scalar, and lanes are spread over threads."""

from functools import partial
from typing import Any

import torch

from gpusom.kernels.cpu.channels import SWAPS
from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.link import Program

BODY: Any = None  # swapped for the lane function


def launch(program: Program, state: Any, count: int, device: torch.device) -> None:
    kernel = compiled(Program(_each_lane, (("BODY", program.entry), *program.swaps, *SWAPS)))
    spread(partial(kernel, as_arrays(state)), count)


def _each_lane(state: Any, start: int, stop: int) -> None:
    for lane in range(start, stop):
        BODY(state, lane, lane < stop)
