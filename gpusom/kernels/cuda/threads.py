"""Run a lane function on a GPU: a lane is a thread."""

from typing import Any

import torch
import triton.language as tl

from gpusom.kernels.cuda.compiler import INTERPRETED, start
from gpusom.kernels.link import Program

BODY: Any = None  # swapped for the lane function
LANES = 256 if INTERPRETED else 32  # one warp, so that `any_lane` is a vote within it


def launch(program: Program, state: Any, count: int, device: torch.device) -> None:
    start(Program(_each_lane, (("BODY", program.entry), *program.swaps)), -(-count // LANES), device, state, count)


def _each_lane(state: Any, count: int) -> None:
    lane = tl.program_id(0).to(tl.int64) * LANES + tl.arange(0, LANES)
    if not INTERPRETED:
        state = _as_values(state)
    BODY(state, lane, lane < count)


@tl.core.builtin
def _as_values(state: Any, _semantic: Any = None) -> Any:
    """Triton makes a constant of any argument that is 1, and version 3.6 loses those in nested tuples."""
    if not isinstance(state, tl.tuple):
        return _semantic.to_tensor(state)
    values = [_as_values(value, _semantic=_semantic) for value in state]
    return tl.tuple(values, tl.tuple_type([value.type for value in values], state.type.fields))
