"""A batch of maps of any kind: its options, the way from data to its kernels, and its file."""

import copy
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.io import files
from gpusom.io.files import AnyPath
from gpusom.kernels.devices import Workload
from gpusom.kernels.engine import Engine, choose_engine
from gpusom.kernels.streams import Purpose, stream
from gpusom.maps import summary
from gpusom.maps.arrays import as_floats, as_numbers, as_sample_weight, of_maps
from gpusom.maps.codebook import Codebook
from gpusom.maps.columns import aligned, find, names_of
from gpusom.maps.dataset import Dataset, Which
from gpusom.maps.defaults import AS_IN_EXPERIMENTS
from gpusom.maps.extent import Extent, deviations_of, extent_of, moments_of, pooled
from gpusom.maps.space import METRIC, Space, origin_for, origin_of
from gpusom.maps.stored import check_stored
from gpusom.maps.table import Table
from gpusom.maps.training import lattice_of, training_workload
from gpusom.settings import Experiment, Map
from gpusom.settings.fields import Spec

SHARED = ("topology", "torus")  # settings that all maps of a batch have in common
LOPSIDED = 50  # times the median range of the features. One that is wider decides nearly every BMU.
MAP_NUMBER = Spec(int, 0, "", 0, 2**31 - 1)


class Maps(Codebook):
    """`maps` maps of one shape, which train together.

    `settings` are any further `map.*` settings, such as `topology="rect"` or `steps=50_000`. A list of those, or of
    seeds, gives each map its own value. σ starts at a third of the longer side unless it is given.
    `metric` is `"euclidean"` or `"cosine"`. In every distance, `scale=True` divides each feature by its standard
    deviation, and `feature_weights` multiply its squared difference. `progress` shows a bar on long work.
    """

    kind: ClassVar[str]
    _kept: ClassVar[tuple[str, ...]] = ("_weights",)  # the tensors of this kind that `save` writes, each [map, ...]
    _first_map = 0  # its number in the batch that it was taken from, on which its random draws depend
    _moments: torch.Tensor | None = None  # of the samples so far, as `moments_of` gives them, under `scale=True`

    def __init__(
        self,
        rows: int = 12,
        cols: int = 8,
        maps: int = 1,
        *,
        seed: Any = 0,
        metric: str = "euclidean",
        scale: bool | None = None,
        feature_weights: Any = None,
        device: str | torch.device = "auto",
        engine: str = "auto",
        progress: bool = True,
        **settings: Any,
    ) -> None:
        self.maps = Spec(int, 1, "", 1, 2**31 - 1).check("maps", maps)
        seeds = self._lists_among({"seed": seed}).get("seed")
        self.seed: Any = [Experiment(seed=own).seed for own in seeds] if seeds else Experiment(seed=seed).seed
        self.metric = METRIC.check("metric", metric)
        self.scale = Spec(bool, None, "").check("scale", scale)
        self.feature_weights = _as_feature_weights(feature_weights)
        self._weighed_names = names_of(feature_weights)
        self.progress = progress
        shape = Map(kind=self.kind, rows=rows, cols=cols)
        lists = self._lists_among(settings)
        each = [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)] or [{}]
        self._settings = [shape.replace(self._defaults(shape, settings | own) | settings | own) for own in each]
        self.settings = self._settings[0]
        self._options = {
            name: [own[name] for own in self._settings] if name in lists else self.settings[name] for name in settings
        }
        self.lattice = lattice_of(self.settings)
        self._asked = device, engine
        self.engine = choose_engine(device, engine, self._workload())

    @classmethod
    def from_weights(cls, weights: Any, rows: int, cols: int, **options: Any) -> Self:
        """Maps with a copy of these weights: [map, node, feature], [node, feature] or [row, col, feature]."""
        device = options.pop("device", weights.device if isinstance(weights, torch.Tensor) else "auto")
        given = as_floats(Table(weights, "weights").values).cpu()
        if given.shape[:2] == (rows, cols) and len(given) > 1:
            given = given.flatten(0, 1)[None]
        self = cls(rows, cols, len(given), device=device, **options)
        if given.shape[1] != self.lattice.nodes:
            raise GpusomError(f"weights has {given.shape[1]} nodes, but {rows} rows of {cols} make {rows * cols}")
        self._check_feature_weights(given.shape[2])
        self._origin = None if self.metric == "cosine" else origin_of(given)
        nodes = Space(self.engine.device, self._origin).nodes(given)
        self._weights = (nodes if self._origin is None else given).clone()
        return self

    @property
    def per_map(self) -> dict[str, list[Any]]:
        """The options that were given as lists, with a value for each map."""
        return {name: own for name, own in (self._options | {"seed": self.seed}).items() if isinstance(own, list)}

    def take(self, which: int) -> Self:
        """A copy of map number `which`, as a batch of one. Fitted to the same data, it gives the same map again."""
        which = range(self.maps)[Spec(int, 0, "", -self.maps, self.maps - 1).check("which", which)]
        taken = copy.copy(self)
        taken.maps = 1
        if isinstance(self.seed, list):
            taken.seed = self.seed[which]
        else:
            taken._first_map = self._first_map + which
        if len(self._settings) > 1:
            taken._settings = [self._settings[which]]
            taken.settings = self._settings[which]
        taken._options = {name: own[which] if isinstance(own, list) else own for name, own in self._options.items()}
        for name, tensor in self._tensors().items():
            setattr(taken, name, of_maps(tensor, [which]).clone())
        return taken

    def save(self, path: AnyPath) -> None:
        """Write the settings and the weights to a safetensors file."""
        options = {"rows": self.lattice.rows, "cols": self.lattice.cols, "maps": len(self.weights)}
        options |= {name: getattr(self, name) for name in ("seed", "metric", "scale", "feature_weights")}
        notes = {"options": options | self._options, "feature_names": self.feature_names, "first_map": self._first_map}
        tensors = {name.lstrip("_"): tensor for name, tensor in self._tensors().items()}
        files.save_tensors(files.as_path(path, "path"), self.kind, tensors, notes)

    @classmethod
    def load(cls, path: AnyPath, device: str = "auto", engine: str = "auto") -> Self:
        """Open a file that `save` wrote, on any `device` and `engine`."""
        path = files.as_path(path, "path")
        runner = choose_engine(device, engine)
        tensors, notes = files.load_tensors(path, cls.kind)
        with files.reading(path):
            options = notes["options"]
            if "metric" not in options:  # release 0.1.0 stored none, and never chose the length of training
                options = AS_IN_EXPERIMENTS | options
            self = cls(**options, device=runner.device, engine=runner.name)
            self.feature_names = notes["feature_names"]
            self._first_map = MAP_NUMBER.check("first_map", notes.get("first_map", 0))
            check_stored(tensors, self.maps, self.lattice.nodes, self.feature_names)
            self._check_feature_weights(tensors["weights"].shape[2])
        for name in self._tensor_names():
            if name.lstrip("_") in tensors:
                tensor = tensors[name.lstrip("_")]
                setattr(self, name, tensor if tensor.dtype == torch.float64 else tensor.to(self.engine.device))
        return self

    def __repr__(self) -> str:
        return summary.as_text(self)

    def _repr_html_(self) -> str:
        return summary.as_html(self)

    def _defaults(self, shape: Map, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those that are not the experiments'."""
        return {"sigma_start": max(shape.rows / 3, shape.cols / 3, 1)}

    def _lists_among(self, options: Mapping[str, Any]) -> dict[str, list[Any]]:
        """The options that have a value for each map."""
        lists = {name: list(values) for name, values in options.items() if np.ndim(values)}
        for name, values in lists.items():
            if name in SHARED:
                raise GpusomError(f"{name} needs one value")
            if len(values) != self.maps:
                raise GpusomError(f"{name} needs one value, or one for each of {self.maps} maps")
        return lists

    def _tensor_names(self) -> tuple[str, ...]:
        return *self._kept, "_origin", "scales", "_moments"

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {name: tensor for name in self._tensor_names() if (tensor := getattr(self, name)) is not None}

    def _keys(self, purpose: Purpose) -> torch.Tensor:
        """[map]. A map with a seed of its own draws as it would alone."""
        if isinstance(self.seed, list):
            return torch.stack([stream(seed, purpose, 0) for seed in self.seed])
        return stream(self.seed, purpose, self._first_map + torch.arange(self.maps))

    def _groups(self) -> Iterator[tuple[Map, Which]]:
        """Each distinct setting, and the maps that have it."""
        members: dict[Map, list[int]] = {}
        for number, settings in enumerate(self._settings):
            members.setdefault(settings, []).append(number)
        for settings, numbers in members.items():
            yield settings, numbers if len(members) > 1 else slice(None)

    def _workload(self, features: int = 3, samples: int | None = None) -> Workload:
        return training_workload(self.settings, self.maps, features, samples)

    def _engine_for(self, table: Table) -> Engine:
        """Data that are on a GPU stay there."""
        if isinstance(table.values, torch.Tensor) and table.values.is_cuda and self._asked[1] != "numba":
            return choose_engine(table.values.device, self._asked[1])
        return choose_engine(*self._asked, self._workload(table.features, table.samples))

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Training that is refused or interrupted leaves the maps as they were."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _dataset(
        self, data: Any, features: int | None = None, sample_weight: Any = None, fresh: bool = True
    ) -> Dataset:
        """Read the data, and take from them the features' names, origin and scales.

        Unless `fresh`, the names and the origin stay, and the scales are those of all samples so far.
        """
        if fresh or self.feature_names is None:
            self.feature_names = names_of(data) if isinstance(data, pd.DataFrame) else None
        table = Table(aligned(self.feature_names, data), "data", features)
        table.check_has_samples()
        table.check_serves(self.maps)
        self._match_feature_weights()
        self._check_feature_weights(table.features)
        weight = as_sample_weight(sample_weight, table.samples)
        if self._weights is None and self._asked[0] == "auto":
            self.engine = self._engine_for(table)
        extent = cache(partial(extent_of, table, weight, self.progress))
        if fresh:
            self._origin = None
            self._moments = None
            self._warn_if_lopsided(extent())
        if self._origin is None and self.metric != "cosine" and not table.is_float32:
            self._origin = origin_for(table, extent() if fresh else self._with_weights(extent()))
        if self.scale:
            moments = moments_of(table, extent(), weight, self.progress)
            self._moments = moments if self._moments is None else pooled(self._moments, moments)
            self.scales = deviations_of(self._moments)
        return Dataset(table, self._space(), extent, weight)

    def _with_weights(self, extent: Extent) -> Extent:
        """A few further samples may lie close together where the data as a whole do not."""
        low, high = self.weights.aminmax(dim=1, keepdim=True)
        return Extent(extent.low.minimum(low.cpu()), extent.high.maximum(high.cpu()))

    def _match_feature_weights(self) -> None:
        """Put weights that came with names in the order of the features."""
        if self.feature_weights and self._weighed_names and self.feature_names not in (None, self._weighed_names):
            places = find(self.feature_names or [], self._weighed_names, "feature_weights needs the column {!r}")
            self.feature_weights = _as_feature_weights([self.feature_weights[place] for place in places])
            self._weighed_names = self.feature_names

    def _check_feature_weights(self, features: int) -> None:
        if self.feature_weights is not None and len(self.feature_weights) != features:
            raise GpusomError(f"there are {len(self.feature_weights)} feature_weights for {features} features")

    def _warn_if_lopsided(self, extent: Extent) -> None:
        if self.scale is not None or self.feature_weights is not None:
            return
        ranges = (extent.high - extent.low)[0, 0]
        ratio = float(ranges.max() / ranges[ranges > 0].median())
        if LOPSIDED < ratio < np.inf:
            widest = int(ranges.argmax())
            name = repr(self.feature_names[widest]) if self.feature_names else widest
            warnings.warn(
                f"feature {name} ranges {ratio:,.0f} times as widely as the median feature, so it will shape the map "
                "almost alone. Give scale=True to weigh all features alike, or scale=False to keep them as they are.",
                stacklevel=4,
            )


def _as_feature_weights(given: Any) -> list[float] | None:
    if given is None:
        return None
    numbers = as_numbers(list(given.values()) if isinstance(given, Mapping) else given, "feature_weights")
    if numbers.ndim != 1:
        raise GpusomError(f"feature_weights needs one for each feature, not shape {tuple(numbers.shape)}")
    weights = list(map(float, numbers))
    if not (weights and np.min(weights) >= 0 < sum(weights) < 1e12):
        raise GpusomError("feature_weights must be finite, at least 0, and not all 0")
    return weights
