"""A batch of self-organizing maps."""

from typing import Any, Self

import torch

from gpusom.errors import GpusomError
from gpusom.kernels.streams import Purpose, stream
from gpusom.maps.base import Maps
from gpusom.maps.fitting import train_som
from gpusom.maps.starts import source_of, start_from
from gpusom.maps.training import schedule_of


class SOM(Maps):
    __doc__ = Maps.__doc__
    kind = "som"
    _kept = "_weights", "_start", "_step"
    _start: torch.Tensor | None = None  # given weights, which `fit` starts from
    _step: torch.Tensor | None = None  # [map]: how far along its schedule each is

    @classmethod
    def from_weights(cls, weights: Any, rows: int, cols: int, **options: Any) -> Self:
        """Maps with a copy of these weights, [map, node, feature] or [node, feature]. `fit` starts from them."""
        self = super().from_weights(weights, rows, cols, **options)
        self._start = self._weights
        return self

    def fit(self, data: Any) -> Self:
        """Train afresh on [sample, feature] or [map, sample, feature]. A NaN is left out of search and update."""
        table, missing = self._data(data)
        weights = self._begin(table, self._start)
        keys = stream(self.seed, Purpose.TRAINING, torch.arange(self.maps))
        for settings, which, own in self._groups(table):
            some = weights[which]
            train_som(some, own, settings, keys[which], self.engine, missing)
            weights[which] = some
        self._weights = self._scaled(weights, -1)
        self._step = torch.tensor([settings.steps for settings in self._settings]).expand(self.maps)
        return self

    def partial_fit(self, data: Any) -> Self:
        """One online step for each sample, in order, further along the schedule. Past `steps`, its last values hold."""
        table, missing = self._data(data, fresh=False)
        weights = self._begin(table, self._weights)
        steps = table.shape[1]
        step = torch.zeros(self.maps, dtype=torch.int64) if self._step is None else self._step.cpu()
        for settings, which, own in self._groups(table):
            some = weights[which]
            first = int(step[which][0])
            source = source_of(own.roll(first % steps, 1), step[which], in_order=True)  # step t reads row t % steps
            self.engine.train(
                some, source, self.lattice, schedule_of(settings), missing, steps=range(first, first + steps)
            )
            weights[which] = some
        self._weights = self._scaled(weights, -1)
        self._step = step + steps
        return self

    def _begin(self, table: torch.Tensor, given: torch.Tensor | None) -> torch.Tensor:
        """Fresh scaled weights to train."""
        if given is not None:
            if given.shape[2] != table.shape[2]:
                raise GpusomError(f"data has {table.shape[2]} features, but the maps have {given.shape[2]}")
            return self._scaled(given).clone()
        weights = table.new_empty(self.maps, self.lattice.nodes, table.shape[2])
        keys = stream(self.seed, Purpose.START, torch.arange(self.maps))
        for settings, which, own in self._groups(table):
            weights[which] = start_from(own, settings.start, self.lattice, keys[which], self.engine)
        return weights
