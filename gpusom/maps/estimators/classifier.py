"""A map as a classifier."""

import dataclasses
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from gpusom.errors import GpusomError
from gpusom.maps.estimators.base import MapEstimator


@dataclasses.dataclass(repr=False, eq=False)
class SOMClassifier(ClassifierMixin, MapEstimator):
    """A map that trains without the classes. Each node then stands for the classes of the samples that it wins.

    A node that wins none follows the node with the nearest weights that does. After `fit`, `som_` is the
    `gpusom.SOM`, `class_counts_` is [node, class], and `node_labels_` [node] holds each node's class.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train afresh on [sample, feature], and count the classes at each node."""
        X, y = self._validated(X, y, reset=True)
        classes, which = _numbered(y)
        self._fit_map(X, sample_weight)
        self.classes_ = classes
        self._set_counts(self._counts(X, which, sample_weight))
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """One online step for each sample. The first call needs all `classes`, and sets the map's size."""
        is_first = not self.__sklearn_is_fitted__()
        X, y = self._validated(X, y, reset=is_first)
        present, which = _numbered(y)
        known = self._classes_for(classes, is_first)
        if len(unknown := present[~np.isin(present, known)]):
            raise GpusomError(f"y holds {unknown.tolist()[0]!r}, which is not among `classes`")
        earlier_weights = None if is_first else self.weights_
        self._continue_map(X)
        self.classes_ = known
        counts = self._counts(X, known.searchsorted(present)[which], None)
        if earlier_weights is not None:  # the nodes have moved, so earlier counts go to those that took their places
            np.add.at(counts, self._bmus(earlier_weights), self.class_counts_)
        self._set_counts(counts)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """[sample]: the commonest class at the BMU."""
        X = self._checked(X)
        return self.classes_[self._shares.argmax(1)][self._bmus(X)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """[sample, class]: the shares of the classes at the BMU, or in all of the data if all values are missing."""
        X = self._checked(X)
        return self._shares[self._bmus(X)]

    def _classes_for(self, classes: Any, is_first: bool) -> np.ndarray:
        if classes is None:
            if is_first:
                raise GpusomError("classes must be passed on the first call to partial_fit")
            return self.classes_
        given = unique_labels(classes)
        if not is_first and not np.array_equal(given, self.classes_):
            raise GpusomError("classes must be the same as on the first call")
        return given

    def _counts(self, X: np.ndarray, which: np.ndarray, sample_weight: Any) -> np.ndarray:
        """[node, class]"""
        shape = (self.som_.lattice.nodes, len(self.classes_))
        bmus = self._bmus(X)
        weight = (bmus >= 0) * (1.0 if sample_weight is None else np.asarray(sample_weight, np.float64))
        return np.bincount(bmus.clip(min=0) * shape[1] + which, weight, np.prod(shape)).reshape(shape)

    def _set_counts(self, counts: np.ndarray) -> None:
        nearest = self.som_._nearest_marked(counts[None].sum(2) > 0)[0]
        filled = np.vstack([counts[nearest], counts.sum(0)])  # the last row serves a BMU of -1
        self.class_counts_ = counts
        self._shares = filled / filled.sum(1, keepdims=True)
        self.node_labels_ = self.classes_[self._shares[:-1].argmax(1)]


def _numbered(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes in order, and each sample's number among them. Sorting all labels could take as long as training."""
    which, classes = pd.factorize(y, sort=True)
    if (which < 0).any():
        raise GpusomError(f"y has no class for sample {which.argmin()}")
    classes = classes.astype(y.dtype)
    check_classification_targets(classes.repeat(3))  # it warns of labels that are mostly different
    return classes, which
