"""A batch of self-organizing maps."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.kernels.devices import Workload
from gpusom.kernels.engine import Progress
from gpusom.kernels.streams import Purpose, mix
from gpusom.maps.base import Maps
from gpusom.maps.codebook import mean_over
from gpusom.maps.dataset import Dataset, Part
from gpusom.maps.defaults import best_tries, chooses_length, epoch_sizes, som_defaults, steps_for, tries_for
from gpusom.maps.table import BLOCK
from gpusom.maps.trainer import Trainer
from gpusom.maps.training import training_workload
from gpusom.maps.waiting import progress_bar
from gpusom.settings import Map
from gpusom.settings.fields import Spec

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
        """Maps with a copy of these weights, which `fit` starts from.

        They are [map, node, feature], or for one map [node, feature] or [row, col, feature].
        """
        self = super().from_weights(weights, rows, cols, **options)
        self._start = self._weights
        return self

    def fit(self, data: Any, *, sample_weight: Any = None, curves: int = 0) -> Self:
        """Train afresh on [sample, feature] or [map, sample, feature]. A NaN is left out of search and update.

        A sample of weight 2 counts as two. `curves` is how often to measure the errors on the way.
        """
        points = Spec(int, 0, "", 0, 10_000).check("curves", curves)
        with self._all_or_nothing():
            dataset = self._dataset(data, _features_of(self._start), sample_weight)
            nodes = self._empty_nodes(dataset)
            errors = torch.empty(self.maps, points, len(CURVE_COLUMNS), dtype=torch.float64)
            self.settings = self._for_samples(self._settings[0], dataset.samples)
            self._step = torch.zeros(self.maps, dtype=torch.int64)
            for trainer in self._trainers(dataset):
                trainer = replace(trainer, settings=self._for_samples(trainer.settings, dataset.samples))
                nodes[trainer.which], errors[trainer.which] = self._best_of_tries(trainer, points)
                self._step[trainer.which] = trainer.settings.steps
            self._weights = dataset.space.weights(nodes)
            self._curves = errors if points else None
        return self

    def partial_fit(self, data: Any) -> Self:
        """One online step for each sample, in order, further along the schedule. Past `steps`, its last values hold."""
        with self._all_or_nothing():
            dataset = self._dataset(data, _features_of(self._weights), fresh=self._weights is None)
            nodes = self._empty_nodes(dataset)
            step = torch.zeros(self.maps, dtype=torch.int64) if self._step is None else self._step.cpu()
            for trainer in self._trainers(dataset):
                some = self._begin(trainer, self._weights, self._keys(Purpose.START)[trainer.which])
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

    def _empty_nodes(self, dataset: Dataset) -> torch.Tensor:
        shape = (self.maps, self.lattice.nodes, dataset.features)
        return torch.empty(shape, dtype=torch.float32, device=self.engine.device)

    def _trainers(self, dataset: Dataset) -> Iterator[Trainer]:
        """One for each distinct setting, under one progress bar."""
        with progress_bar("Training", self.progress) as advance:
            for settings, which in self._groups():
                share = len(which) / self.maps if isinstance(which, list) else 1
                yield Trainer(settings, dataset, which, self.engine, partial(_advance_by_share, advance, share))

    def _begin(self, trainer: Trainer, given: torch.Tensor | None, keys: torch.Tensor) -> torch.Tensor:
        """Fresh nodes to train."""
        if given is None:
            return trainer.start(keys)
        return trainer.data.space.of_maps(trainer.which).nodes(given[trainer.which]).clone()

    def _best_of_tries(self, trainer: Trainer, points: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The trained nodes of the trainer's maps, and their curves."""
        settings = trainer.settings
        keys = self._keys(Purpose.START)[trainer.which]
        may_retry = self._start is None and self._chooses_length(settings) and not settings.trains_online
        tries = tries_for(settings, trainer.data.samples, trainer.data.features) if may_retry else 1
        if tries == 1:
            return self._train(trainer, keys, points)
        trainer = replace(trainer, which=np.arange(self.maps)[trainer.which].repeat(tries).tolist())
        nodes, curves = self._train(trainer, mix(keys[:, None], torch.arange(tries)).flatten(), points)
        errors = self._errors(nodes, trainer.data.parts(trainer.which, len(nodes)))
        best = best_tries(*errors.T.unflatten(1, (-1, tries))) + tries * torch.arange(len(keys))
        return nodes[best], curves[best]

    def _train(self, trainer: Trainer, keys: torch.Tensor, points: int) -> tuple[torch.Tensor, torch.Tensor]:
        """From a start with these keys: the trained nodes, and their curves."""
        nodes = self._begin(trainer, self._start, keys)
        is_chosen = self._chooses_length(trainer.settings)
        if trainer.settings.trains_online:
            stages = trainer.online(nodes, self._keys(Purpose.TRAINING)[trainer.which], points, shuffled=is_chosen)
        else:
            stages = trainer.in_batch(nodes, points, sampled=is_chosen)
        curves = torch.full((len(nodes), points, len(CURVE_COLUMNS)), torch.nan, dtype=torch.float64)
        for point, progress in enumerate(stages):
            if points:
                curves[:, point, 0] = progress
                probe = trainer.data.probe.of_maps(trainer.which)
                curves[:, point, 1:] = self._errors(trainer.data.space.normalised(nodes), [probe])
        return nodes, curves

    def _errors(self, nodes: torch.Tensor, parts: Iterable[Part]) -> torch.Tensor:
        """[map, 2] of nodes in training: the quantization error, and the topographic one."""
        size = max(1, BLOCK // (2 * len(nodes) * nodes.shape[2]))
        blocks = [self._search(nodes, piece) for part in parts for piece in part.split(size)]
        return torch.stack([mean_over(blocks, self._distance_to_bmu), mean_over(blocks, self._is_torn)], 1)


def _advance_by_share(advance: Progress, share: float, fraction: float) -> None:
    advance(share * fraction)


def _features_of(weights: torch.Tensor | None) -> int | None:
    return None if weights is None else weights.shape[2]
