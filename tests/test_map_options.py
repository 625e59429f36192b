"""Cosine distance, scales, sample weights, gaps and values far from zero: each alone, and all together."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import cdist

import gpusom
from gpusom import GTM, SOM, GpusomError, Minds, plots, som_pak
from gpusom.maps.table import Table
from gpusom.reports.style import as_png

RANDOM = np.random.default_rng(0)
DATA = RANDOM.normal(size=(200, 5))
GAPS = np.where(RANDOM.random(DATA.shape) < 0.1, np.nan, DATA)
COUNTS = RANDOM.integers(0, 4, 200)
EPOCH = np.array([1.7e9, 0, 0, 0, 0])  # float32 counts such timestamps in steps of 128
UNITS = np.array([1, 1000, 0.001, 1, 1])
WAYS = [{"epochs": 10}, {"steps": 500}]


def test_cosine_finds_the_least_angle():
    weights = RANDOM.normal(size=(12, 5)) * RANDOM.lognormal(0, 3, (12, 1))
    x = DATA * RANDOM.lognormal(0, 5, (200, 1))
    expected = cdist(x, weights, "cosine")
    som = SOM.from_weights(weights, 4, 3, metric="cosine", device="cpu")
    assert gpusom.bmu(weights, x, metric="cosine").tolist() == som.bmu(x)[0].tolist() == expected.argmin(1).tolist()
    np.testing.assert_allclose(som.distances(x)[0], expected, atol=1e-6)
    assert som.quantization_error(x).item() == pytest.approx(expected.min(1).mean(), rel=1e-5)
    chain = SOM.from_weights([[5, 0], [0, 2], [0, -1]], 1, 3, metric="cosine")
    np.testing.assert_allclose(chain.u_matrix().cpu(), [[[1, 1.5, 2]]], rtol=1e-6)


@pytest.mark.parametrize("way", WAYS)
def test_cosine_training_ignores_lengths(way):
    options = {"metric": "cosine", "start": "sample"} | way
    som = SOM(4, 3, **options).fit(DATA)
    assert torch.equal(som.weights, SOM(4, 3, **options).fit(DATA * 2.0 ** COUNTS[:, None]).weights)
    np.testing.assert_allclose(som.weights.norm(dim=2).cpu(), 1, rtol=1e-6)


def test_a_sample_without_a_direction_does_not_count():
    padded = np.concatenate([DATA, np.zeros((50, 5))])
    som = SOM(4, 3, metric="cosine", epochs=5).fit(padded)
    torch.testing.assert_close(som.weights, SOM(4, 3, metric="cosine", epochs=5).fit(DATA).weights)
    assert som.hits(padded).sum() == 200


@pytest.mark.parametrize("data", [DATA, GAPS])
@pytest.mark.parametrize("options", [{}, {"scale": True}])
def test_a_weight_counts_a_sample_so_many_times(data, options):
    repeated = data.repeat(COUNTS, 0)
    som = SOM(5, 4, **options).fit(data, sample_weight=COUNTS)
    torch.testing.assert_close(som.weights, SOM(5, 4, **options).fit(repeated).weights)
    for error in (som.quantization_error, som.topographic_error):
        torch.testing.assert_close(error(data, COUNTS), error(repeated))


@pytest.mark.parametrize("options", [{}, {"steps": 20_000, "rate_end": 1e-4}, {"start": "sample", "epochs": 1}])
def test_one_node_goes_to_the_weighted_mean(options):
    x = np.array([0, 1, 1000]).repeat(3000)
    weight = np.array([1, 3, 0]).repeat(3000)
    np.testing.assert_allclose(SOM(1, 1, 2, **options).fit(x, sample_weight=weight).weights.cpu(), 0.75, atol=0.02)


def test_distances_leave_gaps_out():
    som = SOM(4, 3, 2, epochs=3, device="cpu").fit(DATA)
    expected = np.sqrt(np.nansum((GAPS[:, None] - som.weights.numpy()[:, None]) ** 2, 3))
    np.testing.assert_allclose(som.distances(GAPS), expected, atol=1e-6)


def test_missing_values_are_filled_from_the_bmu():
    som = SOM.from_weights([[0, 10], [1, 20]], 1, 2)
    x = np.array([[0.1, np.nan], [np.nan, 19], [np.nan, np.nan], [1 / 3, 7]])
    assert som.impute(x).tolist() == [[[0.1, 10], [1, 19], [0.5, 15], [1 / 3, 7]]]
    assert np.isnan(x).sum() == 4 and som.impute(x.astype(np.float32)).dtype == torch.float32


@pytest.mark.parametrize("form", [np.asarray, list, pd.Series, torch.tensor])
def test_one_axis_is_one_feature(form):
    som = SOM(6, 1, epochs=5).fit(form(DATA[:, 0]))
    assert torch.equal(som.weights, SOM(6, 1, epochs=5).fit(DATA[:, :1]).weights)
    assert torch.equal(som.bmu(form(DATA[:, 0])), som.bmu(DATA[:, :1]))
    assert gpusom.bmu(form([0.0, 2.0, 1.0]), form([0.9, 3.0])).tolist() == [2, 1]


def test_one_axis_is_one_sample_for_a_map_of_several_features():
    som = SOM(4, 3, epochs=2).fit(DATA)
    assert torch.equal(som.bmu(DATA[7]), som.bmu(DATA[7:8]))


@pytest.mark.parametrize("way", WAYS)
def test_scales_make_units_irrelevant(way):
    plain = SOM(4, 3, scale=True, device="cpu", **way).fit(GAPS)
    som = SOM(4, 3, scale=True, device="cpu", **way).fit(GAPS * UNITS)
    np.testing.assert_allclose(som.scales[0], np.nanstd(GAPS * UNITS, 0))
    np.testing.assert_allclose(som.weights.numpy() / UNITS, plain.weights, atol=1e-4)
    torch.testing.assert_close(som.quantization_error(GAPS * UNITS), plain.quantization_error(GAPS))


def test_a_feature_that_swamps_the_others_is_named():
    frame = pd.DataFrame(DATA * UNITS, columns=list("abcde"))
    with pytest.warns(UserWarning, match="feature 'b' .* scale=True") as caught:
        SOM(epochs=1).fit(frame)
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        SOM(epochs=1, scale=False).fit(frame)
        SOM(epochs=1).fit(DATA)


@pytest.mark.parametrize(("kind", "way"), [(SOM, WAYS[0]), (SOM, WAYS[1]), (GTM, {"epochs": 3})])
def test_timestamps_keep_their_precision(kind, way):
    near = kind(4, 3, device="cpu", **way).fit(DATA)
    far = kind(4, 3, device="cpu", **way).fit(DATA + EPOCH)
    np.testing.assert_allclose(far.weights.numpy() - EPOCH, near.weights, atol=1e-4)
    again = kind.from_weights(far.weights, 4, 3)
    for found in (far.bmu(DATA + EPOCH), again.bmu(DATA + EPOCH), gpusom.bmu(far.weights, DATA + EPOCH)):
        assert torch.equal(found, near.bmu(DATA))


def test_nanoseconds_and_single_rows_keep_their_precision():
    times = 1_700_000_000_000_000_000 + np.arange(100) * 10**9
    assert SOM(10, 1, sigma_end=0.1).fit(times).quantization_error(times) < 3e9
    som = SOM(4, 3, steps=100)
    for row in DATA + EPOCH:
        som.partial_fit(row[None])
    assert som.quantization_error(DATA + EPOCH) < 2.5


def test_each_map_has_the_origin_and_scales_of_its_own_data():
    data = np.stack([DATA + EPOCH, 3 * DATA - EPOCH])
    both = SOM(4, 3, 2, scale=True, sigma_end=[1, 0.5]).fit(data)
    second = both.take(1)
    assert torch.equal(second.bmu(data[1])[0], both.bmu(data)[1]) and torch.equal(
        second.bmu(data[0])[0], both.bmu(data[0])[1]
    )
    assert torch.equal(second.fit(data[1]).weights[0], both.weights[1])
    assert (both.partial_fit(data).quantization_error(data) < 2).all()


TOGETHER = [
    ({"scale": True, "feature_weights": [1, 2, 1, 0, 1], "epochs": 2}, GAPS * UNITS + EPOCH),
    ({"scale": True, "metric": "cosine", "steps": 40, "start": "pca"}, DATA * UNITS),
]


def answers(som, x):
    found = som.bmu(x), som.hits(x), som.impute(x), som.distances(x), som.quantization_error(x, COUNTS)
    return [answer.cpu() for answer in (som.weights, *found, som.u_matrix(), som.topographic_error(x))]


@pytest.mark.slow
@pytest.mark.parametrize(("options", "x"), TOGETHER)
def test_all_options_work_together_on_every_engine(options, x, on, tmp_path):
    here, there = (
        SOM(4, 3, 2, **options, **place).fit(x, sample_weight=COUNTS, curves=2) for place in ({"device": "cpu"}, on)
    )
    assert torch.equal(there.weights.cpu(), here.weights)
    there.save(tmp_path / "som")
    there = SOM.load(tmp_path / "som", **on)
    torch.testing.assert_close(answers(there, x), answers(here, x))
    pd.testing.assert_frame_equal(there.curves, here.curves, rtol=1e-5)
    assert there.labels(x, COUNTS, fill=True).tolist() == here.labels(x, COUNTS, fill=True).tolist()
    assert torch.equal(there.take(1).partial_fit(x[:9]).weights.cpu()[0], here.partial_fit(x[:9]).weights[1])


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_default_training_of_data_on_a_gpu_gives_the_cpus_map(metric, cuda, monkeypatch):
    for name, value in {"EPOCHS": 3, "FEWEST_SAMPLES": 50, "SAMPLES_PER_NODE": 5, "MOST_TRIES": 2}.items():
        monkeypatch.setattr(f"gpusom.maps.defaults.{name}", value)
    x = torch.tensor(DATA + EPOCH * (metric == "euclidean"))
    here, there = (SOM(4, 3, metric=metric, scale=True).fit(own, sample_weight=COUNTS) for own in (x, x.cuda()))
    assert there.engine.name == "triton"
    torch.testing.assert_close(answers(there, x.cuda()), answers(here, x))


@pytest.mark.parametrize(("options", "x"), TOGETHER)
def test_such_maps_are_pickled_drawn_and_shown(options, x):
    frame = pd.DataFrame(x, columns=["<b>", *"bcde"])
    som = SOM(4, 3, **options)
    assert "call fit" in som._repr_html_()
    som = pickle.loads(pickle.dumps(som.fit(frame)))
    assert as_png(plots.hits(som, frame)) and as_png(plots.u_matrix(som))
    assert torch.equal(eval(repr(som)).fit(frame).weights, som.weights)
    page = som._repr_html_()
    assert page.count("<circle") == 12 and "&lt;b&gt;" in page and "<b>" not in page and "Divided by" in page


def test_som_pak_files_keep_timestamps_and_refuse_what_they_cannot_hold(tmp_path):
    som = SOM(4, 3, epochs=3).fit(GAPS + EPOCH)
    som_pak.write_cod(tmp_path / "cod", som)
    som_pak.write_dat(tmp_path / "dat", GAPS + EPOCH)
    np.testing.assert_array_equal(som_pak.read_dat(tmp_path / "dat")[0], GAPS + EPOCH)
    assert torch.equal(som_pak.read_cod(tmp_path / "cod")[0].weights, som.weights)
    for name, value in {"scale": True, "metric": "cosine"}.items():
        with pytest.raises(GpusomError, match=f"cannot describe {name}="):
            som_pak.write_cod(tmp_path / "cod", SOM(epochs=1, **{name: value}).fit(DATA))


@pytest.mark.parametrize(
    ("options", "data"),
    [
        ({}, DATA),
        ({"scale": True}, np.concatenate([DATA, GAPS]) + EPOCH),
        ({"metric": "cosine", "start": "sample"}, DATA.astype(">f4")),
        ({"steps": 300}, np.asfortranarray(GAPS)),
    ],
)
def test_an_array_on_disk_gives_what_it_gives_in_memory(options, data, tmp_path, monkeypatch):
    monkeypatch.setattr("gpusom.maps.defaults.FEWEST_SAMPLES", 50)
    monkeypatch.setattr("gpusom.maps.defaults.SAMPLES_PER_NODE", 5)
    expected = SOM(4, 3, 2, **options).fit(data)
    np.save(tmp_path / "x.npy", data)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    monkeypatch.setattr("gpusom.maps.table.BLOCK", 330)
    assert Table(np.asarray(mapped)[1:], "x").is_on_disk and not Table(data, "x").is_on_disk
    som = SOM(4, 3, 2, **options).fit(mapped)
    torch.testing.assert_close(answers(som, mapped[:200]), answers(expected, data[:200]))
    torch.testing.assert_close(som.partial_fit(mapped).weights, expected.partial_fit(data).weights)


@pytest.mark.parametrize("mode", ["c", "r+"])
def test_edits_of_an_array_on_disk_are_kept(mode, tmp_path, monkeypatch):
    monkeypatch.setattr("gpusom.maps.table.BLOCK", 330)
    np.save(tmp_path / "x.npy", DATA)
    mapped = np.load(tmp_path / "x.npy", mmap_mode=mode)
    mapped += 1
    SOM(4, 3, epochs=2).fit(mapped)
    assert np.array_equal(mapped, DATA + 1)


def test_only_batch_training_takes_more_than_the_cap_has_room_for(tmp_path, monkeypatch):
    monkeypatch.setattr("gpusom.maps.table.BLOCK", 330)
    monkeypatch.setattr("gpusom.kernels.cap.granted", lambda size, device: min(size, 2000))
    np.save(tmp_path / "x.npy", DATA)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert SOM(4, 3, epochs=2).fit(mapped).hits(mapped).sum() == 200
    with pytest.raises(GpusomError, match="training='batch'"):
        SOM(4, 3, steps=100).fit(mapped)


@pytest.mark.parametrize("way", WAYS)
def test_long_work_shows_a_bar(way, monkeypatch, capsys):
    SOM(4, 3, **way).fit(DATA, curves=2)  # compiles, which can itself be long
    capsys.readouterr()
    monkeypatch.setattr("gpusom.maps.waiting.DELAY", 0)
    SOM(4, 3, progress=False, **way).fit(DATA, curves=2)
    assert capsys.readouterr().err == ""
    SOM(4, 3, **way).fit(DATA, curves=2)
    assert "Training" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SOM(metric="manhattan"), "euclidean or cosine"),
        (lambda: SOM(scale="yes"), "scale must be"),
        (lambda: SOM(maps=3, seed=[1, 2]), "each of 3 maps"),
        (lambda: SOM(metric="cosine").fit(GAPS), "cosine.*missing"),
        (lambda: GTM(metric="cosine").fit(DATA), "GTM takes no metric"),
        (lambda: Minds(2, scale=True), "no scale"),
        (lambda: SOM().fit(DATA, sample_weight=COUNTS[1:]), "each of the 200"),
        (lambda: SOM().fit(DATA, sample_weight=COUNTS - 1), "from 0"),
        (lambda: SOM().fit(DATA, sample_weight=COUNTS * np.nan), "from 0"),
        (lambda: SOM().fit(DATA, sample_weight=COUNTS * 0), "zero"),
        (lambda: SOM(order="cycle").fit(DATA, sample_weight=COUNTS), "order='random'"),
        (lambda: SOM(scale=True).fit(np.where(GAPS == GAPS, DATA, np.inf)), "finite"),
        (lambda: SOM().fit(pd.Series(pd.date_range("2024", periods=3))), "dates"),
        (lambda: SOM().fit([0, 1e300]), "finite"),
        (lambda: SOM(feature_weights=[1, 2]).fit(DATA), "2 feature_weights for 5"),
        (lambda: SOM.from_weights(DATA[:6], 2, 3, scale=True).bmu(DATA), "call fit"),
        (lambda: SOM.from_weights(DATA[:6], 2, 3).bmu([1, 2]), "2 features"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(call, message):
    with pytest.raises(GpusomError, match=message):
        call()
