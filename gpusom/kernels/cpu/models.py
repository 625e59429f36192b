"""Compile a model for the CPU: its translation becomes LLVM code within a Numba kernel, and lanes go to threads."""

import hashlib
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np
import torch
from numba.core import cgutils, types
from numba.extending import intrinsic

from gpusom.kernels.compiler import ir
from gpusom.kernels.compiler.translation import Kernel, Target, Translation
from gpusom.kernels.cpu import simd
from gpusom.kernels.cpu.compiler import cached_kernel
from gpusom.kernels.cpu.emitter import Emitter
from gpusom.kernels.cpu.operations import INT, element_type
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.cpu.vectors import emit_parallel
from gpusom.kernels.memory import LINE


def _compile(translation: Translation) -> Kernel:
    def generate(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        arguments = context.make_array(signature.args[0])(context, builder, given[0]).data
        # Where parallel loops do most of the work, unrolling gains nothing, and takes a third of the time to compile.
        emitter = Emitter(builder, emit_parallel, unrolls=not translation.prefers_warp)
        for k, parameter in enumerate(translation.parameters):
            value = builder.load(builder.gep(arguments, [INT(k)]))
            if isinstance(parameter, ir.Buffer) and parameter.local:
                value = cgutils.alloca_once(builder, element_type(parameter), parameter.local)
                value.align = LINE
            elif isinstance(parameter, ir.Buffer):
                value = builder.inttoptr(value, element_type(parameter).as_pointer())
            emitter.values[parameter] = value
        with cgutils.for_range(builder, given[2], start=given[1]) as lanes:
            emitter.values[translation.lane] = lanes.index
            emitter.body(translation.body)
        return context.get_dummy_value()

    scope = {"__name__": __name__, "translated": intrinsic(lambda _, a, b, c: (types.none(a, b, c), generate))}
    digest = hashlib.sha256(repr((translation, simd.widest())).encode()).hexdigest()[:16]
    kernel = cached_kernel(FunctionType(_lanes.__code__, scope), f"{translation.name}_{digest}")

    def run(arguments: list[Any], lanes: int, device: torch.device) -> None:
        numbers = [each.data_ptr() if isinstance(each, torch.Tensor) else each for each in arguments]
        spread(partial(kernel, np.array(numbers, np.int64)), lanes)

    return run


def _lanes(arguments: np.ndarray, start: int, stop: int) -> None:
    """Numba compiles a copy of this, in whose scope `translated` writes the code."""
    translated(arguments, start, stop)  # type: ignore[name-defined]  # noqa: F821


TARGET = Target(_compile, on_cpu=True)
