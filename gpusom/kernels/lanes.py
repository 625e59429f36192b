"""The operations with which `samples.py` is written, so that each tuned map kernel can draw samples itself.

Under torch a lane is an element of a tensor, under Triton a GPU thread, and under Numba a scalar. A mask named `live`
switches lanes off. The definitions here are the torch ones, and `link` swaps in another engine's.
"""

from typing import Any

import torch

from gpusom.kernels.compiler.primitives import scaled, shift_right, wrapped

type Lane = Any  # a 64-bit integer per lane, or a float32 where that is stated
type Mask = Any  # a boolean per lane
type Buffer = Any  # a contiguous tensor, indexed as if flat


def where(mask: Mask, then: Lane, otherwise: Lane) -> Lane:
    return torch.where(mask, then, otherwise)


def load(buffer: Buffer, index: Lane, live: Mask) -> Lane:
    """An integer, or 0 where the lane is off."""
    return buffer.view(-1).index_select(0, index * live).long() * live


def load_real(buffer: Buffer, index: Lane, live: Mask) -> Lane:
    """A float32, undefined where the lane is off."""
    return buffer.view(-1).index_select(0, index * live)


def store(buffer: Buffer, index: Lane, value: Lane, live: Mask) -> None:
    on = live.nonzero()[:, 0]
    buffer.view(-1)[index[on]] = value[on].to(buffer.dtype)


def real(x: Lane) -> Lane:
    """An integer as a float32."""
    return x.float()


OPERATIONS = where, load, load_real, store, real, scaled, shift_right, wrapped
