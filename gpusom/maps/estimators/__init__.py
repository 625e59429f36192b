"""A self-organizing map as scikit-learn's estimators. Nothing else in gpusom needs scikit-learn."""

try:
    import sklearn  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("gpusom.sklearn needs scikit-learn: in the clone, pip install -e '.[sklearn]'") from error
