"""What every kind of map can do once it has weights."""

from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.io.files import AnyPath
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.kernels.lattice import nearby
from gpusom.maps.arrays import as_batch, as_objects, as_queries
from gpusom.maps.stored import check_stored
from gpusom.maps.training import lattice_of, scales_of, training_workload
from gpusom.settings import Experiment, Map
from gpusom.settings.fields import Spec

BLOCK = 1 << 22  # numbers in the largest temporary of a measure
SHARED = ("topology", "torus")  # settings that all maps of a batch have in common


class Block(NamedTuple):
    """Some samples, and what a search found for them."""

    weights: torch.Tensor  # [map, node, feature], scaled
    samples: torch.Tensor  # [1 or map, sample, feature], scaled
    best: torch.Tensor  # [map, sample]: their BMUs
    seen: torch.Tensor  # [1 or map, sample]: false where every value is missing, so that all nodes tie
    missing: bool  # whether any sample has a NaN


class Maps:
    """`maps` maps of one shape, which train together.

    `settings` are any further `map.*` settings, such as `topology="rect"` or `steps=50_000`. A list gives
    each map its own value. σ starts at a third of the longer side unless it is given.
    `feature_weights` multiply each feature's squared difference in every distance.
    """

    kind: ClassVar[str]
    _kept: ClassVar[tuple[str, ...]] = ("_weights",)  # the tensors that `save` writes

    def __init__(
        self,
        rows: int = 12,
        cols: int = 8,
        maps: int = 1,
        *,
        seed: int = 0,
        feature_weights: Any = None,
        device: str | torch.device = "auto",
        engine: str = "auto",
        **settings: Any,
    ) -> None:
        self.maps: int = Spec(int, 1, "", 1, 2**31 - 1).check("maps", maps)
        self.seed = Experiment(seed=seed).seed
        self._asked = device, engine
        shape = Map(kind=self.kind, rows=rows, cols=cols)
        lists = {name: list(values) for name, values in settings.items() if np.ndim(values)}
        for name, values in lists.items():
            if len(values) != self.maps or name in SHARED:
                raise GpusomError(
                    f"{name} needs one value" + f", or one for each of {self.maps} maps" * (name not in SHARED)
                )
        common = {"sigma_start": max(shape.rows / 3, shape.cols / 3, 1)} | settings
        each = [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)] or [{}]
        self._settings = [shape.replace(common | own) for own in each]
        self.settings = self._settings[0]
        self.lattice = lattice_of(self._settings[0])
        self.engine = choose_engine(device, engine, training_workload(self.settings, self.maps))
        self._options = {
            name: [own[name] for own in self._settings] if name in lists else self.settings[name] for name in settings
        }
        self.feature_weights = None if feature_weights is None else [float(weight) for weight in feature_weights]
        if self.feature_weights is not None and not (
            np.min(self.feature_weights) >= 0 < sum(self.feature_weights) < 1e12
        ):
            raise GpusomError("feature_weights must be finite, at least 0, and not all 0")
        self._weights: torch.Tensor | None = None
        self.feature_names: list[str] | None = None  # of the data frame that it was trained on

    @classmethod
    def from_weights(cls, weights: Any, rows: int, cols: int, **options: Any) -> Self:
        """Maps with a copy of these weights, [map, node, feature] or [node, feature]."""
        device = options.pop("device", weights.device if isinstance(weights, torch.Tensor) else "auto")
        given, _ = as_batch(weights, "weights", torch.device("cpu"))
        self = cls(rows, cols, len(given), device=device, **options)
        if given.shape[1] != self.lattice.nodes:
            raise GpusomError(f"weights has {given.shape[1]} nodes, but {rows} rows of {cols} make {rows * cols}")
        self._weights = given.to(self.engine.device, copy=True)
        return self

    @property
    def weights(self) -> torch.Tensor:
        """[map, node, feature]"""
        if self._weights is None:
            raise GpusomError("these maps have no weights yet: call fit, or make them with from_weights")
        return self._weights

    def bmu(self, x: Any) -> torch.Tensor:
        """[map, sample]: the nearest nodes, as `gpusom.bmu` finds them."""
        queries, missing = as_queries(self._aligned(x), "x", self.weights)
        return self.engine.search(self._scaled(self.weights), self._scaled(queries), missing=missing)

    def quantization_error(self, x: Any) -> torch.Tensor:
        """[map]: the mean distance from a sample to its BMU."""
        sums = torch.zeros(self.maps, dtype=torch.float64)
        counts = torch.zeros_like(sums)
        for block in self._blocks(x):
            gaps = block.weights.take_along_dim(block.best[..., None], 1) - block.samples
            distances = gaps.nan_to_num(0.0).norm(dim=2) * block.seen
            sums += distances.cpu().sum(1, dtype=torch.float64)
            counts += block.seen.sum(1).cpu()
        return self._mean(sums, counts)

    def topographic_error(self, x: Any) -> torch.Tensor:
        """[map]: the share of samples whose two nearest nodes are not adjacent."""
        errors = torch.zeros(self.maps, dtype=torch.float64)
        counts = torch.zeros_like(errors)
        for block in self._blocks(x):
            second = self.engine.search(block.weights, block.samples, skip=block.best, missing=block.missing)
            apart = self.lattice.distance(block.best.cpu().numpy(), second.cpu().numpy()) > 1
            errors += (torch.from_numpy(apart) & block.seen.cpu()).sum(1)
            counts += block.seen.sum(1).cpu()
        return self._mean(errors, counts)

    def u_matrix(self) -> torch.Tensor:
        """[map, row, col]: the mean distance from a node's weights to those of its adjacent nodes."""
        adjacent = torch.from_numpy(nearby(self.lattice, 1)[:, 1:]).to(self.engine.device)
        weights = self._scaled(self.weights)
        sums = torch.zeros_like(weights[..., 0])
        for other in adjacent.T:
            sums += (weights[:, other] - weights).norm(dim=2) * (other >= 0)
        return (sums / (adjacent >= 0).sum(1).clamp(min=1)).view(-1, self.lattice.rows, self.lattice.cols)

    def hits(self, x: Any) -> torch.Tensor:
        """[map, row, col]: how many samples have each node as their BMU."""
        hits = torch.zeros(self.maps, self.lattice.nodes, dtype=torch.int64, device=self.engine.device)
        for block in self._blocks(x):
            hits.scatter_add_(1, block.best, block.seen.long().expand_as(block.best))
        return hits.view(-1, self.lattice.rows, self.lattice.cols)

    def labels(self, x: Any, labels: Any) -> np.ndarray:
        """[map, node]: the commonest label among each node's samples, the earliest on a tie, or None."""
        node = torch.cat([block.best.where(block.seen, -1).cpu() for block in self._blocks(x)], 1).numpy()
        given = as_objects(labels)
        if given.shape not in (node.shape, node.shape[1:]):
            raise GpusomError(f"labels needs one for each of the {node.shape[1]} samples, not shape {given.shape}")
        which, names = pd.factorize(np.broadcast_to(given, node.shape).ravel())
        cell = (node + np.arange(self.maps)[:, None] * self.lattice.nodes).ravel()
        pairs, counts = np.unique((cell * len(names) + which)[(which >= 0) & (node.ravel() >= 0)], return_counts=True)
        cell, which = np.divmod(pairs[np.argsort(-counts, kind="stable")], max(1, len(names)))
        cells, first = np.unique(cell, return_index=True)
        found = np.full(self.maps * self.lattice.nodes, None)
        found[cells] = names[which[first]]
        return found.reshape(self.maps, -1)

    def save(self, path: AnyPath) -> None:
        """Write the settings and the weights to a safetensors file."""
        shape = {"rows": self.lattice.rows, "cols": self.lattice.cols, "maps": len(self.weights)}
        options = shape | {"seed": self.seed, "feature_weights": self.feature_weights} | self._options
        tensors = {name: tensor for name in self._kept if (tensor := getattr(self, name)) is not None}
        files.save_tensors(
            files.as_path(path, "path"),
            self.kind,
            {name.lstrip("_"): t for name, t in tensors.items()},
            {"options": options, "feature_names": self.feature_names},
        )

    @classmethod
    def load(cls, path: AnyPath, device: str = "auto", engine: str = "auto") -> Self:
        """Open a file that `save` wrote, on any `device` and `engine`."""
        path = files.as_path(path, "path")
        runner = choose_engine(device, engine)
        tensors, notes = files.load_tensors(path, cls.kind)
        with files.reading(path):
            self = cls(**notes["options"], device=runner.device, engine=runner.name)
            self.feature_names = notes["feature_names"]
            check_stored(tensors, self.maps, self.lattice.nodes, self.feature_names)
        for name in cls._kept:
            if name.lstrip("_") in tensors:
                tensor = tensors[name.lstrip("_")]
                setattr(self, name, tensor if tensor.dtype == torch.float64 else tensor.to(self.engine.device))
        return self

    def _data(self, data: Any, fresh: bool = True) -> tuple[torch.Tensor, bool]:
        """[1 or map, sample, feature], scaled; and whether it holds NaNs."""
        if fresh or self.feature_names is None:
            self.feature_names = list(map(str, data.columns)) if isinstance(data, pd.DataFrame) else None
        if self._weights is None and self._asked[0] == "auto":
            self.engine = self._engine_for(data)
        table, missing = as_batch(self._aligned(data), "data", self.engine.device, gaps=True)
        if table.numel() == 0:
            raise GpusomError("data has no samples")
        if len(table) not in (1, self.maps):
            raise GpusomError(f"data has samples for {len(table)} maps, but there are {self.maps}")
        return self._scaled(table), missing

    def _engine_for(self, data: Any) -> Engine:
        """Data that are on a GPU stay there."""
        if isinstance(data, torch.Tensor) and data.is_cuda and self._asked[1] != "numba":
            return choose_engine(data.device, self._asked[1])
        shape: tuple[int, ...] = getattr(data, "shape", ())
        if len(shape) < 2:
            return self.engine
        return choose_engine(*self._asked, training_workload(self.settings, self.maps, shape[-1], shape[-2]))

    def _aligned(self, x: Any) -> Any:
        """A data frame's columns, by name, in the order of training."""
        if (
            self.feature_names is None
            or not isinstance(x, pd.DataFrame)
            or list(map(str, x.columns)) == self.feature_names
        ):
            return x
        if missing := [name for name in self.feature_names if name not in map(str, x.columns)]:
            raise GpusomError(f"the maps were trained on a column {missing[0]!r}, which is not here")
        return x.rename(columns=str)[self.feature_names]

    def _groups(self, table: torch.Tensor) -> Iterator[tuple[Map, Any, torch.Tensor]]:
        """Each distinct setting, the maps that have it, and their data."""
        members: dict[Map, list[int]] = {}
        for number, settings in enumerate(self._settings):
            members.setdefault(settings, []).append(number)
        for settings, numbers in members.items():
            which = numbers if len(members) > 1 else slice(None)
            yield settings, which, table if len(table) == 1 else table[which]

    def _scaled(self, values: torch.Tensor, power: int = 1) -> torch.Tensor:
        if self.feature_weights is None:
            return values
        if len(self.feature_weights) != values.shape[2]:
            raise GpusomError(f"there are {len(self.feature_weights)} feature_weights for {values.shape[2]} features")
        return values * scales_of(torch.tensor(self.feature_weights).sqrt()).to(values.device) ** power

    def _blocks(self, x: Any) -> Iterator[Block]:
        queries, missing = as_queries(self._aligned(x), "x", self.weights)
        if queries.numel() == 0:
            raise GpusomError("x has no samples")
        weights = self._scaled(self.weights)
        counted = [feature for feature, weight in enumerate(self.feature_weights or ()) if weight] or slice(None)
        for samples in queries.split(max(1, BLOCK // (self.maps * queries.shape[2])), 1):
            samples = self._scaled(samples).contiguous()
            best = self.engine.search(weights, samples, missing=missing)
            if missing:
                seen = ~samples[..., counted].isnan().all(2)
            else:
                seen = samples.new_ones(1, samples.shape[1], dtype=torch.bool)
            yield Block(weights, samples, best, seen, missing)

    def _mean(self, sums: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
        if not counts.all():
            raise GpusomError("x has no sample with a value: all are missing")
        return (sums / counts).float().to(self.engine.device)
