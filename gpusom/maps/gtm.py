"""A batch of generative topographic maps."""

import math
from typing import Any, Self

import torch

from gpusom.errors import GpusomError
from gpusom.kernels import memory
from gpusom.kernels.devices import widen
from gpusom.maps.arrays import as_floats, of_maps
from gpusom.maps.base import Maps
from gpusom.maps.generative import fit_gtm

BLOCK = 1 << 16  # numbers in a temporary on a CPU


class GTM(Maps):
    """As `SOM`, with the settings `epochs`, `basis`, `basis_width` and `penalty`.

    All nodes have the same noise, so the BMU is also the node of highest responsibility.
    """

    kind = "gtm"
    _kept = "_weights", "variance", "objective"
    variance: torch.Tensor | None = None  # [map] float64 on the CPU, like `objective`: of the noise around a node
    objective: torch.Tensor | None = None  # [map, epoch + 1]: the penalised log-likelihood per sample

    def fit(self, data: Any) -> Self:
        """Fit by EM to [sample, feature] or [map, sample, feature]. Nothing in it is random."""
        if self.metric != "euclidean":
            raise GpusomError(f"a GTM takes no metric={self.metric!r}: use a SOM")
        with self._all_or_nothing():
            dataset = self._dataset(data)
            table, missing, _ = dataset.whole
            if missing:
                raise GpusomError("a GTM takes no missing values: fill them in, or use a SOM")
            weights = table.new_empty(self.maps, self.lattice.nodes, table.shape[2])
            variance = torch.empty(self.maps, dtype=torch.float64)
            objective = variance.new_full((self.maps, max(own.epochs for own in self._settings) + 1), torch.nan)
            for settings, which in self._groups():
                weights[which], variance[which], objective[which, : settings.epochs + 1] = fit_gtm(
                    of_maps(table, which), settings, self.engine
                )
            self._weights = dataset.space.weights(weights)
            self.variance = variance
            self.objective = objective
        return self

    def responsibilities(self, x: Any) -> torch.Tensor:
        """[map, sample, node]: the chance that each node gave rise to each sample."""
        queries, variance = self._given(x)
        centres = widen(self._nodes())
        variance = variance.to(centres.device)
        chances = memory.empty((self.maps, queries.shape[1], self.lattice.nodes), torch.float32, queries.device)
        step = max(64, (BLOCK << 8 * centres.is_cuda) // centres[..., 0].numel())
        for some, out in zip(queries.split(step, 1), chances.split(step, 1), strict=True):
            out.copy_(torch.cdist(widen(some), centres).square_().div_(-2 * variance[:, None, None]).softmax(2).float())
        return chances

    def log_likelihood(self, x: Any) -> torch.Tensor:
        """[map]: its mean over the samples."""
        queries, variance = self._given(x)
        evidence = self.engine.expect(self._nodes(), queries, 1 / variance)[1] / queries.shape[1]
        return evidence - math.log(self.lattice.nodes) - queries.shape[2] / 2 * (2 * math.pi * variance).log()

    def _given(self, x: Any) -> tuple[torch.Tensor, torch.Tensor]:
        queries, missing = self._space().samples(as_floats(self._table(x).values), "x")
        if self.variance is None or missing:
            raise GpusomError("densities need a fitted GTM, and samples without missing values")
        return queries, self.variance
