"""An open set of words or agents, and their codes."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.kernels.channels import signs
from gpusom.kernels.devices import widen
from gpusom.maps.arrays import as_objects

ALL = slice(None)


class Symbols:
    def __init__(self, what: str, width: int, maps: int, device: torch.device) -> None:
        self.what = what
        self.width = width
        self.device = device
        self.places: dict[Hashable, int] = {}
        self.codes = torch.zeros(0, width, dtype=torch.float32, device=device)  # [symbol, width]
        self.known = torch.zeros(maps, 0, dtype=torch.bool, device=device)  # [map, symbol]

    def add(self, names: list[Hashable], numbers: torch.Tensor | None = None) -> None:
        """New symbols, whose codes follow from `numbers`; by default, from the order of their arrival."""
        numbers = torch.arange(len(self.places), len(self.places) + len(names)) if numbers is None else numbers
        self.places |= {name: len(self.places) + k for k, name in enumerate(names)}
        codes = signs(numbers.cpu(), self.width).float() * self.width**-0.5
        self.codes = torch.cat([self.codes, codes.to(self.device)])
        self.known = torch.cat([self.known, self.known.new_zeros(len(self.known), len(names))], 1)

    def find(self, names: Any, learn: bool = False) -> torch.Tensor:
        """[1 or map, item] for one name, a list, or a list per map. None gives -1."""
        table = np.atleast_2d(as_objects(names))
        if table.ndim > 2 or len(table) not in (1, len(self.known)):
            raise GpusomError(f"{self.what}s must be one, a list, or a list for each of the {len(self.known)} maps")
        which, distinct = pd.factorize(table.ravel())
        if new := [name for name in distinct if name not in self.places]:
            if not learn:
                raise GpusomError(f"the {self.what} {new[0]!r} has never been met")
            self.add(new)
        places = np.array([*(self.places[name] for name in distinct), -1])
        return torch.from_numpy(places[which]).view(table.shape).to(self.device)

    def meet(self, places: torch.Tensor) -> None:
        met = torch.zeros(len(places), self.known.shape[1] + 1, dtype=torch.bool, device=self.device)
        self.known |= met.scatter_(1, places + 1, True)[:, 1:]

    def encode(self, places: torch.Tensor) -> torch.Tensor:
        """NaN for -1."""
        return torch.cat([self.codes, self.codes.new_full((1, self.width), torch.nan)])[places]

    def strengths(self, channel: torch.Tensor, some: torch.Tensor | slice = ALL) -> torch.Tensor:
        """[map, item, symbol] for channel [map, item, width]: about 1 for a symbol held purely, 0 if unknown."""
        # Whole numbers in float64 sum exactly, so no answer depends on the batch or the device.
        sums = (widen(channel) * 2**20).trunc() @ widen(self.codes[some]).sign().T
        return sums * widen(self.known[:, None, some]) / (2**20 * self.width**0.5)

    def strongest(self, channel: torch.Tensor) -> torch.Tensor:
        """[map, item]: -1 where no symbol reaches 1%."""
        return torch.nn.functional.pad(self.strengths(channel), (1, 0), value=0.01).argmax(2).to(self.device) - 1

    def names(self, places: torch.Tensor) -> np.ndarray:
        return np.fromiter([*self.places, None], object)[places.cpu().numpy()]
