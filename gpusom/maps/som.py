"""A batch of self-organizing maps."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import torch

from gpusom.errors import GpusomError
from gpusom.kernels import samples
from gpusom.kernels.engine import choose_engine
from gpusom.kernels.lattice import nearby
from gpusom.kernels.streams import Purpose, stream
from gpusom.maps.arrays import as_batch, as_queries
from gpusom.maps.training import lattice_of, random_start, schedule_of
from gpusom.settings import Experiment, Map
from gpusom.settings.fields import Spec

BLOCK = 1 << 22  # numbers in the largest temporary of a measure


class SOM:
    """`maps` maps of one shape, which train together.

    `settings` are any further `map.*` settings, such as `topology="rect"` or `steps=50_000`.
    σ starts at a third of the longer side unless it is given.
    """

    def __init__(
        self,
        rows: int = 12,
        cols: int = 8,
        maps: int = 1,
        *,
        seed: int = 0,
        device: str | torch.device = "auto",
        engine: str = "auto",
        **settings: Any,
    ) -> None:
        shape = Map(rows=rows, cols=cols)
        self.settings = shape.replace({"sigma_start": max(shape.rows / 3, shape.cols / 3, 1)} | settings)
        self.lattice = lattice_of(self.settings)
        self.maps: int = Spec(int, 1, "", 1, 2**31 - 1).check("maps", maps)
        self.seed = Experiment(seed=seed).seed
        self.engine = choose_engine(device, engine)
        self._start: torch.Tensor | None = None
        self._weights: torch.Tensor | None = None

    @classmethod
    def from_weights(cls, weights: Any, rows: int, cols: int, **options: Any) -> Self:
        """Maps with a copy of these weights, [map, node, feature] or [node, feature]. `fit` starts from them."""
        if isinstance(weights, torch.Tensor):
            options.setdefault("device", weights.device)
        som = cls(rows, cols, **options)
        start, _ = as_batch(weights, "weights", som.engine.device)
        if start.shape[1] != som.lattice.nodes:
            raise GpusomError(f"weights has {start.shape[1]} nodes, but {rows} rows of {cols} make {rows * cols}")
        som.maps, som._start = len(start), start.clone()
        som._weights = som._start
        return som

    @property
    def weights(self) -> torch.Tensor:
        """[map, node, feature]"""
        if self._weights is None:
            raise GpusomError("this SOM has no weights yet: call fit, or make it with from_weights")
        return self._weights

    def fit(self, data: Any) -> Self:
        """Train online on rows drawn from data, [sample, feature] or [map, sample, feature].

        A map starts at random within the range of its data. A NaN is left out of search and update.
        """
        table, _ = as_batch(data, "data", self.engine.device, gaps=True)
        if table.numel() == 0:
            raise GpusomError("data has no samples")
        keys = [stream(self.seed, purpose, torch.arange(self.maps)) for purpose in (Purpose.START, Purpose.TRAINING)]
        if self._start is None:
            weights = random_start(keys[0], self.lattice.nodes, table.shape[2], self.engine)
        else:
            weights = self._start.clone()
        table, missing = as_queries(table, "data", weights)
        if self._start is None:
            low, high = _range(table, missing)
            weights.mul_(high - low).add_(low)
        first = torch.arange(len(table)) * table.shape[1]
        source = samples.source(table.flatten(0, 1), keys[1], first, table.shape[1])
        self.engine.train(weights, source, self.lattice, schedule_of(self.settings), missing)
        self._weights = weights
        return self

    def bmu(self, x: Any) -> torch.Tensor:
        """[map, sample]: the nearest nodes, as `gpusom.bmu` finds them."""
        queries, missing = as_queries(x, "x", self.weights)
        return self.engine.search(self.weights, queries, missing=missing)

    def quantization_error(self, x: Any) -> torch.Tensor:
        """[map]: the mean distance from a sample to its BMU."""
        sums, count = torch.zeros(self.maps, dtype=torch.float64), 0
        for queries, missing in self._blocks(x):
            best = self.engine.search(self.weights, queries, missing=missing)
            gaps = self.weights.take_along_dim(best[..., None], 1) - queries
            sums += gaps.nan_to_num(0.0).norm(dim=2).cpu().sum(1, dtype=torch.float64)
            count += queries.shape[1]
        return (sums / count).float().to(self.engine.device)

    def topographic_error(self, x: Any) -> torch.Tensor:
        """[map]: the share of samples whose two nearest nodes are not adjacent."""
        errors, count = np.zeros(self.maps), 0
        for queries, missing in self._blocks(x):
            best = self.engine.search(self.weights, queries, missing=missing)
            second = self.engine.search(self.weights, queries, skip=best, missing=missing)
            errors += (self.lattice.distance(best.cpu().numpy(), second.cpu().numpy()) > 1).sum(1)
            count += queries.shape[1]
        return torch.from_numpy(errors / count).float().to(self.engine.device)

    def u_matrix(self) -> torch.Tensor:
        """[map, row, col]: the mean distance from a node's weights to those of its adjacent nodes."""
        adjacent = torch.from_numpy(nearby(self.lattice, 1)[:, 1:]).to(self.engine.device)
        sums = torch.zeros_like(self.weights[..., 0])
        for other in adjacent.T:
            sums += (self.weights[:, other] - self.weights).norm(dim=2) * (other >= 0)
        return (sums / (adjacent >= 0).sum(1).clamp(min=1)).view(-1, self.lattice.rows, self.lattice.cols)

    def _blocks(self, x: Any) -> Iterator[tuple[torch.Tensor, bool]]:
        queries, missing = as_queries(x, "x", self.weights)
        if queries.numel() == 0:
            raise GpusomError("x has no samples")
        for block in queries.split(max(1, BLOCK // (self.maps * queries.shape[2])), 1):
            yield block.contiguous(), missing


def _range(table: torch.Tensor, missing: bool) -> tuple[torch.Tensor, torch.Tensor]:
    if not missing:
        return table.amin(1, keepdim=True), table.amax(1, keepdim=True)
    low, high = table.nan_to_num(torch.inf).amin(1, keepdim=True), table.nan_to_num(-torch.inf).amax(1, keepdim=True)
    if (low > high).any():
        raise GpusomError(f"feature {int((low > high).nonzero()[0, 2])} of the data has no values")
    return low, high
