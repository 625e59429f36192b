"""A self-organizing map as scikit-learn's estimators. They need the extra `sklearn`. See docs/maps.md."""

from gpusom.maps.estimators.classifier import SOMClassifier
from gpusom.maps.estimators.unsupervised import SelfOrganizingMap

__all__ = ["SOMClassifier", "SelfOrganizingMap"]
