"""Clusters of nodes, comparisons of settings, curves of errors, and saved minds."""

import itertools

import numpy as np
import pytest
import torch
from damage import rewrite
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.metrics import adjusted_rand_score
from support import small

import gpusom
from gpusom import SOM, GpusomError, Minds, plots
from gpusom.kernels.lattice import Lattice
from gpusom.reports.map_clusters import borders
from gpusom.reports.style import as_png

RANDOM = np.random.default_rng(0)
CLASSES = np.arange(300) % 3
BLOBS = 8 * np.eye(3)[CLASSES] + RANDOM.normal(size=(300, 3))


@pytest.mark.parametrize("clusterer", [KMeans(3, n_init=3, random_state=0), AgglomerativeClustering(3)])
@pytest.mark.parametrize("units", [1, [1, 1e4, 1e-4]])
def test_clusters_of_nodes_find_those_of_the_data(clusterer, units):
    x = BLOBS * units
    som = SOM(8, 6, 2, scale=True).fit(x)
    clusters = som.cluster(clusterer, x)
    assert clusters.shape == (2, 48) and not hasattr(clusterer, "labels_")
    assert [adjusted_rand_score(CLASSES, found) for found in som.classify(x, clusters)] == [1, 1]


def test_an_unlabelled_node_follows_the_nearest_by_weights():
    som = SOM.from_weights([0, 9, 1, 10], 1, 4)
    labels = som.labels([0, 10], ["low", "high"])
    assert labels.tolist() == [["low", None, None, "high"]]
    assert som.labels([0, 10], ["low", "high"], fill=True).tolist() == [["low", "high", "low", "high"]]
    assert som.classify([8.9, 1.2, np.nan], labels).tolist() == [["high", "low", None]]
    assert som.classify([8.9, np.nan], [5, 6, 7, 8]).tolist() == [[6, -1]]
    assert som.labels([0], [None], fill=True).tolist() == [[None] * 4]


