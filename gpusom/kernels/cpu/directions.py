"""Give vectors length 1 on the CPU, in one pass. Among such vectors, the nearest is the one of greatest cosine."""

from functools import partial
from typing import Any

import numpy as np
import torch

from gpusom.kernels import memory
from gpusom.kernels.cpu.compiler import as_arrays, compiled
from gpusom.kernels.cpu.distance import feature_count, specialised
from gpusom.kernels.cpu.threads import spread
from gpusom.kernels.link import Program

WORTH_A_THREAD = 1 << 18  # numbers


def directions(values: torch.Tensor) -> tuple[torch.Tensor, bool]:
    """Each row of [..., feature] over its length, and whether any is all 0. Such a row becomes NaN."""
    features = values.shape[-1]
    out = memory.empty(tuple(values.shape), values.dtype, values.device)
    any_zero = np.zeros(1, np.bool_)
    kernel = compiled(Program(_divide, specialised(features, False)))
    work = partial(kernel, as_arrays(values), as_arrays(out), any_zero, features)
    spread(work, values.numel() // features, -(-WORTH_A_THREAD // features))
    return out, bool(any_zero[0])


def _divide(values: Any, out: Any, any_zero: Any, width: int, start: int, stop: int) -> None:
    features = feature_count(width)
    zeros = 0
    for row in range(start, stop):
        squared_length = _squared_length(values, row * features, features)
        zeros += squared_length == 0
        factor = 1 / np.sqrt(squared_length)
        for feature in range(features):
            at = np.uint64(row * features + feature)
            out[at] = values[at] * factor
    if zeros:
        any_zero[0] = True


def _squared_length(values: Any, first: int, features: int) -> float:
    """Four sums in flight hide the latency of each."""
    a = b = c = d = 0.0
    for four in range(features // 4):
        a += _square(values, first + 4 * four)
        b += _square(values, first + 4 * four + 1)
        c += _square(values, first + 4 * four + 2)
        d += _square(values, first + 4 * four + 3)
    for feature in range(features // 4 * 4, features):
        a += _square(values, first + feature)
    return (a + b) + (c + d)


def _square(values: Any, at: int) -> float:
    value = np.float64(values[np.uint64(at)])
    return value * value
