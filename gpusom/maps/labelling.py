"""Give nodes labels: those of their samples, or those of clusters."""

import copy
from typing import Any

import numpy as np
import pandas as pd
import torch

from gpusom.errors import GpusomError
from gpusom.kernels.engine import Engine


def commonest_labels(bmus: np.ndarray, labels: np.ndarray, nodes: int) -> np.ndarray:
    """[map, node] objects, None where a node has no label. `bmus` is [map, sample], with -1 for no BMU."""
    if labels.shape not in (bmus.shape, bmus.shape[1:]):
        raise GpusomError(f"labels needs one for each of the {bmus.shape[1]} samples, not shape {labels.shape}")
    which, names = pd.factorize(np.broadcast_to(labels, bmus.shape).ravel())
    cell = (bmus + np.arange(len(bmus))[:, None] * nodes).ravel()
    pairs, counts = np.unique((cell * len(names) + which)[(which >= 0) & (bmus.ravel() >= 0)], return_counts=True)
    cell, which = np.divmod(pairs[np.argsort(-counts, kind="stable")], max(1, len(names)))
    cells, first = np.unique(cell, return_index=True)
    found = np.full(len(bmus) * nodes, None)
    found[cells] = names[which[first]]
    return found.reshape(len(bmus), -1)


def as_typed(labels: np.ndarray) -> np.ndarray:
    """Objects that are all numbers of one kind, as an array of that kind. scikit-learn's scores take no others."""
    is_numeric = pd.api.types.infer_dtype(labels.ravel(), skipna=False) in ("integer", "floating", "boolean")
    return np.array(labels.tolist()) if labels.dtype == object and is_numeric else labels


def nearest_marked(nodes: torch.Tensor, marked: np.ndarray, engine: Engine) -> np.ndarray:
    """[node]: each marked node itself, and for the others the nearest marked one, by their weights [node, feature]."""
    nearest = np.arange(len(nodes))
    if marked.any() and not marked.all():
        mask = torch.from_numpy(marked).to(nodes.device)
        found = engine.search(nodes[mask][None], nodes[~mask][None])
        nearest[~marked] = np.flatnonzero(marked)[found[0].cpu().numpy()]
    return nearest


def cluster_nodes(nodes: torch.Tensor, used: np.ndarray, clusterer: Any, engine: Engine) -> np.ndarray:
    """[node]: the clusters of the `used` ones among nodes [node, feature]. Each other node joins the nearest."""
    if isinstance(clusterer, type) or not hasattr(clusterer, "fit_predict"):
        raise GpusomError(f"clusterer must have fit_predict, as scikit-learn's KMeans(3) has, not be {clusterer!r}")
    if not used.any():
        raise GpusomError("x has no sample with a value: all are missing")
    clusters = np.zeros(len(nodes), np.int64)
    points = nodes.cpu().double().numpy()[used]
    try:
        clusters[used] = copy.deepcopy(clusterer).fit_predict(points)
    except ValueError as error:
        raise GpusomError(f"the clusterer's samples are {len(points)} nodes, and it says: {error}") from error
    return clusters[nearest_marked(nodes, used, engine)]
