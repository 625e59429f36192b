"""Train the maps of a `SOM` that share their settings, in stages between which errors can be measured."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from gpusom.errors import GpusomError
from gpusom.kernels.compiler.primitives import shift_right
from gpusom.kernels.engine import Engine, Progress
from gpusom.kernels.samples import Source
from gpusom.kernels.streams import Purpose, mix, stream
from gpusom.maps.arrays import of_maps
from gpusom.maps.batch import sigmas_of, train_epoch
from gpusom.maps.dataset import Dataset, Part, Which
from gpusom.maps.defaults import epoch_sizes
from gpusom.maps.starts import source_of, start_from
from gpusom.maps.table import BLOCK
from gpusom.maps.training import lattice_of, schedule_of
from gpusom.settings import Map

START_SAMPLES = 100_000  # of weighted data, or data on disk, for a start at samples or on the main plane
POOL_EPOCHS = 4  # the epochs that see only some samples take turns on a pool of this many times the largest
MOST_POOLED = 1 << 25  # numbers, unless one epoch needs more


@dataclass(frozen=True)
class Trainer:
    settings: Map
    data: Dataset
    which: Which  # the maps, each as often as it is tried
    engine: Engine
    advance: Progress

    def start(self, keys: torch.Tensor) -> torch.Tensor:
        """[map, node, feature]"""
        self.data.extent().check_has_values()
        if self.settings.start == "random":
            samples = self.data.corners()
        elif self.data.table.is_on_disk or self.data.weight is not None:
            samples = self.data.draw(START_SAMPLES).samples
        else:
            samples = self.data.whole.samples
        lattice = lattice_of(self.settings)
        nodes = start_from(of_maps(samples, self.which), self.settings.start, lattice, keys, self.engine)
        return self.data.space.normalised(nodes)

    def in_batch(self, nodes: torch.Tensor, stages: int, sampled: bool) -> Iterator[float]:
        """In place. Gives its progress after each stage. If `sampled`, early epochs see only some samples."""
        samples = self.data.samples
        sizes = epoch_sizes(self.settings, samples) if sampled else np.full(self.settings.epochs, samples)
        turns = self._turns(sizes[sizes < samples])
        ends = _edges(self.settings.epochs, stages)
        total = sizes.sum()
        for epoch, (sigma, size) in enumerate(zip(sigmas_of(self.settings), sizes, strict=True), 1):
            parts = self.data.parts(self.which, len(nodes)) if size == samples else iter([next(turns)])
            train_epoch(nodes, self._counted(parts, total), sigma, self.settings, self.engine)
            nodes.copy_(self.data.space.normalised(nodes))
            if epoch in ends:
                yield epoch / self.settings.epochs

    def online(self, nodes: torch.Tensor, keys: torch.Tensor, stages: int, shuffled: bool) -> Iterator[float]:
        """In place. Gives its progress after each stage. If `shuffled`, a cycle has an order of its own."""
        in_order = self.settings.order == "cycle"
        if in_order and self.data.weight is not None:
            raise GpusomError("sample_weight needs order='random', or training='batch'")
        if in_order and 0 < self.settings.steps < self.data.samples:
            unseen = self.data.samples - self.settings.steps
            warnings.warn(f"order='cycle' ends before the last {unseen:,} samples: leave `steps` out", stacklevel=5)
        samples = of_maps(self.data.whole.samples, self.which)
        if in_order and shuffled:
            samples = _shuffled(samples)
        source = source_of(samples, keys, in_order)
        for first, last in pairwise(_edges(self.settings.steps, stages)):
            if self.data.weight is None:
                self._take_steps(nodes, source, self.data.whole.missing, range(first, last), self.settings.steps)
            else:
                self._draw_by_weight(nodes, samples, keys, range(first, last))
            yield last / self.settings.steps

    def stream(self, nodes: torch.Tensor, first: int) -> None:
        """In place: a step for each sample, from number `first` on."""
        for part in self.data.parts(self.which, 1):
            self._take_in_order(nodes, part, first, self.data.samples)
            first += part.samples.shape[1]

    def _take_in_order(self, nodes: torch.Tensor, part: Part, first: int, total: int) -> None:
        count = part.samples.shape[1]
        keys = torch.zeros(len(nodes), dtype=torch.int64)
        source = source_of(part.samples.roll(first % count, 1), keys, in_order=True)  # step t reads row t % count
        self._take_steps(nodes, source, part.missing, range(first, first + count), total)

    def _take_steps(self, nodes: torch.Tensor, source: Source, missing: bool, steps: range, total: int) -> None:
        """They are part of work that has `total` steps."""

        def advance(fraction: float) -> None:
            self.advance(fraction * len(steps) / total)

        lattice = lattice_of(self.settings)
        self.engine.train(nodes, source, lattice, schedule_of(self.settings), missing, advance, steps)

    def _draw_by_weight(self, nodes: torch.Tensor, samples: torch.Tensor, keys: torch.Tensor, steps: range) -> None:
        """Kernels draw all rows alike, so weighted samples are drawn ahead of them."""
        stretch = max(1, BLOCK // (len(nodes) * max(8, self.data.features)))
        for first in steps[::stretch]:
            draws = mix(keys[:, None], torch.arange(first, min(first + stretch, steps.stop)))
            rows = self.data.rows_at(shift_right(draws, 11).numpy() / 2**53)
            drawn = samples.take_along_dim(torch.from_numpy(rows).to(samples.device)[..., None], 1)
            self._take_in_order(nodes, Part(drawn, self.data.whole.missing), first, self.settings.steps)

    def _turns(self, sizes: np.ndarray) -> Iterator[Part]:
        """So many samples for each epoch, from a pool that is read once."""
        largest = int(sizes.max())
        pool = self.data.draw(max(largest, min(POOL_EPOCHS * largest, MOST_POOLED // self.data.features)))
        samples = _shuffled(of_maps(pool.samples, self.which))
        first = 0
        for size in sizes:
            rows = torch.arange(first, first + size, device=samples.device) % samples.shape[1]
            yield Part(samples.index_select(1, rows), pool.missing)
            first += size

    def _counted(self, parts: Iterator[Part], total: int) -> Iterator[Part]:
        for part in parts:
            yield part
            self.advance(part.samples.shape[1] / total)


def _edges(length: int, stages: int) -> list[int]:
    """Of stages that are equally long, and none of them empty."""
    stages = max(1, min(stages, length))
    return sorted({length * stage // stages for stage in range(stages + 1)})


def _shuffled(samples: torch.Tensor) -> torch.Tensor:
    """[group, sample, feature], in an order that depends only on their number."""
    order = stream(0, Purpose.TRAINING, torch.arange(samples.shape[1])).numpy().argsort()
    return samples.index_select(1, torch.from_numpy(order).to(samples.device))
