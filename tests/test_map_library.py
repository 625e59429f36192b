import numpy as np
import pandas as pd
import pytest
import torch
from support import public_data, small

import gpusom
from gpusom import GTM, SOM, GpusomError, plots, som_pak
from gpusom.kernels.lattice import Lattice, nearby
from gpusom.reports.style import as_png

RANDOM = np.random.default_rng(0)
DATA = RANDOM.random((300, 3)).astype(np.float32)
ANGLE, HEIGHT = RANDOM.random((2, 1500))
SHEET = np.stack([np.cos(3 * ANGLE), np.sin(3 * ANGLE), 2 * HEIGHT], 1) + RANDOM.normal(0, 0.05, (1500, 3))


@pytest.mark.slow
def test_som_paks_demo():
    folder = public_data("som_pak")
    data, _ = som_pak.read_dat(folder / "ex.dat")
    assert som_pak.read_cod(folder / "ex.cod")[0].quantization_error(data).item() == pytest.approx(3.57101, abs=1e-5)
    som, _ = som_pak.read_cod(folder / "ex_init.cod")
    for steps, rate, radius in ((1000, 0.05, 10), (10_000, 0.02, 3)):
        schedule = {
            "rate_start": rate,
            "rate_end": rate / steps,
            "sigma_start": radius,
            "sigma_end": 1 + (radius - 1) / steps,
        }
        options = {"steps": steps, "rate_decay": "linear", "neighbourhood": "bubble", "order": "cycle"}
        som = SOM.from_weights(som.weights, 8, 12, **schedule, **options).fit(data)
    assert som.quantization_error(data).item() == pytest.approx(3.57101, rel=0.02)
    assert som_pak.read_dat(folder / "ex_fts.dat")[1][0] == "fault"


def test_som_pak_files_round_trip(tmp_path):
    som = SOM(3, 2, topology="rect", steps=50).fit(DATA)
    labels = ["a b", None, "NA", "ö", None, "1"]
    som_pak.write_cod(tmp_path / "a.cod", som, labels)
    again, read = som_pak.read_cod(tmp_path / "a.cod")
    assert torch.equal(again.weights, som.weights) and again.lattice == som.lattice and read == labels
    (tmp_path / "a.dat").write_bytes(b"# a comment\r\n2\r\n1 X one\r\n\r\n3 4 # none\r\n")
    data, read = som_pak.read_dat(tmp_path / "a.dat")
    som_pak.write_dat(tmp_path / "b.dat", data, read)
    assert (tmp_path / "b.dat").read_text() == "2\n1.0 x one\n3.0 4.0\n"
    (tmp_path / "a.dat").write_text("2\n1 2\n3\n")
    with pytest.raises(GpusomError, match="line 3"):
        som_pak.read_dat(tmp_path / "a.dat")


