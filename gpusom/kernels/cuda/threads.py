"""Run a lane function on a GPU: a lane is a thread."""

from functools import cache
from typing import Any
from unittest import mock

import torch
import triton
import triton.language as tl
from triton._C.libtriton import passes
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

from gpusom.kernels.cuda.compiler import OPTIONS, compiled
from gpusom.kernels.link import Program

BODY: Any = None  # swapped for the lane function
LANES = 32  # one warp, so that `any_lane` is a vote within it


def launch(program: Program, state: Any, count: int, device: torch.device) -> None:
    with torch.cuda.device(device):
        kernel = _kernel(program, _types_of(state), triton.runtime.driver.active.get_current_device())
        kernel[-(-count // LANES), 1, 1](state, count)


def _types_of(state: Any) -> Any:
    """Left to itself, Triton compiles anew for an integer that is 1, large or a multiple of 16, and for alignments."""
    if isinstance(state, tuple):
        return type(state)(*map(_types_of, state))
    return mangle_type(state) if isinstance(state, torch.Tensor) else "i64"


@cache
def _kernel(program: Program, types: Any, device: int) -> Any:
    function = compiled(Program(_each_lane, (("BODY", program.entry), *program.swaps)))
    function._repr = lambda _: program.entry.__name__  # as profilers show it
    # Coalescing takes nine tenths of the compiler's time, and has nothing to do where a lane is a thread.
    with mock.patch.object(passes.ttgpuir, "add_coalesce", lambda _: None):
        return triton.compile(ASTSource(function, {"state": types, "count": "i64"}), options=OPTIONS | {"num_warps": 1})


def _each_lane(state: Any, count: int) -> None:
    lane = tl.program_id(0).to(tl.int64) * LANES + tl.arange(0, LANES)
    BODY(state, lane, lane < count)
