"""What can be asked of any kind of map, once it has weights."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.kernels import cap
from gpusom.kernels.devices import widen
from gpusom.kernels.engine import Engine
from gpusom.kernels.lattice import Lattice, nearby
from gpusom.maps.arrays import as_floats, as_objects, as_sample_weight
from gpusom.maps.columns import aligned, places_of
from gpusom.maps.dataset import Part
from gpusom.maps.labelling import as_typed, cluster_nodes, commonest_labels, nearest_marked
from gpusom.maps.search import search_table
from gpusom.maps.space import Space
from gpusom.maps.table import Table
from gpusom.maps.training import scales_of
from gpusom.maps.waiting import progress_bar


class Block(NamedTuple):
    """Some samples, and what a search found for them."""

    nodes: torch.Tensor  # [map, node, feature], in the kernels' space, as the samples are
    samples: torch.Tensor  # [1 or map, sample, feature]
    best: torch.Tensor  # [map, sample]: their BMUs
    seen: torch.Tensor  # [1 or map, sample]: false where every value is missing, so that all nodes tie
    missing: bool  # whether any sample has a NaN
    weight: torch.Tensor | None  # [sample] float64 on the CPU


Measure = Callable[[Block], torch.Tensor]  # gives [map, sample] on the CPU


class Codebook:
    maps: int
    lattice: Lattice
    engine: Engine
    metric: str
    scale: bool | None
    feature_weights: list[float] | None
    progress: bool
    feature_names: list[str] | None = None  # of the data frame that it was trained on
    scales: torch.Tensor | None = None  # [1 or map, feature]: what `scale=True` divides by
    _origin: torch.Tensor | None = None  # [1 or map, 1, feature]: as `Space` has it
    _weights: torch.Tensor | None = None

    @property
    def weights(self) -> torch.Tensor:
        """[map, node, feature], in the data's units. For data far from zero, they are float64 on the CPU."""
        if self._weights is None:
            raise GpusomError("these maps have no weights yet: call fit, or make them with from_weights")
        return self._weights

    def bmu(self, x: Any) -> torch.Tensor:
        """[map, sample]: the nearest nodes, as `gpusom.bmu` finds them."""
        return search_table(self._nodes(), self._table(x), self._space(), self.engine, self.progress)

    def distances(self, x: Any) -> torch.Tensor:
        """[map, sample, node]: from each sample to each node. Under the cosine metric, it is 1 from zeros."""
        table = self._table(x)
        space = self._space()
        nodes = widen(self._nodes())
        shape = (self.maps, table.samples, self.lattice.nodes)
        cap.require(4 * torch.Size(shape).numel(), self.engine.device, "the distances from all samples to all nodes")
        distances = torch.empty(shape, dtype=torch.float32, device=self.engine.device)
        for rows, block in table.blocks(4 * self.maps * max(self.lattice.nodes, table.features)):
            samples = widen(space.samples(block, "x")[0])
            found = space.distance(_lengths_of_gaps(samples, nodes))
            if space.cosine:
                found.masked_fill_(samples[..., :1].isnan(), 1)
            distances[:, rows] = found.float().to(self.engine.device)
        return distances

    def quantization_error(self, x: Any, sample_weight: Any = None) -> torch.Tensor:
        """[map]: the mean distance from a sample to its BMU."""
        return self._mean(self._distance_to_bmu, self._table(x), sample_weight)

    def topographic_error(self, x: Any, sample_weight: Any = None) -> torch.Tensor:
        """[map]: the share of samples whose two nearest nodes are not adjacent."""
        return self._mean(self._is_torn, self._table(x), sample_weight)

    def u_matrix(self) -> torch.Tensor:
        """[map, row, col]: the mean distance from a node's weights to those of its adjacent nodes."""
        adjacent = torch.from_numpy(nearby(self.lattice, 1)[:, 1:]).to(self.engine.device)
        space = self._space()
        nodes = self._nodes()
        sums = torch.zeros_like(nodes[..., 0])
        for other in adjacent.T:
            sums += space.distance((nodes[:, other] - nodes).norm(dim=2)) * (other >= 0)
        return (sums / (adjacent >= 0).sum(1).clamp(min=1)).view(-1, self.lattice.rows, self.lattice.cols)

    def hits(self, x: Any) -> torch.Tensor:
        """[map, row, col]: how many samples have each node as their BMU."""
        return self._hits(x, None).view(-1, self.lattice.rows, self.lattice.cols)

    def impute(self, x: Any) -> torch.Tensor:
        """[map, sample, feature]: the samples, with each missing value taken from the BMU.

        A sample with no value at all gets the mean of the nodes. float64 samples give float64, on the CPU.
        A frame's features come back in the frame's own order.
        """
        table = self._table(x)
        bmus = torch.from_numpy(self._bmus_or_none(table))
        weights = self.weights.cpu()
        fillings = torch.cat([weights, weights.mean(1, keepdim=True)], 1)[torch.arange(self.maps)[:, None], bmus]
        given = as_floats(table.values).cpu()
        filled = torch.where(given.isnan(), fillings, given)
        if places := places_of(self.feature_names, x):
            filled = filled[..., np.argsort(places)]
        return filled if filled.dtype == torch.float64 else filled.to(self.engine.device)

    def labels(self, x: Any, labels: Any, fill: bool = False) -> np.ndarray:
        """[map, node]: the commonest label among each node's samples, the earliest on a tie.

        A node without one has None, or with `fill` the label of the labelled node whose weights are nearest.
        """
        found = commonest_labels(self._bmus_or_none(self._table(x)), as_objects(labels), self.lattice.nodes)
        return self._filled(found) if fill else found

    def cluster(self, clusterer: Any, x: Any = None, sample_weight: Any = None) -> np.ndarray:
        """[map, node]: each node's cluster, by a copy of a scikit-learn clusterer such as `KMeans(3)`.

        With samples `x`, only nodes that win some are clustered, and the others join the nearest of those.
        That keeps the nodes that lie between clusters from forming their own. Samples of weight 0 do not count.
        """
        used = np.ones((self.maps, self.lattice.nodes), bool) if x is None else self._winners(x, sample_weight)
        each = zip(self._nodes(), used, strict=True)
        return np.stack([cluster_nodes(nodes, some, clusterer, self.engine) for nodes, some in each])

    def classify(self, x: Any, node_labels: Any) -> np.ndarray:
        """[map, sample]: the label of each sample's BMU, from the [map, node] that `labels` or `cluster` gives.

        A node without a label has that of the nearest with one. A sample with no value at all gets None, or -1 if
        the labels are an array of integers.
        """
        given = np.asarray(node_labels.cpu() if isinstance(node_labels, torch.Tensor) else node_labels)
        shape = (self.maps, self.lattice.nodes)
        if given.shape not in (shape, shape[1:]):
            raise GpusomError(f"node_labels needs one for each of the {shape[1]} nodes, not shape {given.shape}")
        bmus = self._bmus_or_none(self._table(x))
        found = np.take_along_axis(as_typed(self._filled(np.broadcast_to(given, shape))), bmus, 1)
        no_label: Any = -1 if given.dtype.kind == "i" else None
        return np.where(bmus < 0, no_label, found) if (bmus < 0).any() else found

    def _hits(self, x: Any, sample_weight: Any) -> torch.Tensor:
        """[map, node]: how many samples each wins, less those of weight 0."""
        hits = torch.zeros(self.maps, self.lattice.nodes, dtype=torch.int64, device=self.engine.device)
        for block in self._blocks(self._table(x), sample_weight):
            counted = block.seen if block.weight is None else block.seen & (block.weight > 0).to(hits.device)
            hits.scatter_add_(1, block.best, counted.long().expand_as(block.best))
        return hits

    def _winners(self, x: Any, sample_weight: Any) -> np.ndarray:
        """[map, node]: whether each wins a sample that counts."""
        return self._hits(x, sample_weight).cpu().numpy() > 0

    def _filled(self, node_labels: np.ndarray) -> np.ndarray:
        return np.take_along_axis(node_labels, self._nearest_marked(pd.notna(node_labels)), 1)

    def _nearest_marked(self, marked: np.ndarray) -> np.ndarray:
        """[map, node]"""
        return np.stack([nearest_marked(*own, self.engine) for own in zip(self._nodes(), marked, strict=True)])

    def _space(self) -> Space:
        return Space(self.engine.device, self._origin, self._factors(), self.metric == "cosine")

    def _factors(self) -> torch.Tensor | None:
        """[1 or map, 1, feature]: what features are multiplied by."""
        if self.scale and self.scales is None:
            raise GpusomError("scale=True takes its scales from the data: call fit first")
        if self.feature_weights is None and self.scales is None:
            return None
        factors = scales_of(torch.tensor(self.feature_weights or [1.0]).sqrt())[None]
        if self.scales is not None:
            factors = (factors / self.scales).float()
        return factors[:, None].to(self.engine.device)

    def _nodes(self) -> torch.Tensor:
        """The weights in the kernels' space."""
        weights = self.weights
        return self._space().nodes(weights)

    def _table(self, x: Any) -> Table:
        table = Table(aligned(self.feature_names, x), "x", self.weights.shape[2])
        table.check_serves(self.maps)
        return table

    def _blocks(self, table: Table, sample_weight: Any = None) -> Iterator[Block]:
        table.check_has_samples()
        weight = as_sample_weight(sample_weight, table.samples)
        space = self._space()
        nodes = self._nodes()
        with progress_bar("Searching", self.progress) as advance:
            for rows, values in table.blocks(2 * self.maps * max(table.features, 4)):
                yield self._search(nodes, Part(*space.samples(values, "x"), None if weight is None else weight[rows]))
                advance(values.shape[1] / table.samples)

    def _search(self, nodes: torch.Tensor, part: Part) -> Block:
        samples, missing, weight = part
        if missing:
            counted = [feature for feature, weight in enumerate(self.feature_weights or ()) if weight] or slice(None)
            seen = ~samples[..., counted].isnan().all(2)
        else:
            seen = samples.new_ones(1, samples.shape[1], dtype=torch.bool)
        return Block(nodes, samples, self.engine.search(nodes, samples, missing=missing), seen, missing, weight)

    def _bmus_or_none(self, table: Table) -> np.ndarray:
        """[map, sample], with -1 for a sample that has no value."""
        return torch.cat([block.best.where(block.seen, -1).cpu() for block in self._blocks(table)], 1).numpy()

    def _distance_to_bmu(self, block: Block) -> torch.Tensor:
        gaps = block.nodes.take_along_dim(block.best[..., None], 1) - block.samples
        return self._space().distance(gaps.nan_to_num(0.0).norm(dim=2)).cpu()

    def _is_torn(self, block: Block) -> torch.Tensor:
        second = self.engine.search(block.nodes, block.samples, skip=block.best, missing=block.missing)
        return torch.from_numpy(self.lattice.distance(block.best.cpu().numpy(), second.cpu().numpy()) > 1)

    def _mean(self, measure: Measure, table: Table, sample_weight: Any) -> torch.Tensor:
        return mean_over(self._blocks(table, sample_weight), measure).float().to(self.engine.device)


def mean_over(blocks: Iterable[Block], measure: Measure) -> torch.Tensor:
    """[map] float64 on the CPU: a measure's mean over the samples that have a value."""
    sums = counts = torch.zeros((), dtype=torch.float64)
    for block in blocks:
        counted = block.seen.cpu() if block.weight is None else block.seen.cpu() * block.weight
        sums = sums + (measure(block) * counted).sum(1, dtype=torch.float64)
        counts = counts + counted.sum(1, dtype=torch.float64)
    if not counts.all():
        raise GpusomError("x has no sample with a value: all are missing")
    return sums / counts


def _lengths_of_gaps(samples: torch.Tensor, nodes: torch.Tensor) -> torch.Tensor:
    """[map, sample, node], leaving NaNs out. About the map's centre and in float64, products lose nothing."""
    centre = nodes.mean(1, keepdim=True)
    nodes = nodes - centre
    present = (samples == samples).double()
    samples = (samples - centre).nan_to_num(0.0)
    squares = present @ nodes.square().mT if not present.all() else nodes.square().sum(2)[:, None]
    squares = torch.baddbmm(squares + samples.square().sum(2, keepdim=True), samples, nodes.mT, alpha=-2)
    return squares.clamp_(min=0).sqrt_()