def test_online_training_matches_minisom():
    theirs = pytest.importorskip("minisom").MiniSom(6, 5, 3, sigma=2, learning_rate=0.5, random_seed=0)
    fall = 1 + 2 * 999 / 1000
    schedule = {
        "sigma_start": 2,
        "sigma_end": 2 / fall,
        "rate_end": 0.5 / fall,
        "sigma_decay": "inverse",
        "rate_decay": "inverse",
    }
    ours = SOM.from_weights(
        theirs.get_weights().reshape(30, 3), 6, 5, topology="rect", steps=1000, order="cycle", **schedule
    )
    theirs.train(DATA, 1000, random_order=False)
    np.testing.assert_allclose(ours.fit(DATA).weights[0].cpu(), theirs.get_weights().reshape(30, 3), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("neighbourhood", ["gaussian", "bubble"])
@pytest.mark.parametrize(("topology", "torus"), [("hex", False), ("hex", True), ("rect", True)])
def test_one_step_and_one_epoch_follow_their_formulas(topology, torus, neighbourhood):
    options = {"topology": topology, "torus": torus, "neighbourhood": neighbourhood, "sigma_start": 2, "device": "cpu"}
    start = RANDOM.random((54, 3))
    data = np.where(RANDOM.random((300, 3)) < 0.1, np.nan, DATA)
    som = SOM.from_weights(start, 6, 9, training="batch", epochs=1, **options).fit(data)
    gaps = som.lattice.distance(np.arange(54)[:, None], gpusom.bmu(start, data).numpy())
    pull = gaps <= 2 if neighbourhood == "bubble" else np.exp(-(gaps**2) / 8)
    np.testing.assert_allclose(som.weights[0], pull @ np.nan_to_num(data) / (pull @ (1.0 - np.isnan(data))), rtol=1e-5)
    stepped = SOM.from_weights(start, 6, 9, **options).partial_fit(data[:1]).weights[0]
    np.testing.assert_allclose(stepped, start + 0.5 * pull[:, :1] * np.nan_to_num(data[0] - start), atol=1e-6)


@pytest.mark.parametrize(("hexagonal", "adjacent"), [(True, 6), (False, 4)])
def test_a_torus_has_no_edge(hexagonal, adjacent):
    near = nearby(Lattice(6, 7, hexagonal, True), 1)
    assert near.shape == (42, adjacent + 1) and near.min() == 0 and {6, 35} <= set(near[0])


def test_batch_nodes_that_win_nothing_stay_finite():
    assert SOM(20, 20, training="batch", epochs=1, sigma_start=0.01).fit(DATA[:100]).weights.isfinite().all()


def test_pca_starts_on_the_main_plane():
    data = 100 + np.array([[0, 0, 3], [0, 0, -3], [1, 0, 0], [-1, 0, 0]])
    weights = SOM(5, 4, start="pca", steps=0).fit(data).weights[0].cpu()
    np.testing.assert_allclose(weights.mean(0), [100] * 3, atol=0.03)
    np.testing.assert_allclose(weights.amax(0) - weights.amin(0), 2 * data.std(0), atol=1e-4)


def test_a_sample_start_is_made_of_samples():
    assert (
        torch.cdist(SOM(start="sample", steps=0).fit(DATA).weights[0].cpu(), torch.tensor(DATA)).amin(1) < 1e-3
    ).all()


def test_partial_fits_add_up_across_a_save(tmp_path):
    start = RANDOM.random((2, 12, 3))
    whole = SOM.from_weights(start, 4, 3, steps=300, order="cycle", rate_start=[0.5, 0.2]).fit(DATA)
    SOM.from_weights(start, 4, 3, steps=300, rate_start=[0.5, 0.2]).partial_fit(DATA[:70]).save(tmp_path / "som")
    assert torch.equal(
        SOM.load(tmp_path / "som").partial_fit(DATA[70:199]).partial_fit(DATA[199:]).weights, whole.weights
    )
    with pytest.raises(GpusomError, match="holds a som, not a gtm"):
        GTM.load(tmp_path / "som")


def test_parameters_can_differ_per_map():
    mixed = SOM(4, 3, 3, steps=[50, 200, 50], start=["random", "pca", "random"]).fit(DATA).weights
    assert torch.equal(mixed[::2], SOM(4, 3, 3, steps=50).fit(DATA).weights[::2])
    assert torch.equal(mixed[1], SOM(4, 3, 3, steps=200, start="pca").fit(DATA).weights[1])


def test_feature_weights_scale_distances():
    assert SOM.from_weights([[0, 1], [0.6, 0]], 1, 2, feature_weights=[4, 1]).quantization_error([[0, 0]]).item() == 1
    som = SOM(4, 3, feature_weights=[1, 1, 0], steps=500).fit(DATA * [1, 1, 1000])
    assert torch.equal(som.bmu(DATA), som.bmu(DATA * [1, 1, -5])) and 200 < som.weights[..., 2].mean() < 800


def test_hits_labels_and_plots():
    som = SOM.from_weights([[0.0], [1], [2]], 1, 3)
    x = [[0], [0.1], [0.2], [2]]
    assert som.hits(x).tolist() == [[[3, 0, 1]]]
    labels = som.labels(x, ["b", "a", "a", "$x^$"])
    assert labels.tolist() == [["a", None, "$x^$"]]
    for figure in (
        plots.u_matrix(som, labels=labels[0]),
        plots.hits(som, x),
        plots.component_planes(som, names=["$x^$"]),
    ):
        assert len(figure.axes[0].collections[0].get_paths()[0].vertices) == 7 and as_png(figure)


def test_errors_need_no_table_of_samples_by_nodes():
    """Such a table would take 106 GB."""
    som = SOM.from_weights(np.arange(115.0**2)[:, None], 115, 115)
    assert som.quantization_error(np.full((2_000_000, 1), 7.25, np.float32)).item() == 0.25


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["numba", "torch"])
def test_the_gtms_objective_never_falls(engine):
    gtm = GTM(8, 6, 3, epochs=40, penalty=[0.001, 0.1, 10], device="cpu", engine=engine).fit(
        np.stack([SHEET, SHEET * 1e4, SHEET**2])
    )
    assert gtm.objective.diff().min() > -1e-5 and (gtm.objective[:, -1] > gtm.objective[:, 0] + 0.5).all()


