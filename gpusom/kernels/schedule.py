"""How far each node moves at each step of training, as small tables that all engines share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from gpusom.kernels.lattice import Lattice

SHAPES: dict[str, Callable[[float, float, np.ndarray], np.ndarray]] = {
    "linear": lambda start, end, progress: start + (end - start) * progress,
    "geometric": lambda start, end, progress: start * np.exp(np.log(end / start) * progress),
    "inverse": lambda start, end, progress: start / (1 + (start / end - 1) * progress),
}
NEGLIGIBLE = 1e-12  # smaller factors become 0, as their products would be denormal and stall a CPU


@dataclass(frozen=True)
class Decay:
    start: float
    end: float
    shape: str

    def at(self, progress: np.ndarray) -> np.ndarray:
        return SHAPES[self.shape](self.start, self.end, progress)


class Pull(NamedTuple):
    """A node's step size is `across * down`, or for a bubble `rate` if `across <= down`, else 0."""

    across: torch.Tensor  # [step, gap to the BMU in half columns]
    down: torch.Tensor  # [step, gap to the BMU in rows]
    rate: torch.Tensor  # [step]
    first: int  # the number of the first step here
    bubble: bool


@dataclass(frozen=True)
class Schedule:
    steps: int
    sigma: Decay
    rate: Decay
    bubble: bool

    @lru_cache(maxsize=2)  # noqa: B019 (newcomers train on one schedule again and again)
    def pull(self, lattice: Lattice, first: int, last: int, device: torch.device) -> Pull:
        """The tables for steps `first` to `last - 1`."""
        progress = (np.arange(first, last) / max(self.steps - 1, 1)).clip(max=1)
        sigma = self.sigma.at(progress)
        rate = self.rate.at(progress)
        across = lattice.across(np.arange(2 * lattice.cols))
        down = lattice.down(np.arange(lattice.rows))
        if self.bubble:
            # Each row's reach in half columns. The margin absorbs rounding in a whole-number radius.
            spare = 4 * sigma[:, None] ** 2 * (1 + 1e-12) - lattice.row_weight * down**2
            tables = [across + 0 * spare[:, :1], np.where(spare < 0, -1, np.floor(np.sqrt(abs(spare))))]
        else:
            tables = [_bell(-0.125 / sigma**2, 1, across), _bell(-0.125 * lattice.row_weight / sigma**2, rate, down)]
        a, d, r = (torch.from_numpy(np.ascontiguousarray(t, np.float32)).to(device) for t in (*tables, rate))
        return Pull(a, d, r, first, self.bubble)


def _bell(slope: np.ndarray, height: np.ndarray | float, gaps: np.ndarray) -> np.ndarray:
    """[step, gap]: height * exp(slope * gap²). One gap follows from the last by two products, which beats exp."""
    table = np.empty((gaps.max() + 1, len(slope)), np.float32)
    ratio = np.exp(np.maximum(slope, -100))
    value = height + 0 * slope
    square = ratio**2
    for row in table:
        row[:] = value
        value *= ratio
        ratio *= square
    table *= table >= NEGLIGIBLE
    return (table if len(table) == len(gaps) else table[gaps]).T
