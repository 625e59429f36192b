"""Compile programs with Triton, and start them."""

from functools import cache
from typing import Any, TypeAliasType

import torch
import triton
import triton.language as tl

from gpusom.kernels.link import Program, link

OPTIONS = {"enable_fp_fusion": False}  # fusing a multiply with an add would round differently from the CPU


@triton.jit
def where(mask: tl.tensor, then: tl.tensor, otherwise: tl.tensor) -> tl.tensor:
    return tl.where(mask, then, otherwise)


@triton.jit
def wrapped(x: tl.tensor) -> tl.tensor:
    return x


@triton.jit
def scaled(bits: tl.tensor, n: tl.tensor) -> tl.tensor:
    return tl.umulhi(bits.to(tl.uint64), n.to(tl.uint64)).to(tl.int64)


@triton.jit
def shift_right(x: tl.tensor, bits: tl.tensor) -> tl.tensor:
    return (x.to(tl.uint64) >> bits).to(tl.int64)


@triton.jit
def load(buffer: tl.tensor, index: tl.tensor, live: tl.tensor) -> tl.tensor:
    return tl.load(buffer + index, live, 0).to(tl.int64)


@triton.jit
def load_real(buffer: tl.tensor, index: tl.tensor, live: tl.tensor) -> tl.tensor:
    return tl.load(buffer + index, live, 0.0)


@triton.jit
def store(buffer: tl.tensor, index: tl.tensor, value: tl.tensor, live: tl.tensor) -> None:
    tl.store(buffer + index, value.to(buffer.dtype.element_ty), live)


@triton.jit
def real(x: tl.tensor) -> tl.tensor:
    return x.to(tl.float32)


@cache
def compiled(program: Program) -> Any:
    """The program's entry as a kernel. Its arguments in capitals are fixed at compile time."""

    def jit(function: Any) -> Any:
        scope = function.__globals__
        aliases = [name for name, value in scope.items() if value is Any or isinstance(value, TypeAliasType)]
        scope |= dict.fromkeys(aliases, tl.tensor)  # Triton evaluates annotations
        names = function.__code__.co_varnames[: function.__code__.co_argcount]
        sizes = [name for name in names if function.__annotations__.get(name) is int and not name.isupper()]
        function.__annotations__ = {name: tl.constexpr for name in names if name.isupper()}
        return triton.jit(function, do_not_specialize=sizes)  # else a 1 or a multiple of 16 compiles anew

    return link(program, globals(), jit, tl.constexpr)


def start(program: Program, programs: int, device: torch.device, *arguments: Any, warps: int = 1) -> None:
    with torch.cuda.device(device):
        compiled(program)[(programs,)](*arguments, num_warps=warps, **OPTIONS)
