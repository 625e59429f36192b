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
    "geometric": lambda start, end, progress: start * (end / start) ** progress,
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
        progress = np.arange(first, last)[:, None] / max(self.steps - 1, 1)
        sigma, rate = self.sigma.at(progress), self.rate.at(progress)
        # Four times the squared gaps.
        across, down = np.arange(2 * lattice.cols) ** 2, lattice.row_weight * np.arange(lattice.rows) ** 2
        if self.bubble:
            # Each row's reach in half columns. The margin absorbs rounding in a whole-number radius.
            spare = 4 * sigma**2 * (1 + 1e-12) - down
            tables = [np.sqrt(across) + 0 * sigma, np.where(spare < 0, -1, np.floor(np.sqrt(abs(spare))))]
        else:
            tables = [np.exp(across / (-8 * sigma**2)), rate * np.exp(down / (-8 * sigma**2))]
            tables = [np.where(table < NEGLIGIBLE, 0, table) for table in tables]
        a, d, r = (torch.from_numpy(t.astype(np.float32)).to(device) for t in (*tables, rate[:, 0]))
        return Pull(a, d, r, first, self.bubble)
