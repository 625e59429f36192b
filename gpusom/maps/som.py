"""A batch of self-organizing maps."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.kernels.devices import Workload
from gpusom.kernels.engine import Progress
from gpusom.kernels.streams import Purpose
from gpusom.maps.arrays import of_maps
from gpusom.maps.base import Maps
from gpusom.maps.codebook import mean_over
from gpusom.maps.dataset import Dataset, Part
from gpusom.maps.defaults import chooses_length, epoch_sizes, som_defaults, steps_for
from gpusom.maps.table import BLOCK
from gpusom.maps.trainer import Trainer, start_nodes
from gpusom.maps.training import training_workload
from gpusom.maps.waiting import progress_bar
from gpusom.settings import Map
from gpusom.settings.fields import Spec

CURVE_SAMPLES = 10_000  # on which the errors during training are measured
CURVE_COLUMNS = ["progress", "quantization_error", "topographic_error"]


class SOM(Maps):
    __doc__ = Maps.__doc__
    kind = "som"
    _kept = "_weights", "_start", "_step", "_curves"
    _start: torch.Tensor | None = None  # given weights, which `fit` starts from
    _step: torch.Tensor | None = None  # [map]: how far along its schedule each is
    _curves: torch.Tensor | None = None  # [map, point, column] float64, padded with NaN

    @classmethod
    def from_weights(cls, weights: Any, rows: int, cols: int, **options: Any) -> Self:
        """Maps with a copy of these weights, [map, node, feature] or [node, feature]. `fit` starts from them."""
        self = super().from_weights(weights, rows, cols, **options)
        self._start = self._weights
        return self

    def fit(self, data: Any, sample_weight: Any = None, curves: int = 0) -> Self:
        """Train afresh on [sample, feature] or [map, sample, feature]. A NaN is left out of search and update.

        A sample of weight 2 counts as two. `curves` is how often to measure the errors on the way.
        """
        points = Spec(int, 0, "", 0, 10_000).check("curves", curves)
        with self._all_or_nothing():
            dataset = self._dataset(data, _features_of(self._start), sample_weight)
            nodes = self._begin(dataset, self._start)
            probe = dataset.draw(CURVE_SAMPLES) if points else None
            errors = torch.full((self.maps, points, len(CURVE_COLUMNS)), torch.nan, dtype=torch.float64)
            self._step = torch.zeros(self.maps, dtype=torch.int64)
            with progress_bar("Training", self.progress) as advance:
                for trainer in self._trainers(dataset, advance):
                    some = nodes[trainer.which]
                    for point, progress in enumerate(self._train(trainer, some, points)):
                        if probe:
                            errors[trainer.which, point] = self._errors(trainer, some, probe, progress)
                    nodes[trainer.which] = some
                    self._step[trainer.which] = trainer.settings.steps
            self._weights = dataset.space.weights(nodes)
            self._curves = errors if points else None
        return self

    def partial_fit(self, data: Any) -> Self:
        """One online step for each sample, in order, further along the schedule. Past `steps`, its last values hold."""
        with self._all_or_nothing():
            dataset = self._dataset(data, _features_of(self._weights), fresh=self._weights is None)
            nodes = self._begin(dataset, self._weights)
            step = torch.zeros(self.maps, dtype=torch.int64) if self._step is None else self._step.cpu()
            with progress_bar("Training", self.progress) as advance:
                for trainer in self._trainers(dataset, advance, streaming=True):
                    some = nodes[trainer.which]
                    trainer.stream(some, int(step[trainer.which][0]))
                    nodes[trainer.which] = some
            self._weights = dataset.space.weights(nodes)
            self._step = step + dataset.samples
        return self

    @property
    def curves(self) -> pd.DataFrame:
        """After `fit(data, curves=20)`: each map's errors, on up to 10,000 samples, as `progress` goes to 1."""
        if self._curves is None:
            raise GpusomError("no errors were measured during training: call fit(data, curves=20)")
        table = pd.DataFrame(self._curves.flatten(0, 1).numpy(), columns=CURVE_COLUMNS)
        table.insert(0, "map", np.arange(self.maps).repeat(self._curves.shape[1]))
        return table.dropna().reset_index(drop=True)

    def _defaults(self, shape: Map, given: Mapping[str, Any]) -> dict[str, Any]:
        return super()._defaults(shape, given) | som_defaults(shape, given)

    def _chooses_length(self, settings: Map) -> bool:
        return chooses_length(settings.training, self._options)

    def _for_samples(self, settings: Map, samples: int) -> Map:
        if settings.trains_online and self._chooses_length(settings):
            return settings.replace({"steps": steps_for(settings, samples)})
        return settings

    def _workload(self, features: int = 3, samples: int | None = None) -> Workload:
        settings = self._settings[0]
        if samples and self._chooses_length(settings):
            settings = self._for_samples(settings, samples)
            samples = int(epoch_sizes(settings, samples).sum() / max(1, settings.epochs))
        return training_workload(settings, self.maps, features, samples)

    def _trainers(self, dataset: Dataset, advance: Progress, streaming: bool = False) -> Iterator[Trainer]:
        for number, (settings, which) in enumerate(self._groups()):
            if not streaming:
                settings = self._for_samples(settings, dataset.samples)
            if number == 0 and not streaming:
                self.settings = settings
            share = len(which) / self.maps if isinstance(which, list) else 1
            yield Trainer(settings, dataset, which, self.engine, advance, share)

    def _begin(self, dataset: Dataset, given: torch.Tensor | None) -> torch.Tensor:
        """Fresh nodes to train."""
        if given is not None:
            return dataset.space.nodes(given).clone()
        shape = (self.maps, self.lattice.nodes, dataset.features)
        nodes = torch.empty(shape, dtype=torch.float32, device=self.engine.device)
        keys = self._keys(Purpose.START)
        for settings, which in self._groups():
            nodes[which] = start_nodes(dataset, which, settings, keys[which], self.engine)
        return nodes

    def _train(self, trainer: Trainer, nodes: torch.Tensor, stages: int) -> Iterator[float]:
        is_chosen = self._chooses_length(trainer.settings)
        if trainer.settings.trains_online:
            return trainer.online(nodes, self._keys(Purpose.TRAINING)[trainer.which], stages, shuffled=is_chosen)
        return trainer.in_batch(nodes, stages, sampled=is_chosen)

    def _errors(self, trainer: Trainer, nodes: torch.Tensor, probe: Part, progress: float) -> torch.Tensor:
        """[map, column]"""
        nodes = trainer.data.space.normalised(nodes)
        samples = of_maps(probe.samples, trainer.which)
        pieces = samples.split(max(1, BLOCK // (len(nodes) * samples.shape[2])), 1)
        blocks = [self._search(slice(None), nodes, piece.contiguous(), probe.missing) for piece in pieces]
        quantization = mean_over(blocks, self._distance_to_bmu)
        topographic = mean_over(blocks, self._is_torn)
        return torch.stack([torch.full_like(quantization, progress), quantization, topographic], 1)


def _features_of(weights: torch.Tensor | None) -> int | None:
    return None if weights is None else weights.shape[2]