@pytest.mark.parametrize(("hexagonal", "sides"), [(True, 6), (False, 4)])
def test_the_border_of_one_node_is_its_outline(hexagonal, sides):
    lattice = Lattice(5, 5, hexagonal)
    lines = borders(lattice, np.arange(25) == 12) - lattice.positions()[12]
    assert len(lines) == sides == len(np.unique(lines.reshape(-1, 2).round(9), axis=0))
    np.testing.assert_allclose(np.linalg.norm(lines, axis=2), 0.5 / np.cos(np.pi / sides))
    assert len(borders(Lattice(4, 3, False, True), np.arange(12) // 6)) == 3


def test_clusters_and_curves_are_drawn():
    som = SOM(4, 4, 2, topology="rect", sigma_end=[1, 0.5]).fit(BLOBS, curves=5)
    figure = plots.clusters(som, ["$x^$"] * 8 + [None] * 4 + ["_b"] * 4, 1, labels=range(16))
    assert len(figure.axes[0].collections[1].get_segments()) == 8 and as_png(figure)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["$x^$", "_b"]
    figure = plots.error_curves(som)
    assert figure.axes[1].lines[1].get_ydata().tolist() == som.curves.query("map == 1")["topographic_error"].tolist()
    assert figure.legends[0].get_texts()[1].get_text() == "sigma_end=0.5"


@pytest.mark.parametrize("options", [{}, {"steps": 1000}, {"epochs": [3, 12]}, {"order": "cycle"}])
def test_curves_end_at_the_maps_errors_and_change_no_weight(options):
    som = SOM(5, 4, 2, **options).fit(BLOBS, curves=6)
    assert torch.equal(som.weights, SOM(5, 4, 2, **options).fit(BLOBS).weights)
    curves = som.curves.groupby("map")
    assert curves.size().tolist() == [3 if "epochs" in options else 6, 6]
    assert (curves.last()["progress"] == 1).all()
    assert (curves.first()["quantization_error"] > curves.last()["quantization_error"]).all()
    for name in ("quantization_error", "topographic_error"):
        np.testing.assert_allclose(curves.last()[name], getattr(som, name)(BLOBS).cpu(), rtol=1e-6)


@pytest.mark.parametrize("seed", [5, [7, 8, 9]])
def test_a_map_taken_from_its_batch_is_stored_and_trains_the_same(seed, tmp_path):
    batch = SOM(4, 3, 3, seed=seed, steps=[50, 60, 70]).fit(BLOBS)
    batch.take(-1).save(tmp_path / "som")
    som = SOM.load(tmp_path / "som")
    assert som.settings.steps == 70 and torch.equal(som.weights, batch.weights[2:])
    assert torch.equal(som.fit(BLOBS).weights, batch.weights[2:])


def test_a_comparison_has_a_row_for_each_combination_and_its_map():
    train, test = np.split(BLOBS, 2)
    lists = {"topology": ["hex", "rect"], "sigma_end": [0.5, 1]}
    comparison = gpusom.compare_maps(train, [(4, 3), (6, 5)], [3, 4], held_out=test, scale=True, epochs=4, **lists)
    table = comparison.table
    varied = ["rows", "topology", "sigma_end", "seed"]
    assert list(map(tuple, table[varied].to_numpy())) == list(itertools.product([4, 6], *lists.values(), [3, 4]))
    for index, row in table.iterrows():
        som = SOM(**row[["cols", *varied]], scale=True, epochs=4).fit(train)
        assert torch.equal(comparison.take(index).weights, som.weights)
        assert row["quantization_error"] == pytest.approx(som.quantization_error(test).item())
        assert row["topographic_error"] == pytest.approx(som.topographic_error(test).item())
        assert row["dead_nodes"] == pytest.approx((som.hits(train) == 0).float().mean().item())
    assert "dead_nodes" in comparison._repr_html_()


def test_saved_minds_answer_and_go_on_learning_alike(tmp_path):
    words = np.array(["ö", 1, "1"], object)[CLASSES]
    minds = Minds(3, 4, 3, 2, {"word_width": 8}, steps=200, seed=4).learn(BLOBS / 8, words, CLASSES % 2)
    minds.save(tmp_path / "minds")
    again = Minds.load(tmp_path / "minds")
    assert again.name(BLOBS / 8).tolist() == minds.name(BLOBS / 8).tolist()
    for each in (minds, again):
        each.learn(BLOBS[:5] / 8, "new", 7)
    assert torch.equal(again.weights, minds.weights) and again.words.places == minds.words.places
    with pytest.raises(GpusomError, match="not the word frozenset"):
        minds.learn(BLOBS[:1], frozenset()).save(tmp_path / "minds")


@pytest.mark.slow
def test_the_minds_of_a_simulation_are_saved(tmp_path):
    minds = gpusom.Simulation(small({"game.rule": "learning", "repetitions": 1})).advance().minds()
    minds.save(tmp_path / "minds")
    colours = RANDOM.random((20, 3))
    assert Minds.load(tmp_path / "minds").name_for(colours, 1).tolist() == minds.name_for(colours, 1).tolist()


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        (Minds, lambda tensors, notes: notes["words"].pop()),
        (Minds, lambda tensors, notes: notes["options"].update(rows=5)),
        (Minds, lambda tensors, notes: notes["options"].update(features=2)),
        (Minds, lambda tensors, notes: tensors["word_codes"].fill_(torch.nan)),
        (SOM, lambda tensors, notes: tensors.pop("origin")),
        (SOM, lambda tensors, notes: tensors["scales"].zero_()),
        (SOM, lambda tensors, notes: tensors.update(origin=tensors["origin"][..., 1:])),
    ],
)
def test_a_file_that_contradicts_itself_is_refused(kind, change, tmp_path):
    made = Minds(3, steps=9).learn(BLOBS, CLASSES) if kind is Minds else SOM(scale=True, epochs=1).fit(BLOBS + 1e9)
    made.save(tmp_path / "file")
    rewrite(tmp_path / "file", change)
    with pytest.raises(GpusomError, match="cannot read"):
        kind.load(tmp_path / "file")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda som: som.take(1), "which must be"),
        (lambda som: som.curves, "curves=20"),
        (lambda som: som.cluster(KMeans), "fit_predict"),
        (lambda som: som.classify(BLOBS, [1, 2]), "each of the 6 nodes"),
        (lambda som: plots.clusters(som, [1, 2]), "each of the 6 nodes"),
        (lambda _: gpusom.compare_maps(BLOBS, [4, 5, 6]), "sizes must be"),
        (lambda _: gpusom.compare_maps(BLOBS, scale=[True, False]), "unit of the errors"),
        (lambda _: gpusom.compare_maps(BLOBS, rows=3), "sizes="),
        (lambda _: gpusom.compare_maps(BLOBS, sigma_end=[]), "not 0"),
        (lambda _: gpusom.compare_maps(BLOBS, sigma_end=[1, -1]), "sigma_end"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(GpusomError, match=message):
        call(SOM.from_weights(BLOBS[:6], 2, 3))
