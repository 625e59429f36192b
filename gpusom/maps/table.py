"""A user's samples, read a block at a time. Those of a memory-mapped array are never in memory together."""

import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from gpusom.errors import GpusomError
from gpusom.maps.arrays import as_floats, as_numbers

BLOCK = 1 << 23  # numbers that are read at a time


class Table:
    """[group, sample, feature], where one group serves all maps, or each map has its own.

    Values with one axis are samples of one feature, or one sample if the maps are known to have more `features`.
    """

    def __init__(self, values: Any, name: str, features: int | None = None) -> None:
        numbers = as_numbers(values, name)
        if numbers.ndim == 1:
            numbers = numbers[:, None] if features in (None, 1) else numbers[None]
        if numbers.ndim not in (2, 3) or numbers.shape[-1] == 0:
            raise GpusomError(f"{name} must have one to three axes, features last, not shape {tuple(numbers.shape)}")
        self.name = name
        self.values = numbers if numbers.ndim == 3 else numbers[None]
        self.groups: int = self.values.shape[0]
        self.samples: int = self.values.shape[1]
        self.features: int = self.values.shape[2]
        self._mapping = _mapping_of(numbers)
        if features not in (None, self.features):
            raise GpusomError(f"{name} has {self.features} features, but the maps have {features}")

    @property
    def is_on_disk(self) -> bool:
        """A file of one block is treated like any other array."""
        return self._mapping is not None and self.groups * self.samples * self.features > BLOCK

    @property
    def is_float32(self) -> bool:
        return self.values.dtype in (np.float32, torch.float32)

    def check_serves(self, maps: int) -> None:
        if self.groups not in (1, maps):
            raise GpusomError(f"{self.name} has samples for {self.groups} maps, but there are {maps}")

    def check_has_samples(self) -> None:
        if self.groups * self.samples == 0:
            raise GpusomError(f"{self.name} has no samples")

    def blocks(self, width: int = 0) -> Iterator[tuple[slice, torch.Tensor]]:
        """Each stretch of rows, and its values as floats. `width` is how many numbers the caller makes of a row."""
        for rows in self._stretches(width):
            yield rows, as_floats(self.values[:, rows])

    def pick(self, rows: np.ndarray) -> torch.Tensor:
        """The values in these rows, which are in rising order."""
        picked = []
        for stretch in self._stretches():
            first, last = rows.searchsorted([stretch.start, stretch.stop])
            picked.append(as_floats(self.values[:, rows[first:last]]))
        return torch.cat(picked, 1)

    def _stretches(self, width: int = 0) -> Iterator[slice]:
        is_on_gpu = isinstance(self.values, torch.Tensor) and self.values.is_cuda
        step = max(1, BLOCK * (16 if is_on_gpu else 1) // max(width, self.groups * self.features, 1))
        for first in range(0, self.samples, step):
            yield slice(first, min(first + step, self.samples))
            self._let_go()

    def _let_go(self) -> None:
        """Pages that were read count as the process's memory until it hands them back. Windows does that itself."""
        if self.is_on_disk and self._mapping.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):  # "c" would lose its edits
            self._mapping.base.madvise(mmap.MADV_DONTNEED)


def _mapping_of(values: Any) -> Any:
    """The `np.memmap` of which these values are a view, or None."""
    while isinstance(values, np.ndarray):
        if isinstance(values, np.memmap) and isinstance(values.base, mmap.mmap):
            return values
        values = values.base
    return None
