"""The data that maps train on, as kernels take them."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from gpusom.kernels import cap, memory
from gpusom.kernels.streams import Purpose, stream, uniform
from gpusom.maps.arrays import as_floats, of_maps
from gpusom.maps.extent import Extent
from gpusom.maps.space import Space
from gpusom.maps.table import BLOCK, Table

PROBE_SAMPLES = 10_000

Which = list[int] | slice  # some maps of a batch


class Part(NamedTuple):
    samples: torch.Tensor  # [1 or map, sample, feature]
    missing: bool  # whether they hold NaNs
    weight: torch.Tensor | None = None  # [sample] float64 on the CPU

    def split(self, size: int) -> Iterator["Part"]:
        for first in range(0, self.samples.shape[1], size):
            rows = slice(first, first + size)
            weight = None if self.weight is None else self.weight[rows]
            yield Part(self.samples[:, rows].contiguous(), self.missing, weight)

    def of_maps(self, which: Which) -> "Part":
        return self._replace(samples=of_maps(self.samples, which))


class Dataset:
    """Data in memory are converted once, and those on disk each time that they are read."""

    def __init__(self, table: Table, space: Space, extent: Callable[[], Extent], weight: torch.Tensor | None) -> None:
        self.table = table
        self.space = space
        self.extent = extent  # is found once, if it is needed
        self.weight = weight
        self.samples = table.samples
        self.features = table.features

    @cached_property
    def whole(self) -> Part:
        groups = max(self.table.groups, self.space.copies)
        if self.table.is_on_disk:
            size = 4 * groups * self.samples * self.features
            cap.require(size, cap.HOST, "all of the data at once, which only a SOM with training='batch' does without")
        elif self.table.is_float32:  # these may need no copy
            return Part(*self.space.samples(as_floats(self.table.values), "data"), self.weight)
        samples = memory.empty((groups, self.samples, self.features), torch.float32, self.space.device)
        any_missing = False
        for rows, block in self.table.blocks():
            samples[:, rows], missing = self.space.samples(block, "data")
            any_missing |= missing
        return Part(samples, any_missing, self.weight)

    def parts(self, which: Which, maps: int) -> Iterator[Part]:
        """All samples of these maps, in order, and few enough at a time to hold each map's BMUs."""
        if self.table.is_on_disk:
            for rows, block in self.table.blocks(max(maps, self.space.copies * self.features)):
                weight = None if self.weight is None else self.weight[rows]
                yield Part(*self.space.samples(block, "data"), weight).of_maps(which)
        else:
            width = maps if self.weight is None else max(maps, self.features)
            yield from self.whole.of_maps(which).split(max(1024, BLOCK // width))

    @cached_property
    def probe(self) -> Part:
        """The samples on which the errors during training are measured."""
        return self.draw(PROBE_SAMPLES)

    def corners(self) -> torch.Tensor:
        """[1 or map, 2, feature]: the least and the greatest value of each feature."""
        return self.space.linear(torch.cat(self.extent(), 1), "data")[0]

    def rows_at(self, shares: np.ndarray) -> np.ndarray:
        """The rows that lie these shares of the way through the samples' total weight."""
        if self.weight is None:
            return (shares * self.samples).astype(np.int64).clip(max=self.samples - 1)
        ends = self._cumulative_weight
        return ends.searchsorted((shares * ends[-1]).clip(max=np.nextafter(ends[-1], 0)), "right")

    @cached_property
    def _cumulative_weight(self) -> np.ndarray:
        return np.cumsum(np.asarray(self.weight))

    def draw(self, count: int) -> Part:
        """Samples that stand for all: one from each of `count` stretches of equal weight, whatever the seed."""
        if self.weight is None:
            count = min(count, self.samples)
        shares = (np.arange(count) + uniform(stream(0, Purpose.HOLDOUT), count).numpy()) / count
        return Part(*self.space.samples(self.table.pick(self.rows_at(shares)), "data"))
