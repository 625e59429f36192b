"""How many float32 multiply-adds a second the hardware can do."""

from typing import Any

import numpy as np
import torch

from gpusom.bench.benchmark import Contender, timed
from gpusom.kernels.cpu.compiler import compiled
from gpusom.kernels.cpu.simd import fma, lowest, splat, widest, with_lanes
from gpusom.kernels.cpu.threads import spread, thread_count
from gpusom.kernels.engine import Engine
from gpusom.kernels.link import Program

LONGEST_SIDE = 8192  # of a GPU's matrices
LONG_ENOUGH = 0.02  # seconds for one product
ROUNDS = 1 << 24  # for each of a CPU's threads


def arithmetic_limit(engine: Engine) -> float:
    """A GPU's is that of a large matrix product. On a CPU, those may leave half of each register empty."""
    if engine.device.type != "cpu":
        job = _large_product(engine)
    else:
        kernel = compiled(Program(_multiply_add, with_lanes(widest())))
        rounds = ROUNDS * thread_count()
        job = Contender("loop", lambda _: spread(kernel, rounds), 12 * widest() * rounds)
    return job.amount / min(timed(job, engine)[0] for _ in range(5))


def _large_product(engine: Engine, side: int = 1024) -> Contender:
    matrix = torch.rand(side, side, device=engine.device)
    job = Contender("product", lambda _: matrix @ matrix, side**3)
    if side < LONGEST_SIDE and min(timed(job, engine)[0] for _ in range(2)) < LONG_ENOUGH:
        return _large_product(engine, 2 * side)
    return job


def _multiply_add(start: int, stop: int) -> float:
    """Twelve sums that do not wait for each other."""
    a = _four(start)
    b = _four(start + 4)
    c = _four(start + 8)
    factor = splat(np.float32(1) / np.float32(stop + 2))
    for _ in range(start, stop):
        a = _step(a, factor)
        b = _step(b, factor)
        c = _step(c, factor)
    return _total(a) + _total(b) + _total(c)


def _four(first: int) -> Any:
    return splat(first), splat(first + 1), splat(first + 2), splat(first + 3)


def _step(x: Any, factor: Any) -> Any:
    return fma(x[0], factor, factor), fma(x[1], factor, factor), fma(x[2], factor, factor), fma(x[3], factor, factor)


def _total(x: Any) -> float:
    return lowest(x[0] + x[1] + x[2] + x[3])
