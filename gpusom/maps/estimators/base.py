"""What both estimators share: their parameters, and the `SOM` that they train."""

import dataclasses
import numbers
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from gpusom.maps.arrays import as_sample_weight, unmasked
from gpusom.maps.estimators.sizing import size_for
from gpusom.maps.som import SOM
from gpusom.maps.table import Table
from gpusom.settings import Map

NO_TARGET = "no_validation"  # as scikit-learn writes it


@dataclasses.dataclass(repr=False, eq=False)
class MapEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    # As for `gpusom.SOM`. What is None is chosen from the map and the data.
    rows: int | None = None
    cols: int | None = None
    _: dataclasses.KW_ONLY
    topology: str = "hex"
    torus: bool = False
    metric: str = "euclidean"
    scale: bool | None = None
    feature_weights: Any = None
    start: str = "random"
    training: str | None = None
    epochs: int | None = None
    steps: int | None = None
    order: str | None = None
    neighbourhood: str = "gaussian"
    sigma_start: float | None = None
    sigma_end: float | None = None
    sigma_decay: str | None = None
    rate_start: float | None = None
    rate_end: float | None = None
    rate_decay: str | None = None
    random_state: Any = 0  # the seed; or as in scikit-learn, None or a RandomState to draw one from
    device: str = "auto"
    engine: str = "auto"
    progress: bool = True

    def transform(self, X: Any) -> np.ndarray:
        """[sample, node]: the distance to each node."""
        X = self._checked(X)
        distances = self.som_.distances(X)[0].cpu().numpy()
        return distances if X.dtype == np.float32 else distances.astype(np.float64)

    @property
    def weights_(self) -> np.ndarray:
        """[node, feature]"""
        return self.som_.weights[0].cpu().numpy()

    @property
    def _n_features_out(self) -> int:
        return self.som_.lattice.nodes

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "som_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "cosine"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _validated(self, X: Any, y: Any = NO_TARGET, *, reset: bool) -> Any:
        """The map checks the values as it reads them, so a memory-mapped array is neither copied nor read here."""
        return validate_data(self, unmasked(X, np.float64), y, reset=reset, ensure_all_finite=False)

    def _checked(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._validated(X, reset=False)

    def _fit_map(self, X: np.ndarray, sample_weight: Any) -> None:
        self.som_ = self._new_map(X, sample_weight).fit(self._named(X), sample_weight=sample_weight)

    def _continue_map(self, X: np.ndarray) -> None:
        som = self.som_ if self.__sklearn_is_fitted__() else self._new_map(X, None)
        self.som_ = som.partial_fit(self._named(X))

    def _named(self, X: np.ndarray) -> Any:
        """With the names that scikit-learn took off."""
        return pd.DataFrame(X, columns=self.feature_names_in_, copy=False) if hasattr(self, "feature_names_in_") else X

    def _new_map(self, X: np.ndarray, sample_weight: Any) -> SOM:
        options = {field.name: getattr(self, field.name) for field in dataclasses.fields(MapEstimator)}
        options = {name: value for name, value in options.items() if value is not None}
        seed = options.pop("random_state", None)
        if not isinstance(seed, numbers.Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        for side in {"rows", "cols"} & set(options):
            Map().replace({side: options.pop(side)})  # refuses a bad one by name
        size = size_for(Table(X, "X"), as_sample_weight(sample_weight, len(X)), self.rows, self.cols)
        return SOM(*size, seed=seed, **options)

    def _bmus(self, X: np.ndarray) -> np.ndarray:
        """[sample], with -1 for one that has no value."""
        return self.som_.classify(X, np.arange(self.som_.lattice.nodes))[0]
