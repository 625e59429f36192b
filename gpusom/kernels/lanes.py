"""The operations that let one function run as torch tensor operations, under Numba and under Triton.

A *lane function* is written for one lane, usually one run. Under torch a lane is an element of a
tensor, under Triton a GPU thread, and under Numba a scalar. Lanes cannot branch apart, so work is
switched off by a mask, by convention named `live`, and loops go on while `any_lane` needs them.

The definitions here are the torch ones. `link` swaps in another engine's.
"""

from typing import Any, TypeAlias

import torch

Lane: TypeAlias = Any  # a 64-bit integer per lane, or a float32 where that is stated
Mask: TypeAlias = Any  # a boolean per lane
Buffer: TypeAlias = Any  # a contiguous tensor, indexed as if flat


def where(mask: Mask, then: Lane, otherwise: Lane) -> Lane:
    return torch.where(mask, then, otherwise)


def any_lane(mask: Mask) -> bool:
    return bool(mask.any())


def shift_right(x: Lane, bits: Lane) -> Lane:
    """Logical shift by 1 to 63 bits."""
    return (x >> bits) & ~(-1 << (64 - bits))


def load(buffer: Buffer, index: Lane, live: Mask) -> Lane:
    """An integer, or 0 where the lane is off."""
    return buffer.view(-1).index_select(0, index * live).long() * live


def load_real(buffer: Buffer, index: Lane, live: Mask) -> Lane:
    """A float32, undefined where the lane is off."""
    return buffer.view(-1).index_select(0, index * live)


def store(buffer: Buffer, index: Lane, value: Lane, live: Mask) -> None:
    on = live.nonzero()[:, 0]
    buffer.view(-1)[index[on]] = value[on].to(buffer.dtype)


def prefetch(buffer: Buffer, index: Lane) -> None:
    """A hint that the element will be read soon. Only a CPU takes it."""


def real(x: Lane) -> Lane:
    """An integer as a float32."""
    return x.float()


def whole(x: Lane) -> Lane:
    """A float32 as an integer, rounded towards 0."""
    return x.long()


def ratio(above: Lane, below: Lane) -> Lane:
    """An integer that orders like above / below, for above >= 0 and below > 0; 0 when above is.

    It is the bit pattern of the float64 quotient, so equal fractions give equal integers.
    """
    return (widen(above) / widen(below)).view(torch.int64).to(above.device)


def widen(x: torch.Tensor) -> torch.Tensor:
    """As float64, which Apple's GPUs lack. Not a lane operation."""
    return (x.cpu() if x.is_mps else x).double()
