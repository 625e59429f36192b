"""A map as a transformer and a vector quantizer."""

import dataclasses
from typing import Any, Self

import numpy as np

from gpusom.maps.estimators.base import MapEstimator


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class SelfOrganizingMap(MapEstimator):
    """One map, with about 5√n nodes for n different samples unless `rows` and `cols` are given.

    After `fit`, `som_` is the `gpusom.SOM`, and `node_labels_` [node] holds what `predict` gives for each BMU.
    """

    clusterer: Any = None  # such as KMeans(3), to group the nodes

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Train afresh on [sample, feature]. `y` is ignored."""
        X = self._validated(X, reset=True)
        self._fit_map(X, sample_weight)
        self._label_nodes(X, sample_weight)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """One online step for each sample. The first call sets the map's size."""
        self._continue_map(self._validated(X, reset=not self.__sklearn_is_fitted__()))
        self._label_nodes(None, None)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """[sample]: the number of the BMU, or with a `clusterer` that of its cluster; -1 if all values are missing."""
        X = self._checked(X)
        return self.som_.classify(X, self.node_labels_)[0]

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:
        """`fit`, and then `predict`."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the quantization error, so that higher is better."""
        X = self._checked(X)
        return -float(self.som_.quantization_error(X, sample_weight))

    def _label_nodes(self, X: np.ndarray | None, sample_weight: Any) -> None:
        if self.clusterer is None:
            self.node_labels_ = np.arange(self.som_.lattice.nodes)
        else:
            self.node_labels_ = self.som_.cluster(self.clusterer, X, sample_weight)[0]
