"""What users bring along from pandas, scikit-learn and MiniSom."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.cluster import KMeans
from sklearn.metrics import accuracy_score
from sklearn.metrics.pairwise import cosine_distances

from gpusom import GTM, SOM, GpusomError, compare_maps, plots
from gpusom.sklearn import SelfOrganizingMap, SOMClassifier

CLASSES = np.arange(120) % 3
DATA = 8 * np.eye(3)[CLASSES] + np.random.default_rng(0).normal(size=(120, 3))
FRAME = pd.DataFrame(DATA, columns=list("abc"))
REORDERED = FRAME[list("cab")]


@pytest.fixture(scope="module")
def som():
    return SOM(6, 4, epochs=10).fit(FRAME)


def test_a_row_of_a_frame_is_matched_by_name(som):
    expected = som.bmu(DATA)[0, :3].tolist()
    assert [som.bmu(REORDERED.assign(note="text").iloc[row]).item() for row in range(3)] == expected
    assert som.bmu(pd.Series(DATA[0])).item() == expected[0]
    with pytest.raises(GpusomError, match="column 'b'"):
        som.bmu(FRAME.rename(columns={"b": "z"}).iloc[0])


def test_filled_values_come_back_in_the_frames_order(som):
    gaps = FRAME.mask(np.eye(3, dtype=bool)[CLASSES[::-1]])
    assert np.array_equal(som.impute(gaps[list("cab")])[0], som.impute(gaps)[0][:, [2, 0, 1]])


@pytest.mark.parametrize(("trained", "given"), [("aab", "baa"), ("aab", "bac"), ("abc", "abca")])
def test_repeated_names_are_not_guessed_at(trained, given):
    som = SOM(2, 2, epochs=1).fit(FRAME.set_axis(list(trained), axis=1))
    with pytest.raises(GpusomError, match="several columns are named 'a'"):
        som.bmu(pd.DataFrame(np.ones((1, len(given))), columns=list(given)))


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_feature_weights_are_matched_by_name(form):
    weights = form({"b": 2, "c": 3, "a": 1})
    som = SOM(2, 2, epochs=1, feature_weights=weights)
    assert som.fit(FRAME).feature_weights == [1, 2, 3]
    assert som.fit(REORDERED).feature_weights == [3, 1, 2]
    assert SelfOrganizingMap(epochs=1, feature_weights=weights).fit(FRAME).som_.feature_weights == [1, 2, 3]
    with pytest.raises(GpusomError, match="feature_weights needs the column 'd'"):
        som.fit(FRAME.assign(d=0))


def test_an_estimator_names_the_feature_that_swamps_the_others():
    with pytest.warns(UserWarning, match="feature 'b'"):
        SelfOrganizingMap(epochs=1).fit(FRAME * [1, 1000, 1])


def test_a_low_start_does_not_rise_to_the_default_end():
    settings = SOM(sigma_start=0.3, rate_start=0.005).settings
    assert (settings.sigma_end, settings.rate_end) == (0.3, 0.005)
    assert SOM(sigma_start=0.3, sigma_end=2).settings.sigma_end == 2
    assert SelfOrganizingMap(sigma_start=0.3, epochs=1).fit(DATA).som_.settings.sigma_end == 0.3


def test_epochs_are_never_passed_over():
    assert SOM(epochs=3, neighbourhood="bubble").settings.training == "batch"
    with pytest.raises(GpusomError, match="batch training, which has no rate_start"):
        SOM(epochs=3, rate_start=0.5)


@pytest.mark.parametrize("size", [1, 7])
def test_the_scales_of_a_stream_are_those_of_all_its_samples(size, tmp_path):
    x = DATA[:30] * [1, 1e3, 1e-3] + [1.7e9, 0, 0]
    x[7:14, 1] = np.nan
    x = np.column_stack([x, np.full(30, 0.1)])
    som = SOM(3, 2, scale=True)
    for first in range(0, len(x), size):
        som.partial_fit(x[first : first + size]).save(tmp_path / "som")
        som = SOM.load(tmp_path / "som")
    np.testing.assert_allclose(som.scales[0], [*np.nanstd(x[:, :3], 0), 1], rtol=1e-6)
    np.testing.assert_allclose(som.fit(DATA).scales[0], DATA.std(0))


def test_classes_are_not_taken_for_sample_weights():
    with pytest.raises(TypeError, match="positional"):
        SOM().fit(DATA, CLASSES)


@pytest.mark.parametrize("y", [CLASSES, CLASSES == 0, np.array(list("xyz"))[CLASSES]])
def test_scikit_learn_scores_what_is_classified(som, y):
    labels = som.labels(DATA, y)
    assert accuracy_score(y, som.classify(DATA, labels)[0]) == 1
    assert som.classify([DATA[0], [np.nan] * 3], labels).tolist() == [[y[0], None]]


def test_samples_of_weight_zero_keep_no_node_alive():
    kept = CLASSES == 0
    comparison = compare_maps(DATA, [(8, 8)], 1, sample_weight=kept, epochs=5)
    som = comparison.take(0)
    assert comparison.table["dead_nodes"][0] == (som.hits(DATA[kept]) == 0).double().mean()
    clusterer = KMeans(2, random_state=0)
    assert np.array_equal(som.cluster(clusterer, DATA, kept), som.cluster(clusterer, DATA[kept]))
    with pytest.raises(GpusomError, match=r"samples are 64 nodes.*n_clusters=65"):
        som.cluster(KMeans(65))


def test_zeros_are_at_a_cosine_distance_of_one():
    x = np.vstack([np.zeros(3), DATA])
    som = SOM(3, 2, metric="cosine", epochs=3).fit(x)
    np.testing.assert_allclose(som.distances(x)[0].cpu(), cosine_distances(x, som.weights[0].cpu()), atol=1e-6)


@pytest.mark.parametrize(
    ("x", "message"),
    [(pd.Series(pd.to_timedelta([1, 2], unit="s")), "durations"), (DATA * 1j, "complex"), (csr_matrix(DATA), "sparse")],
)
def test_what_is_no_table_of_real_numbers_is_named(x, message):
    with pytest.raises(GpusomError, match=message):
        SOM().fit(x)


def test_weights_may_come_as_a_grid():
    assert np.allclose(SOM.from_weights(DATA.reshape(20, 6, 3), 20, 6).weights.cpu(), DATA[None], atol=1e-6)


def test_an_interrupted_gtm_is_as_it_was(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    gtm = GTM(3, 3, scale=True, epochs=2).fit(FRAME)
    before = gtm.bmu(FRAME).tolist()
    monkeypatch.setattr("gpusom.maps.gtm.fit_gtm", interrupt)
    with pytest.raises(KeyboardInterrupt):
        gtm.fit(REORDERED * [1, 10, 100])
    assert gtm.bmu(FRAME).tolist() == before


def test_noise_is_drawn_as_no_cluster(som):
    clusters = np.arange(24) // 8 - 1
    figure = plots.clusters(som, clusters, labels=som.labels(DATA, CLASSES))
    assert [text.get_text() for text in figure.legends[0].texts] == ["noise", "0", "1"]
    faces = figure.axes[0].collections[0].get_facecolor()[:, :3]
    assert np.array_equal(np.ptp(faces, axis=1) == 0, clusters < 0)
    assert len(figure.axes[0].texts) == (som.hits(DATA) > 0).sum()
    with pytest.raises(GpusomError, match="labels needs one for each of the 24 nodes"):
        plots.clusters(som, clusters, labels=CLASSES)
    with pytest.raises(GpusomError, match="which"):
        plots.clusters(som, clusters, which=1)


@pytest.mark.filterwarnings("error")
def test_a_classifier_sorts_its_classes_and_names_a_sample_without_one():
    y = np.array([f"class {number % 40}" for number in range(120)], object)
    classifier = SOMClassifier(3, 2, epochs=2).fit(DATA, y)
    assert classifier.classes_.tolist() == sorted(set(y))
    assert classifier.class_counts_[:, 2].tolist() == classifier.som_.hits(DATA[y == "class 10"]).flatten().tolist()
    y[5] = None
    with pytest.raises(GpusomError, match="no class for sample 5"):
        classifier.fit(DATA, y)


def test_the_u_matrix_takes_labels_as_the_map_gives_them(som):
    assert len(plots.u_matrix(som, labels=som.labels(DATA, CLASSES)).axes[0].texts) == (som.hits(DATA) > 0).sum()
    with pytest.raises(GpusomError, match="labels needs one for each of the 24 nodes"):
        plots.u_matrix(som, labels=CLASSES)
