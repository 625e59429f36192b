import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from gpusom import SOM, GpusomError
from gpusom.sklearn import SelfOrganizingMap, SOMClassifier

X, Y = load_iris(return_X_y=True)
KINDS = [SelfOrganizingMap, SOMClassifier]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
def test_scikit_learns_own_checks_pass(kind):
    assert len(estimator_checks.check_estimator(kind())) > 40
    for check in (
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ):
        check(kind.__name__, kind(epochs=2))


@pytest.mark.parametrize("kind", KINDS)
def test_a_grid_search_over_a_pipeline_finds_the_larger_map(kind):
    pipeline = make_pipeline(StandardScaler(), kind(cols=2, epochs=10))
    key = f"{kind.__name__.lower()}__rows"
    search = GridSearchCV(pipeline, {key: [1, 8]}, cv=3, error_score="raise").fit(X, Y)
    assert search.best_params_ == {key: 8}
    assert np.array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_the_estimator_is_the_som():
    frame = pd.DataFrame(X, columns=list("abcd"))
    estimator = clone(SelfOrganizingMap(5, 4, random_state=3, scale=True, sigma_end=0.5)).fit(frame)
    som = SOM(5, 4, seed=3, scale=True, sigma_end=0.5, device="cpu").fit(X)
    assert np.array_equal(estimator.weights_, som.weights[0]) and estimator.som_.feature_names == list("abcd")
    assert estimator.predict(frame).tolist() == som.bmu(X)[0].tolist() == estimator.transform(frame).argmin(1).tolist()
    assert estimator.score(frame) == -som.quantization_error(X)


@pytest.mark.parametrize(
    ("sides", "data", "size"),
    [
        ({}, X[:100], (8, 6)),
        ({}, X[:100].repeat(9, 0), (8, 6)),
        ({"rows": 5}, X[:100], (5, 10)),
        ({"cols": 5}, X[:100], (10, 5)),
        ({}, np.arange(16.0)[:, None], (20, 1)),
        ({}, np.random.default_rng(0).random((300_000, 2)), (56, 45)),
    ],
)
def test_the_size_follows_the_different_samples(sides, data, size):
    lattice = SelfOrganizingMap(epochs=0, **sides).fit(data).som_.lattice
    assert (lattice.rows, lattice.cols) == size


def test_a_clusterer_labels_the_samples():
    estimator = SelfOrganizingMap(clusterer=KMeans(2, n_init=3, random_state=0)).set_params(clusterer__n_clusters=3)
    assert adjusted_rand_score(Y, estimator.fit_predict(X)) > 0.65
    assert set(estimator.partial_fit(X).predict(X)) == {0, 1, 2}


def test_every_held_out_sample_gets_a_class():
    train, test, known, truth = train_test_split(*load_digits(return_X_y=True), train_size=400, random_state=0)
    classifier = SOMClassifier(20, 20).fit(train, known)
    at_empty_node = ~classifier.class_counts_.any(1)[classifier.som_.bmu(test)[0].cpu()]
    assert at_empty_node.mean() > 0.15
    assert classifier.score(test[at_empty_node], truth[at_empty_node]) > 0.8


def test_a_classifier_learns_from_a_stream():
    x, y = load_digits(return_X_y=True)
    classifier = SOMClassifier(12, 10, steps=6000)
    for rows in np.split(np.random.default_rng(0).integers(0, 1500, 6000), 60):
        classifier.partial_fit(x[rows], y[rows], classes=range(10))
    assert classifier.class_counts_.sum() == 6000
    assert (
        classifier.score(x[1500:], y[1500:])
        > SOMClassifier(12, 10).fit(x[:1500], y[:1500]).score(x[1500:], y[1500:]) - 0.05
    )
    with pytest.raises(GpusomError, match="11"):
        classifier.partial_fit(x[:1], [11])


def test_masked_values_are_missing_and_empty_samples_get_the_prior():
    masked = np.ma.masked_greater(X, 7)
    classifier = SOMClassifier(epochs=5).fit(masked[25:], Y[25:])
    assert classifier.weights_.max() <= 7
    assert classifier.predict_proba([[np.nan] * 4]).tolist() == [[0.2, 0.4, 0.4]]
    assert SelfOrganizingMap(epochs=1).fit(X).predict([[np.nan] * 4]).tolist() == [-1]


@pytest.mark.parametrize("options", [{"rows": 0}, {"cols": "a"}, {"sigma_end": -1}, {"metric": "city"}])
def test_a_bad_parameter_is_named(options):
    with pytest.raises(GpusomError, match=next(iter(options))):
        SelfOrganizingMap(**options).fit(X)


@pytest.mark.slow
def test_only_the_estimators_need_scikit_learn():
    program = """
import sys
sys.modules["sklearn"] = None
import gpusom
print(gpusom.compare_maps([0, 1, 2], epochs=1).take(0))
import gpusom.sklearn
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.startswith("SOM(") and "pip install -e '.[sklearn]'" in done.stderr