def test_the_gtms_kernel_agrees_with_its_twin(tmp_path):
    fast, twin = (GTM(7, 5, device="cpu", engine=engine).fit(SHEET[:1003]) for engine in ("numba", "torch"))
    torch.testing.assert_close((fast.weights, fast.objective), (twin.weights, twin.objective), atol=1e-4, rtol=0)
    fast.save(tmp_path / "gtm")
    again = GTM.load(tmp_path / "gtm", "cpu")
    assert torch.equal(again.responsibilities(SHEET[:50]).argmax(2), fast.bmu(SHEET[:50]))
    mixture = (
        torch.distributions.Normal(fast.weights[0], fast.variance.sqrt()).log_prob(torch.tensor(SHEET[:, None])).sum(2)
    )
    assert again.log_likelihood(SHEET).item() == pytest.approx(
        mixture.logsumexp(1).mean().item() - np.log(35), abs=1e-5
    )


def test_the_gtm_fits_as_well_as_ugtm():
    data = (SHEET - SHEET.mean(0)) / SHEET.std(0)  # as ugtm would make it
    theirs = pytest.importorskip("ugtm").runGTM(data, k=10, m=4, niter=50)
    model = GTM.from_weights(theirs.matY.T, 10, 10, device="cpu")
    model.variance = torch.tensor([theirs.betaInv])
    ours = GTM(10, 10, topology="rect", epochs=50, device="cpu").fit(data)
    assert 0 <= ours.log_likelihood(data) - model.log_likelihood(data) < 0.2


@pytest.mark.parametrize(
    "changes", [{"map": "gtm"}, {"map.training": "batch"}, {"map.start": "pca", "map.torus": True}]
)
def test_other_maps_as_concept_spaces(changes):
    batch = gpusom.Simulation(small(changes | {"map.steps": 1000, "games": 2000})).advance()
    alone = gpusom.Simulation(small(changes | {"map.steps": 1000, "first_repetition": 2, "repetitions": 1}))
    assert torch.equal(batch.weights[2], alone.weights[0]) and batch.cs.mean() > 0.6


@pytest.mark.slow
def test_each_domain_has_its_own_map_and_words():
    experiment = small({"stimuli.domains": ["size"], "games": 3000, "game.perception_noise": 0.01})
    simulation = gpusom.Simulation(experiment).advance()
    games = gpusom.list_games(experiment)
    assert torch.equal(simulation.weights[:, :, :96, :3], gpusom.Simulation(small()).weights)
    assert simulation.categories[0, 400:].unique().tolist() == [8, 9, 10]
    assert games.groupby("said")["domain"].nunique().max() == 1 and games["domain"].mean() == pytest.approx(
        0.5, abs=0.04
    )
    found = simulation.measure(["coherence", "first_domain_coherence", "other_domains_coherence"])
    torch.testing.assert_close(
        found["first_domain_coherence"] + found["other_domains_coherence"], 2 * found["coherence"]
    )


def test_a_frames_columns_are_matched_by_name(tmp_path):
    frame = pd.DataFrame(DATA, columns=["a", "b", "c"])
    SOM(4, 3, steps=100).fit(frame).save(tmp_path / "som")
    som = SOM.load(tmp_path / "som")
    assert torch.equal(som.bmu(frame[["c", "a", "b"]]), som.bmu(DATA))
    with pytest.raises(GpusomError, match="column 'b'"):
        som.bmu(frame.rename(columns={"b": "x"}))
